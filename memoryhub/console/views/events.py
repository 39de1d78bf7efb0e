"""Audit events in words."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from django.utils.translation import gettext, ngettext
from django.utils.translation import gettext_lazy as _

from memoryhub.audit.trail import Entry
from memoryhub.console import directory
from memoryhub.console.views.actions import ACTIONS, ACTOR_KINDS, PATHS
from memoryhub.console.views.policy import changes
from memoryhub.console.views.tags import role_names
from memoryhub.core.actors import Actor
from memoryhub.core.models import AuditEvent
from memoryhub.pages import wording
from memoryhub.staff import alerts

_GRAVE = ("reveal", "export", "erase", "refusal", "sign_in_failed", "audit_fault", "restore")
_PROOFS = {
    "password": _("Password"),
    "sso": _("Single sign-on"),
    "link": _("Portal link"),
    "totp": _("Two-step verification"),
}
_CHANGES = {
    "password": _("Password changed"),
    "password_reset": _("Password reset"),
    "totp_on": _("Two-step verification turned on"),
    "totp_off": _("Two-step verification turned off"),
    "totp_reset": _("Two-step verification turned off"),
    "sso": _("Single sign-on linked"),
}


@dataclass(frozen=True)
class Event:
    row: AuditEvent
    reason: str
    person: str  # "" once they are erased
    reader: Actor

    @property
    def action(self) -> Any:
        return ACTIONS.get(self.row.action, self.row.action)

    @property
    def tone(self) -> str:
        return "warn" if self.row.action in _GRAVE or self.reads_high else ""

    @property
    def actor_kind(self) -> Any:
        return ACTOR_KINDS.get(self.row.actor_kind, self.row.actor_kind)

    @property
    def categories(self) -> list[str]:
        """They tell what a memory is about, which an admin may not be cleared for."""
        return list(map(wording.category, self.row.categories)) if self.reader.can("review") else []

    @property
    def reads_high(self) -> bool:
        return alerts.outreads_admins(self.reader, self.row)

    @property
    def summary(self) -> str:
        describe = _SUMMARIES.get(self.row.action, _plainly)
        return " · ".join(str(part) for part in (*_memories(self.row), *describe(self.row.detail)) if part)

    @property
    def detail(self) -> str:
        return json.dumps(self.row.detail, ensure_ascii=False, indent=2) if self.row.detail else ""


def described(actor: Actor, entries: Sequence[Entry]) -> list[Event]:
    names = directory.names(actor, {entry.event.person_id for entry in entries})
    return [Event(each.event, each.reason, names.get(each.event.person_id, ""), actor) for each in entries]  # type: ignore[arg-type]


def person_called(actor: Actor, person_id: UUID | None) -> str:
    if person_id is None:
        return ""
    return directory.names(actor, [person_id]).get(person_id) or gettext("Erased person")


def _memories(event: AuditEvent) -> list[str]:
    count = len(event.memory_ids)
    return (
        [ngettext("%(count)s memory", "%(count)s memories", count) % {"count": wording.number(count)}]
        if count
        else []
    )


def _read(detail: dict[str, Any]) -> list[Any]:
    masked, withheld = len(detail.get("masked", ())), detail.get("withheld")
    return [
        masked and gettext("%(count)s masked") % {"count": masked},
        withheld and gettext("%(count)s withheld") % {"count": withheld},
        PATHS.get(detail.get("via", ""), detail.get("via")),
    ]


def _key(detail: dict[str, Any]) -> list[Any]:
    clearance = gettext("Clearance %(level)s") % {"level": detail["clearance"]}
    return [detail.get("name"), clearance, ", ".join(detail["scopes"])]


def _roles(detail: dict[str, Any]) -> list[Any]:
    before, after = (role_names(detail[side]) or gettext("No role") for side in ("before", "after"))
    return [f"{detail['account']}: {before} → {after}"]


def _plainly(detail: dict[str, Any]) -> list[str]:
    """Short values as they are stored. Ids and nested values are left to the event's own dialog."""
    short = (
        (name, value)
        for name, value in detail.items()
        if isinstance(value, str | int) and len(str(value)) < 32
    )
    return [f"{name}: {str(value).lower() if isinstance(value, bool) else value}" for name, value in short]


_SUMMARIES = {
    "read": _read,
    "write": lambda detail: [],
    "key_create": _key,
    "role_change": _roles,
    "invite": lambda detail: [role_names(detail["roles"])],
    "policy": lambda detail: changes.recorded(detail["changed"]),
    "reclassify": lambda detail: [f"{wording.LEVELS[detail['before']]} → {wording.LEVELS[detail['after']]}"],
    "legal_hold": lambda detail: [gettext("Placed") if detail["held"] else gettext("Lifted")],
    "export": lambda detail: [gettext("Masked") if detail.get("masked") else gettext("Unmasked")],
    "consent": lambda detail: [
        wording.category(detail["category"]),
        gettext("Given") if detail["granted"] else gettext("Withdrawn"),
    ],
    "sign_in": lambda detail: [_PROOFS.get(detail.get("method", "")), detail.get("totp") and _PROOFS["totp"]],
    "sign_in_failed": lambda detail: [_PROOFS.get(detail["cause"], _("Too many tries"))],
    "account_change": lambda detail: [_CHANGES[detail["change"]]],
    "staff_reset": lambda detail: [detail["account"], _CHANGES[detail["change"]]],
}
