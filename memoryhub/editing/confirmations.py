"""Moves facts in and out of use: answers to questions, archiving and un-archiving."""

from dataclasses import dataclass
from typing import Literal
from uuid import UUID

from django.utils import timezone

from memoryhub.core import audit, catalogue, decay, decisions, disclosure, memories, people, records, storing
from memoryhub.core.actors import Actor
from memoryhub.core.disclosure import View
from memoryhub.core.models import Kind, State
from memoryhub.core.people import Subject
from memoryhub.core.records import Record
from memoryhub.editing import edits
from memoryhub.errors import Conflict
from memoryhub.facts import facts, forget_requests, mention_masks, outdating, retractions, slots
from memoryhub.facts.conflicts import Event
from memoryhub.facts.slots import Slot
from memoryhub.rights import forgetting

Outcome = Literal["confirmed", "rejected", "forgotten", "kept"]


@dataclass(frozen=True)
class Answered:
    outcome: Outcome
    view: View | None  # None when the fact is gone


def confirm(actor: Actor, fact_id: UUID, *, accept: bool, context: str | None = None) -> Answered:
    """Answer the question about a fact. `context` accepts a pending one beside the current one."""
    actor.require("write")
    with people.lock(actor, people.owner_of(actor, fact_id, Kind.FACT)) as subject:
        row = disclosure.reachable(subject, fact_id, reader=disclosure.reader_for(subject, asking=True))
        if facts.status_of(row) == "history":
            raise Conflict("This fact has been replaced, so there is nothing to confirm.")
        slot = Slot(subject, bytes(row.slot_digest or b""))
        record = slot.open(row)
        if row.state == State.HIDDEN:
            outcome = _settle_request(subject, slot, record, forget=accept)
        elif accept:
            outcome = _accept(subject, slot, record, context)
        else:
            outcome = _reject(subject, slot, record)
        audit.record(subject, "confirm", [row], outcome=outcome)
        gone = outcome == "forgotten" or not subject.memories.filter(id=fact_id).exists()
        return Answered(outcome, None if gone else memories.written_view(subject, record))


def archive(actor: Actor, fact_id: UUID) -> View:
    actor.require("write")
    with people.lock(actor, people.owner_of(actor, fact_id, Kind.FACT)) as subject:
        (record,) = records.load(subject, [disclosure.reachable(subject, fact_id)])
        if facts.status_of(record.row) != "current":
            raise Conflict("Only a current fact can be archived.")
        decisions.set_state(subject, record, State.ARCHIVED)
        storing.save(subject, [record])
        mention_masks.spread(subject, record)
        audit.record(subject, "edit", [record.row], fields=["archived"])
        return memories.written_view(subject, record)


def unarchive(actor: Actor, fact_id: UUID) -> View:
    """Bring an archived fact back at full strength. It goes to history if something newer has been said."""
    actor.require("write")
    with people.lock(actor, people.owner_of(actor, fact_id, Kind.FACT)) as subject:
        row = disclosure.reachable(subject, fact_id)
        if row.state != State.ARCHIVED:
            raise Conflict("Only an archived fact can be restored.")
        slot = Slot(subject, bytes(row.slot_digest or b""))
        record = slot.open(row)
        decisions.set_state(subject, record, State.ACTIVE)
        record.row.reinforced_at = timezone.now()
        slot.settle()
        mention_masks.follow(subject, record)
        audit.record(subject, "edit", [row], fields=["restored"])
        return memories.written_view(subject, record)


def _settle_request(subject: Subject, slot: Slot, record: Record, *, forget: bool) -> Outcome:
    if forget:
        forgetting.forget_rows(subject, [record.row])
        return "forgotten"
    decisions.set_state(subject, record, State.ACTIVE)
    records.grade(subject, record, refuse=False)
    slot.settle()
    mention_masks.follow(subject, record)
    if forget_requests.is_stand_in(subject, record.row):
        storing.delete(subject, [record.row])
    return "kept"


def _accept(subject: Subject, slot: Slot, record: Record, context: str | None) -> Outcome:
    row = record.row
    if context and context != record.as_fact.context:
        edits.apply(subject, record, {"context": context})
        return "confirmed"
    if row.implicit:
        spec = catalogue.spec_for(record.as_fact.key, subject.policy.key_specs)
        row.implicit, row.decay = False, decay.decay_class(spec, implicit=False)
    overruled = slot.holding(timezone.now()) if row.state == State.PENDING else None
    if row.state == State.PENDING:
        row.events = []  # It holds from the answer on, not from when it was first offered.
    at = max(slot.latest(timezone.now()), row.occurred_at)
    row.state, row.confidence = State.ACTIVE, 1.0
    slots.add_event(row, Event(at, slot.next_arrival(), "stated", slots.value_of(row)))
    slot.settle()
    for loser in records.load(subject, [overruled] if overruled and overruled.valid_to else []):
        outdating.mark(subject, outdating.said_by(subject, loser), right=record.as_fact.value)
    return "confirmed"


def _reject(subject: Subject, slot: Slot, record: Record) -> Outcome:
    row = record.row
    decisions.note_rejection(subject, row)
    outdating.reject(subject, record, slot)
    if row.state == State.ACTIVE:
        retractions.end(subject, slot, slots.value_of(row), max(timezone.now(), row.occurred_at))
        return "rejected"
    forgetting.never_again(subject, [slots.fact_digest(subject, row)])
    if subject.person.legal_hold:
        storing.touch(subject, [row.id], expires_at=timezone.now())
    else:
        storing.delete(subject, [row])
    return "rejected"
