"""The one write path for facts: the conflict table. All of it runs inside `people.lock`."""

import os
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Literal
from uuid import UUID

from django.db.models import F, Q
from django.utils import timezone

from memoryhub.core import audit, catalogue, decay, decisions, disclosure, records, reviews, written_masks
from memoryhub.core.access import Verdict, is_for_its_author
from memoryhub.core.bodies import FactBody
from memoryhub.core.leaves import Fields
from memoryhub.core.models import Kind, Link, Memory, State
from memoryhub.core.models.memories import UNEXPIRED_SQL, MemoryQuerySet
from memoryhub.core.models.sql import fetch_often
from memoryhub.core.people import Subject
from memoryhub.core.records import Record
from memoryhub.errors import Invalid
from memoryhub.facts import clauses, conflicts, mention_masks, slots
from memoryhub.facts.conflicts import Event
from memoryhub.facts.slots import Slot
from memoryhub.language import language_of

Outcome = Literal["added", "reinforced", "superseded", "archived", "pending"]
_GUESSED = 0.6  # the confidence of an inferred fact that gives none
_SLOT_HOLDING = f"""
    SELECT slot_digest FROM memoryhub_memory
    WHERE person_id = %(person)s AND (%(author)s::uuid IS NULL OR author_id = %(author)s) AND {UNEXPIRED_SQL}
        AND kind = 'fact' AND (valid_to IS NULL OR (valid_to = lapses_at AND valid_to > %(now)s))
        AND value_digest = %(value)s AND slot_digest = ANY(%(slots)s)
    ORDER BY id LIMIT 1
"""
_FORGOTTEN_SINCE = "SELECT 1 FROM memoryhub_forgotten WHERE person_id = %s AND digest = %s AND at >= %s"


@dataclass(frozen=True)
class Statement:
    key: str
    value: str
    about: str | None = None
    context: str | None = None
    origin: Literal["stated", "inferred"] = "stated"
    confidence: float | None = None
    doubtful: bool = False  # If so, it does not replace a fact that is sure.
    multi: bool | None = None  # None: as the key usually is
    occurred_at: datetime | None = None  # when it was said; the source's time, or now, if None
    since: datetime | None = None  # when it became true, if that is another time
    implicit: bool | None = None  # None: guesses are implicit
    decay: str | None = None  # None: the key's own class
    source: Record | None = None  # the message that it is extracted from
    quote: str = ""
    opened_to: UUID | None = None  # the key that was told "remember that…"
    ttl: int | None = None
    sensitivity: int | None = None
    mention: str | None = None
    pinned: bool = False
    extra: Fields | None = None  # other fields of `FactBody`

    @property
    def at(self) -> datetime:
        said = self.occurred_at or (self.source.row.occurred_at if self.source else timezone.now())
        return max(said, self.since or said)


@dataclass(frozen=True)
class Written:
    record: Record
    outcome: Outcome


def state(subject: Subject, statement: Statement) -> Written | None:
    """None if an extracted statement is not to be learnt: it has been already, or was forgotten since."""
    if not statement.occurred_at and not statement.source:
        statement = replace(statement, occurred_at=statement.at)  # Read the clock once.
    new = _draft(subject, statement)
    slot = slot_for(subject, new, statement.multi)
    if statement.source and _is_known(subject, slot, new.row, statement):
        return None
    before = slot.holding(max(timezone.now(), statement.at))
    if any(_is_mask_of(subject, row, statement.value) for row in _compared_with(subject, new, before)):
        if statement.source:
            return None
        raise mask_refusal("value")
    written = _write(subject, slot, new, statement, before)
    mention_masks.spread(subject, written.record)
    audit.record(subject, "write", [written.record.row], kind=Kind.FACT, outcome=written.outcome)
    return written


def slot_for(subject: Subject, record: Record, multi: bool | None) -> Slot:
    """Also notes on the record whether its key is many-valued, as an earlier write may have decided."""
    claim = record.as_fact.claim
    record.row.value_digest = slots.value_digest(subject, claim.value)
    single, own = (slots.slot_digest(subject, claim, multi=many) for many in (False, True))
    whose = {"person": subject.id, "author": subject.author_id, "now": timezone.now()}
    if held := fetch_often(
        _SLOT_HOLDING, {**whose, "value": record.row.value_digest, "slots": [single, own]}
    ):
        multi = held[0][0] == own
    if multi is None:
        multi = catalogue.spec_for(claim.key, subject.policy.key_specs).multi
    record.fields["multi"] = multi
    slot = Slot(subject, own if multi else single)
    return _among_members(slot, record.row) if record.row.author_id else slot


