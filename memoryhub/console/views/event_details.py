"""The fields that audit events of several kinds share, in words."""

from collections.abc import Mapping
from typing import Any

from django.template.defaultfilters import filesizeformat
from django.utils.translation import gettext, pgettext_lazy
from django.utils.translation import gettext_lazy as _

from memoryhub.console.views.jobs import JOB_NAMES
from memoryhub.pages import wording

_VALUES: dict[str, Mapping[Any, Any]] = {
    "cause": {
        "source": _("Its source changed"),
        "faded": _("It had faded"),
        "lifespan": _("Its time ran out"),
        "retention": _("The person's own limit"),
        "import": _("Imported"),
    },
    "scope": {"everything": _("Everything"), "subject": _("One subject"), "author": _("One member's words")},
    "outcome": {
        "confirmed": pgettext_lazy("answer", "Confirmed"),
        "rejected": pgettext_lazy("answer", "Rejected"),
        "forgotten": pgettext_lazy("answer", "Forgotten"),
        "kept": pgettext_lazy("answer", "Kept"),
    },
    "verdict": {
        "helpful": pgettext_lazy("answer", "Helpful"),
        "wrong": pgettext_lazy("answer", "Wrong"),
        "outdated": _("Outdated"),
    },
    "kind": JOB_NAMES,
    "dry_run": {True: _("Preview")},
    "enabled": {True: _("On"), False: _("Off")},
}
_REFUSALS = {
    "wrong_password": _("Wrong password"),
    "revoked": pgettext_lazy("key", "Revoked"),
    "device_revoked": pgettext_lazy("action", "Device revoked"),
    "rate_limited": _("Too many tries"),
    "legal_hold": _("Legal hold"),
    "paused": pgettext_lazy("person", "Paused"),
    "rejected": _("Refused by the policy"),
}


def in_words(detail: Mapping[str, Any]) -> list[Any]:
    """Any other field is left to the event's own dialog, which shows it as it is stored."""
    said = [words.get(detail[name]) for name, words in _VALUES.items() if name in detail]
    said.append(detail.get("host"))
    if "clearance" in detail:
        said.append(gettext("Clearance %(level)s") % {"level": detail["clearance"]})
    said += [filesizeformat(detail[name]) for name in ("size", "bytes") if name in detail]
    if "first" in detail and "last" in detail:
        said.append(f"{wording.number(detail['first'])}–{wording.number(detail['last'])}")
    return said


def refusal(detail: Mapping[str, Any]) -> list[Any]:
    """A route or a tool is named as its caller knows it. A page has only an internal name."""
    operation = detail.get("operation", "")
    return [_REFUSALS.get(detail["code"], _("Not allowed")), " " in operation and operation]
