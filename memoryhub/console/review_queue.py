"""A project's sensitive memories, masked, for reviewers to go through."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal
from uuid import UUID

from django.db.models import Count, Min, QuerySet

from memoryhub.core import audit, disclosure, paging, people, records, storing
from memoryhub.core.actors import Actor
from memoryhub.core.disclosure import View
from memoryhub.core.models import Memory, State
from memoryhub.core.models.memories import AWAITS_REVIEW, REVIEWED
from memoryhub.core.paging import Page, Paging
from memoryhub.editing import raising, redacting
from memoryhub.errors import Conflict, NotFound
from memoryhub.inputs import Id, Identifier, Input, Level, Moment
from memoryhub.projects import redaction
from memoryhub.rights import reckoning

PREVIEWED = 10  # Each may take the reader a second.


class Wanted(Input):
    reviewed: bool = False
    level: Level | None = None
    category: Identifier | None = None
    agent_id: Identifier | None = None
    key: Id | None = None
    since: Moment | None = None
    until: Moment | None = None


@dataclass(frozen=True)
class Backlog:
    size: int
    oldest: datetime | None  # when the item that has waited longest was stored


@dataclass(frozen=True)
class Outcome:
    done: list[UUID] = field(default_factory=list)
    held: list[UUID] = field(default_factory=list)  # left as they were, under a legal hold


@dataclass(frozen=True)
class Consequences:
    redacted: list[View]
    raised: list[View]
    unchecked: int  # chosen memories that were not looked into


def listing(actor: Actor, wanted: Wanted, page: Paging) -> Page[tuple[View, str]]:
    """Newest first, with whose each is. Each person on the page gets a read in their trail."""
    found = paging.rows(_matching(actor, wanted), ["-created_at", "-id"], page)
    subjects = people.among(actor, {row.person_id for row in found.items})
    names = {subject.id: redaction.name_of(subject) for subject in subjects}
    readable = [row for row in found.items if row.person_id in names]
    views = disclosure.show_across(subjects, readable, "queue")
    return Page([(view, names[view.row.person_id]) for view in views], found.cursor)


def waiting(actor: Actor, *, at_most: int) -> int:
    return _matching(actor, Wanted()).order_by("-created_at")[:at_most].count()


def backlog(actor: Actor) -> Backlog:
    """All that waits in the queue now."""
    return Backlog(**_matching(actor, Wanted()).aggregate(size=Count("*"), oldest=Min("created_at")))


def reach(actor: Actor, memory_ids: list[UUID]) -> reckoning.Reach:
    """What deleting these would take with them."""
    chosen = list(Memory.objects.unexpired().filter(project_id=actor.project_id, id__in=memory_ids))
    found = reckoning.Reach([], [])
    for subject in people.among(actor, {row.person_id for row in chosen}):
        theirs = reckoning.reach(subject, [row for row in chosen if row.person_id == subject.id])
        found.facts.extend(row for row in theirs.facts if row.state != State.MARKER)
        found.episodes.extend(theirs.episodes)
    return found


def consequences(actor: Actor, memory_ids: list[UUID], act: Literal["raise", "redact"]) -> Consequences:
    """What else that would change, for the first `PREVIEWED` of the memories. Nothing is changed."""
    actor.require("review")
    memories = Memory.objects.unexpired().filter(project_id=actor.project_id)
    chosen = list(memories.filter(id__in=memory_ids[:PREVIEWED]))
    subjects = people.among(actor, {row.person_id for row in chosen})
    redacted: list[Memory] = []
    raised: list[Memory] = []
    for subject in subjects:
        for record in records.load(subject, [row for row in chosen if row.person_id == subject.id]):
            if act == "redact":
                planned = redacting.plan(subject, record.row)
                redacted += planned.redacted
                raised += [each.record.row for each in planned.raised]
            elif record.row.level < 3:
                raised += [each.record.row for each in raising.reach(subject, record)]

    def shown(rows: list[Memory]) -> list[View]:
        others = list({row.id: row for row in rows if row.id not in memory_ids}.values())
        theirs = [subject for subject in subjects if any(row.person_id == subject.id for row in others)]
        return disclosure.show_across(theirs, others, "queue") if others else []

    return Consequences(shown(redacted), shown(raised), max(0, len(memory_ids) - PREVIEWED))


def apply(
    actor: Actor, memory_ids: list[UUID], act: Callable[[Actor, UUID], object], operation: str
) -> Outcome:
    """Act on each in turn. One may have gone since the page was drawn, or with an earlier one."""
    outcome = Outcome()
    for memory_id in memory_ids:
        try:
            act(actor, memory_id)
        except NotFound:
            continue
        except Conflict as error:
            if error.code != "legal_hold":
                raise
            audit.record_refusal(actor, error, operation)
            outcome.held.append(memory_id)
        else:
            outcome.done.append(memory_id)
    if not (outcome.done or outcome.held):
        raise NotFound("There is no such memory.")
    return outcome


def _matching(actor: Actor, wanted: Wanted) -> QuerySet[Memory]:
    actor.require("review")
    conditions = {
        "level": wanted.level,
        "categories__contains": wanted.category and [wanted.category],
        "agent_digest": wanted.agent_id and storing.agent_digest(actor.project_id, wanted.agent_id),
        "written_by": wanted.key,
        "created_at__gte": wanted.since,
        "created_at__lt": wanted.until,
    }
    given = {name: value for name, value in conditions.items() if value is not None}
    status = REVIEWED if wanted.reviewed else AWAITS_REVIEW
    return Memory.objects.unexpired().filter(status, project_id=actor.project_id, **given)