def _among_members(slot: Slot, new: Memory) -> Slot:
    """A restricted fact and another member's never meet, or one would end the other and so give it away."""
    subject = slot.subject
    apart = Slot(subject, subject.key.digest("apart", slot.digest.hex(), str(new.author_id)))
    others = [row for row in slot.rows.values() if row.author_id != new.author_id]
    if apart.holding(timezone.now()) or (others and any(map(is_for_its_author, [new, *others]))):
        return apart
    return slot


def _not_ended(subject: Subject) -> MemoryQuerySet:
    lapses_later = Q(valid_to=F("lapses_at"), valid_to__gt=timezone.now())
    return subject.memories.unexpired().filter(Q(valid_to=None) | lapses_later, kind=Kind.FACT)


def mask_refusal(field: str) -> Invalid:
    message = (
        f"{field} holds a mask of a stored value, or part of one. Leave it out, or send the value whole."
    )
    return Invalid(message, field=field, code="masked_value")


def _fields(subject: Subject, statement: Statement) -> Fields:
    inherited = statement.source.fields if statement.source else {}
    return {
        **slots.claim(subject, statement.about, statement.key, statement.value, statement.context)._asdict(),
        "language": language_of(statement.quote or f"{statement.value} {statement.context or ''}"),
        **{name: inherited[name] for name in ("agent_id", "session_id", "metadata") if name in inherited},
        **{name: value for name, value in (statement.extra or {}).items() if value is not None},
    }


def _draft(subject: Subject, statement: Statement) -> Record:
    fields = _fields(subject, statement)
    guessed = statement.origin == "inferred"
    usual_confidence = _GUESSED if guessed else 1.0
    implicit = guessed if statement.implicit is None else statement.implicit
    spec = catalogue.spec_for(FactBody.of(fields).key, subject.policy.key_specs)
    return records.draft(
        subject,
        Kind.FACT,
        fields,
        drawn_from=[(statement.source, statement.quote)] if statement.source else (),
        written_by=statement.source.row.written_by if statement.source else None,
        origin=statement.origin,
        confidence=usual_confidence if statement.confidence is None else statement.confidence,
        implicit=implicit,
        decay=statement.decay or decay.decay_class(spec, implicit=implicit),
        corrected=subject.actor.kind == "person",
        opened_to=statement.opened_to,
        ttl=statement.ttl,
        declared=statement.sensitivity,
        chosen_mention=statement.mention or "",
        pinned=statement.pinned,
    )


def _is_known(subject: Subject, slot: Slot, new: Memory, statement: Statement) -> bool:
    assert statement.source
    source, new.slot_digest = statement.source.row, slot.digest
    same = [row for row in slot.rows.values() if slots.value_of(row) == slots.value_of(new)]
    if same and Link.objects.filter(derived__in=same, source=source).exists():
        return True
    said_at = min(source.occurred_at, source.created_at)
    return bool(fetch_often(_FORGOTTEN_SINCE, [subject.id, slots.fact_digest(subject, new), said_at]))


def _compared_with(subject: Subject, new: Record, before: Memory | None) -> list[Memory]:
    """The facts whose mask the new value might be: the one that it replaces, and the key's other values."""
    rows = [before] if before else []
    has_stars = written_masks.adds_stars([new.as_fact.value], [])
    if has_stars and new.as_fact.key != "note" and not new.body.redacted:
        masked = _not_ended(subject).filter(span_level__gte=2)
        reader = disclosure.reader_for(subject)
        for other in records.load(subject, [row for row in masked if reader.verdict(row) is Verdict.SHOWN]):
            if (other.as_fact.about, other.as_fact.key) == (new.as_fact.about, new.as_fact.key):
                rows.append(other.row)
    return rows


def _is_mask_of(subject: Subject, before: Memory, value: str) -> bool:
    if before.span_level < 2 and before.floor < 2:
        return False
    system = subject.actor.kind == "system"
    reader = disclosure.outside_reader(subject) if system else disclosure.reader_for(subject)
    (record,) = records.load(subject, [before])
    return disclosure.holds_mask(reader, record, [value])


