"""How long things are kept, in words: the project's period, or the person's limit if that is shorter."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from django.utils.translation import gettext

from memoryhub.core.models import Memory, Person
from memoryhub.core.policy import Policy
from memoryhub.imports.imports import REPORTS_KEPT
from memoryhub.pages import wording
from memoryhub.portal.views.cards import KINDS

_DAY = 86_400


@dataclass(frozen=True)
class Period:
    label: str
    seconds: int | None
    own: bool  # the person's limit, rather than the project's

    @property
    def length(self) -> str:
        return wording.period(self.seconds) if self.seconds else gettext("Until you delete them")


def applying(policy: Policy, person: Person) -> dict[str, Period]:
    """By kind."""
    own = person.keep_days and person.keep_days * _DAY
    periods: dict[str, Period] = {}
    for kind, label in KINDS.items():
        projects = getattr(policy, f"{kind}_ttl")
        if own and (projects is None or own < projects):
            periods[kind] = Period(str(label), own, own=True)
        else:
            periods[kind] = Period(str(label), projects, own=False)
    return periods


def others(policy: Policy) -> list[tuple[str, str]]:
    """Whatever else is stored about a person, and for how long."""
    after_a_conversation = gettext("%(time)s after the conversation ends")
    return [
        (
            gettext("What an assistant looked up"),
            after_a_conversation % {"time": wording.period(policy.tool_ttl)},
        ),
        (gettext("What you say while paused"), gettext("Until the conversation ends")),
        (gettext("Private details awaiting your permission"), wording.period(policy.consent_wait)),
        (gettext("Reports on files you imported"), wording.period(int(REPORTS_KEPT.total_seconds()))),
        (
            gettext("The record of reads and of your requests"),
            gettext("No limit. It holds none of your memories' words"),
        ),
    ]


def longest(policy: Policy) -> str:
    """What it comes to when the person sets no limit of their own."""
    if any(getattr(policy, f"{kind}_ttl") for kind in KINDS):
        return gettext("As long as this service allows")
    return gettext("No limit")


def deletion(row: Memory, policy: Policy, person: Person) -> str | None:
    """When one memory will be deleted unasked, as a sentence. None if it never will."""
    in_open_task = row.task is not None and row.task.ended_at is None
    if in_open_task and row.transient:
        return gettext("It was said while memory was paused, and goes when this conversation ends.")
    kept = row.ttl or row.pinned or (row.task and row.task.keeps_tool_results)
    if in_open_task and row.role == "tool" and not kept:
        text = gettext("It will be deleted %(time)s after this conversation ends.")
        return text % {"time": wording.period(policy.tool_ttl)}
    ends = [end for end in (row.expires_at, row.held_until, _own_end(row, person)) if end]
    if not ends and person.keep_count and not row.pinned:
        return gettext("It stays until newer memories take its place under your limit.")
    if not ends:
        return None
    if person.legal_hold:
        text = gettext("Its time runs out on %(date)s. It is deleted once the law no longer requires it.")
    else:
        text = gettext("It will be deleted on %(date)s.")
    return text % {"date": wording.day(min(ends))}


def _own_end(row: Memory, person: Person) -> datetime | None:
    if row.pinned or person.keep_days is None:
        return None
    return max(row.occurred_at, row.reinforced_at or row.occurred_at) + timedelta(days=person.keep_days)
