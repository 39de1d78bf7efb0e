"""Keeps a reviewer's decision with what stood before it, and takes it back. Inside `people.lock`."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any
from uuid import UUID

from django.utils import timezone

from memoryhub.core import audit, decisions, records, storing
from memoryhub.core.classification import DECLARED
from memoryhub.core.models import Memory
from memoryhub.core.people import Subject
from memoryhub.core.records import Record
from memoryhub.editing import edits, raising, review_items
from memoryhub.editing.models import Review
from memoryhub.errors import Conflict

Standing = dict[str, Any]  # what a memory's level rests on, as JSON. It holds no text.


@dataclass(frozen=True)
class Case:
    """An item as it was before the decision."""

    rows: Sequence[Memory]  # all that the decision settles, with the one chosen first
    before: list[tuple[str, Standing]]
    detected: int | None
    sampled: bool


def begin(subject: Subject, rows: Sequence[Memory]) -> Case:
    chosen = rows[0]
    before = [(str(record.row.id), _standing(record)) for record in records.load(subject, rows)]
    if earlier := standing([chosen]).get(chosen.id):
        return Case(rows, before, earlier.detected, earlier.sampled)
    sample = review_items.sample(chosen.project_id).values_list("id", flat=True)
    return Case(rows, before, _detected(chosen), chosen.level == 1 and chosen.id in sample)


def keep(subject: Subject, case: Case, decision: str, reason: str) -> None:
    """Call once the decision has been carried out."""
    chosen, now = case.rows[0], timezone.now()
    subject.memories.filter(id__in=[row.id for row in case.rows]).update(reviewed_at=now)
    # An episode that was written again along the way may have lost its tie.
    rest = subject.memories.filter(id__in=[row.id for row in case.rows[1:]], repeats=None)
    rest.update(repeats=chosen.repeats or chosen.id)
    if decision == Review.Decision.APPROVE:
        event = audit.record(subject, "approve", case.rows, reason=reason)
    else:
        event = audit.record(subject, "review", case.rows, reason=reason, decision=str(decision))
    Review.objects.create(
        project_id=subject.actor.project_id,
        person_id=subject.id,
        memory_id=chosen.id,
        event_id=event.id,
        at=now,
        decision=decision,
        detected=case.detected,
        level=chosen.level,
        sampled=case.sampled,
        before=case.before,
    )


def standing(rows: Iterable[Memory]) -> dict[UUID, Review]:
    """The decision in force on each memory that has one."""
    times = {row.id: row.reviewed_at for row in rows if row.reviewed_at}
    found = Review.objects.filter(memory_id__in=list(times)).order_by("id")
    return {review.memory_id: review for review in found if review.at == times[review.memory_id]}


def undo(subject: Subject, row: Memory, made_by: datetime | None = None) -> None:
    """Refused if the words have changed since, or the decision in force is later than `made_by`."""
    review = standing([row]).get(row.id)
    is_overtaken = review and (review.level != row.level or (made_by and review.at > made_by))
    if review is None or is_overtaken or not review.can_be_undone:
        raise Conflict("That decision can no longer be undone.", code="stale_version")
    for memory_id, was in review.before:
        for record in records.load(subject, subject.memories.filter(id=memory_id, reviewed_at=review.at)):
            if review.decision == Review.Decision.APPROVE:
                subject.memories.filter(id=memory_id).update(reviewed_at=was["reviewed_at"])
            else:
                put_back(subject, record, was)
    audit.record(subject, "reopen", [row])
    review.delete()


def put_back(subject: Subject, record: Record, was: Standing) -> None:
    """Setting the old level by hand would not do: it would withhold whole what was only masked."""
    row, key = record.row, str(record.row.id)
    level, raised_to = row.level, record.body.raised.get(key, 1)
    decisions.note_undo(subject, row, was)
    row.declared, row.lowered_to, row.not_live = was["declared"], was["lowered_to"], was["not_live"]
    row.reviewed_at = was["reviewed_at"] and datetime.fromisoformat(was["reviewed_at"])
    row.repeats = was["repeats"] and UUID(was["repeats"])
    record.body.raised = dict(was["raised"])
    record.body.chosen_category, record.body.false_alarm = was["chosen_category"], was["false_alarm"]
    records.grade(subject, record, refuse=False)
    storing.save(subject, [record], edited=False)
    storing.drop_stored_replies(subject, [row.id])
    if row.level != level:
        audit.record(subject, "reclassify", [row], before=level, after=row.level)
    if was["raised"].get(key, 1) < raised_to:
        raising.lower(subject, row.id, was["raised"].get(key, 1))
    elif was["raised"].get(key, 1) > raised_to:
        raising.follow(subject, record, level)
    edits.apply(subject, record, {"sensitivity": row.level})  # so that its facts and episodes follow


def _standing(record: Record) -> Standing:
    row = record.row
    return {
        "declared": row.declared,
        "lowered_to": row.lowered_to,
        "not_live": row.not_live,
        "raised": dict(record.body.raised),
        "chosen_category": record.body.chosen_category,
        "false_alarm": record.body.false_alarm,
        "repeats": row.repeats and str(row.repeats),
        "reviewed_at": row.reviewed_at and row.reviewed_at.isoformat(),
    }


def _detected(row: Memory) -> int | None:
    return None if DECLARED in row.gates or row.lowered_to is not None else row.level