def _write(subject: Subject, slot: Slot, new: Record, statement: Statement, before: Memory | None) -> Written:
    source_id = str(statement.source.row.id) if statement.source else None
    value = slots.value_of(new.row)
    event = Event(
        statement.at, slot.next_arrival(), statement.origin, value, None, source_id, statement.since
    )
    blind = _is_blind(subject, slot)
    if blind and new.as_fact.multi and before:
        # Only an equal value shares this slot, so the reply must be what any other value would get.
        if statement.origin == "inferred" or event.at < before.occurred_at:
            slot = Slot(subject, os.urandom(32))
        before = None
    same = bool(before and not blind and slots.value_of(before) == value)
    disputed = False  # If so, the new value waits for the person's answer.
    if before and not same:
        guess_against_statement = statement.origin == "inferred" and before.origin == "stated"
        doubt_against_sure = statement.doubtful and before.origin == "stated" and before.confidence > _GUESSED
        disputed = (
            guess_against_statement
            or doubt_against_sure
            or (statement.source is not None and before.corrected)
        )
    target = new if blind else _target(subject, slot, new, event, statement, disputed=disputed)
    if target is new:
        _inherit_mention_rule(subject, new, before)
    if target.row.state != State.HIDDEN:
        target.row.state = State.PENDING if disputed else State.ACTIVE
    target.row.valid_from = target.row.valid_from or statement.since or event.at
    slots.add_event(target.row, event)
    slot.put(target)
    slot.settle(*([(target.row, (statement.source, statement.quote))] if statement.source else []))
    if same and before:
        current = slot.holding(max(timezone.now(), event.at)) or before
        return Written(records.load(subject, [current])[0], "reinforced")
    return Written(target, _outcome(target.row, before, is_new=target is new))


def _is_blind(subject: Subject, slot: Slot) -> bool:
    """An agent that may not read a slot must not learn, from the outcome, whether it guessed the value."""
    if subject.actor.kind in ("system", "person"):
        return False
    reader = replace(disclosure.reader_for(subject), restricted=False, guesses=True)
    return not all(reader.sees_all_of(row) for row in slot.rows.values() if row.state != State.MARKER)


def _target(
    subject: Subject, slot: Slot, new: Record, event: Event, statement: Statement, *, disputed: bool
) -> Record:
    """The fact that takes the statement: one that it restates, or else the new one."""
    joined = None if disputed else conflicts.joined_owner(slot.events(), event)
    rows = [slot.rows[joined]] if isinstance(joined, UUID) else []
    parked = slot.having(State.PENDING, State.HIDDEN, State.ARCHIVED)
    rows += [row for row in parked if slots.value_of(row) == event.value]
    # In a space, a member who agrees gets a fact of their own, so that each can withdraw theirs.
    row = next((row for row in rows if row.author_id == new.row.author_id), None)
    if row is None:
        return new
    record = slot.open(row)
    was = decisions.snapshot(record)
    is_said_again = row.state == State.HIDDEN and event.kind == "stated" and event.at > row.updated_at
    if is_said_again or (row.state == State.ARCHIVED and not row.implicit):
        row.state = State.ACTIVE  # after asking to forget it, or putting it away
        mention_masks.lift(subject, record)
    _reinforce(subject, record, new, statement)
    decisions.note(subject, was, record)
    return record


def _reinforce(subject: Subject, record: Record, new: Record, statement: Statement) -> None:
    row, fresh = record.row, new.row
    clauses.told_again(record, new)
    if statement.source:
        clauses.follow_figure(subject, record, new, statement.source, statement.quote)
    if metadata := new.as_fact.metadata:
        before = dict(record.fields)
        record.fields["metadata"] = {**(record.as_fact.metadata or {}), **metadata}
        reviews.follow_change(subject, record, before)
        record.body.redacted = sorted({*record.body.redacted, *new.body.redacted})
    if row.implicit and not fresh.implicit:
        row.implicit, row.decay = False, fresh.decay
    elif statement.decay and row.implicit:
        row.decay = statement.decay
    if statement.sensitivity is not None:
        row.declared = max(row.declared or 0, statement.sensitivity)
    if statement.source and not (fresh.ttl and row.ttl):
        # A short-lived message must not cut short what is also known from elsewhere.
        if row.ttl and all(event.source for event in slots.events_of(row)):
            row.ttl, row.expires_at = None, fresh.expires_at
    elif ttl := fresh.ttl or row.ttl:
        row.ttl, row.expires_at = ttl, timezone.now() + timedelta(seconds=ttl)
    row.confidence = max(row.confidence, fresh.confidence)
    for column in ("corrected", "pinned", "opened_to", "chosen_mention"):
        setattr(row, column, getattr(fresh, column) or getattr(row, column))
    if row.pinned and not row.ttl:
        row.expires_at = None
    records.grade(subject, record)


def _inherit_mention_rule(subject: Subject, new: Record, before: Memory | None) -> None:
    """A rule such as "don't bring this up" is about the subject, and holds for its next value too."""
    if before is None or before.author_id != new.row.author_id:
        return
    if before.chosen_mention in ("never", "on_request") and not new.row.chosen_mention:
        new.row.chosen_mention = before.chosen_mention
        records.grade(subject, new)


def _outcome(row: Memory, before: Memory | None, *, is_new: bool) -> Outcome:
    if row.state == State.PENDING:
        return "pending"
    if row.valid_to and (row.valid_to <= timezone.now() or row.valid_to == row.valid_from):
        return "archived"
    if before:
        return "superseded"
    return "added" if is_new else "reinforced"
