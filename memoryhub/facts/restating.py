"""Puts an edited fact in its place in the timeline. All of it runs inside `people.lock`."""

from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any, Literal

from django.utils import timezone

from memoryhub.core import catalogue, decay, storing
from memoryhub.core.models import Link, State
from memoryhub.core.people import Subject
from memoryhub.core.records import Record
from memoryhub.errors import Conflict, Invalid
from memoryhub.facts import facts, slots, statements
from memoryhub.facts.conflicts import Event
from memoryhub.facts.slots import Slot

PLACING = ("origin", "multi", "occurred_at")


@dataclass(frozen=True)
class Placing:
    origin: Literal["stated", "inferred"]
    multi: bool | None
    at: datetime | None
    confidence: float | None


def placing(subject: Subject, record: Record, changes: dict[str, Any]) -> Placing:
    """An inferred fact becomes a stated one when the person edits it, but not when an agent does."""
    was = record.row.origin
    origin: Any = changes.get("origin") or ("stated" if _is_the_person(subject) else was)
    if (was, origin) == ("stated", "inferred"):
        raise Invalid("origin cannot go from stated to inferred. Lower `confidence`.", field="origin")
    return Placing(origin, changes.get("multi"), changes.get("occurred_at"), changes.get("confidence"))


def restate(subject: Subject, record: Record, earlier: Record, place: Placing) -> None:
    """The fact keeps its id and says something new. What it said before becomes history."""
    row = record.row
    if facts.status_of(earlier.row) == "history":
        raise Conflict("What a past fact said cannot be changed. Write a new fact with `occurred_at`.")
    at = place.at or max(timezone.now(), row.occurred_at)
    subject.memories.filter(id=row.id).update(slot_digest=None)
    if row.state == State.ACTIVE:
        _retire(subject, earlier, record, at)
    same_key = earlier.as_fact.key == record.as_fact.key
    multi = record.as_fact.multi if same_key and place.multi is None else place.multi
    slot = statements.slot_for(subject, record, multi)
    row.state = State.ACTIVE
    row.corrected = row.corrected or _is_the_person(subject)
    _assert(subject, slot, record, replace(place, at=place.at or slot.latest(at)))


def move(subject: Subject, record: Record, place: Placing) -> None:
    """The fact says the same, with another date or origin, so nothing goes to history."""
    row = record.row
    if row.state != State.ACTIVE:
        raise Conflict("Only a fact that is in use can take another `origin` or `occurred_at`.")
    slot = Slot(subject, bytes(row.slot_digest or b""))
    _assert(subject, slot, record, replace(place, at=place.at or row.valid_from))


def _retire(subject: Subject, earlier: Record, record: Record, at: datetime) -> None:
    """Whatever was asserted after `at` counts as asserted then, or it would overrule its own correction."""
    row, events = earlier.row, slots.events_of(earlier.row)
    row.events = []
    for event in events:
        slots.add_event(row, replace(event, at=min(event.at, at)))
    row.valid_from, row.valid_to, row.version_of = min(row.valid_from or at, at), at, record.row.id
    storing.save(subject, [earlier])
    Link.objects.filter(derived=record.row).update(derived=row)
    slots.mark_outdated(subject, [row])


def _assert(subject: Subject, slot: Slot, record: Record, place: Placing) -> None:
    row = record.row
    assert place.at
    if place.origin == "stated":
        spec = catalogue.spec_for(record.as_fact.key, subject.policy.key_specs)
        if row.origin == "inferred" and place.confidence is None:
            row.confidence = 1.0
        row.implicit, row.decay = False, decay.decay_class(spec, implicit=False)
    elif (holding := slot.holding(place.at)) and holding.origin == "stated":
        row.state = State.PENDING
    row.events = []
    slots.add_event(row, Event(place.at, slot.next_arrival(), place.origin, slots.value_of(row)))
    slot.put(record)
    slot.settle()


def _is_the_person(subject: Subject) -> bool:
    return subject.actor.kind in ("person", "device")
