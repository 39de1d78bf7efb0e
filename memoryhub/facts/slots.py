"""A slot holds everything said about one `about`, `key` and `context`, and keeps its timeline in order."""

import copy
from collections import defaultdict
from collections.abc import Hashable, Iterable
from datetime import datetime
from math import inf
from typing import Any
from uuid import UUID, uuid4

from django.db.models import F, Min, Q

from memoryhub.core import catalogue, records, storing
from memoryhub.core.bodies import Claim
from memoryhub.core.fact_slots import folded
from memoryhub.core.fact_slots import slot_digest as slot_digest
from memoryhub.core.models import Kind, Link, Memory, State
from memoryhub.core.people import Subject
from memoryhub.core.records import Record, Source
from memoryhub.episodes import lapsing
from memoryhub.facts import conflicts
from memoryhub.facts.conflicts import Event, Run

_EVENTS_KEPT = 50  # per fact, beside its first
_JUST_AFTER = 0.5  # in the order of arrival
_IN_SLOT = "person_id = %(person)s AND kind = 'fact' AND slot_digest = %(slot)s AND state <> 'expired'"


def claim(subject: Subject, about: str | None, key: str, value: str, context: str | None) -> Claim:
    """What a fact says, with `about` and `key` in their standard spelling."""
    return Claim(
        about=catalogue.normalise_about(about),
        key=catalogue.normalise_key(key, subject.policy.key_specs),
        value=value,
        context=(context or "").strip() or None,
    )


def value_digest(subject: Subject, value: str) -> bytes:
    return subject.key.digest("value", folded(value))


def fact_digest(subject: Subject, row: Memory) -> bytes:
    return subject.key.digest("fact", bytes(row.slot_digest or b"").hex(), value_of(row).hex())


def word_digest(subject: Subject, value: str) -> bytes:
    """Identifies a forgotten value under any key, singular or plural, so that it is not inferred again."""
    return subject.key.digest("word", folded(value).removesuffix("s"))


def value_of(row: Memory) -> bytes:
    return bytes(row.value_digest or b"")


def events_of(row: Memory) -> list[Event]:
    return [
        Event(datetime.fromisoformat(at), arrival, kind, value_of(row), row.id, source, _time(since))
        for at, arrival, kind, source, since in row.events
    ]


def add_event(row: Memory, event: Event) -> None:
    _set_events(row, [*events_of(row), event])


def with_versions(subject: Subject, digests: list[Any]) -> Q:
    """The rows of these slots, and their edited versions, which may lie in other slots."""
    members = subject.memories.filter(kind=Kind.FACT, slot_digest__in=digests)
    return Q(slot_digest__in=digests) | Q(version_of__in=members.values("id"))


def duplicate(subject: Subject, row: Memory) -> Record:
    """An unsaved copy under a new id, for the part of a fact's life that becomes history."""
    (record,) = records.load(subject, [row])
    record.row = copy.copy(row)
    record.row.id, record.row.version, record.row._state.adding = uuid4(), 0, True
    return record


class Slot:
    """Use inside `people.lock`. Change rows, `put` them, then `settle`."""

    def __init__(self, subject: Subject, digest: bytes) -> None:
        self.subject = subject
        self.digest = digest
        found = Memory.objects.whole(_IN_SLOT, person=subject.id, slot=digest)
        self.rows = {row.id: row for row in found}
        expired = [row.id for row in self.rows.values() if row.has_expired]
        storing.touch(subject, expired, state=State.EXPIRED)
        self.rows = {row.id: row for row in self.rows.values() if row.id not in expired}
        self._changed: dict[UUID, Record] = {}
        self._gaps = self._find_gaps()

    def having(self, *states: str) -> list[Memory]:
        return [row for row in self.rows.values() if row.state in states]

    def holding(self, at: datetime) -> Memory | None:
        begun = (row for row in self.having(State.ACTIVE) if row.valid_from and row.valid_from <= at)
        return next((row for row in begun if row.valid_to is None or at < row.valid_to), None)

    def events(self) -> list[Event]:
        rows = self.having(State.ACTIVE, State.MARKER)
        lapses = [Event(row.lapses_at, inf, "ended", value_of(row)) for row in rows if row.lapses_at]
        return [event for row in rows for event in events_of(row)] + self._gaps + lapses

    def next_arrival(self) -> int:
        return self.subject.person.revision + 1

    def latest(self, at: datetime) -> datetime:
        """`at`, or later if need be, so that an edit takes effect even after the clock has stepped back."""
        holding = self.holding(at)
        return max([at, *(event.at for event in events_of(holding))]) if holding else at

    def open(self, row: Memory) -> Record:
        """The record of one of the slot's rows, to be saved when the slot settles."""
        if row.id not in self._changed:
            self.put(*records.load(self.subject, [self.rows[row.id]]))
        return self._changed[row.id]

    def put(self, record: Record) -> None:
        record.row.slot_digest = self.digest
        self.rows[record.row.id] = record.row
        self._changed[record.row.id] = record

    def take_back(self, row: Memory, events: list[Event]) -> bool:
        """Settle as if `events` of `row` had never happened. Says whether that has deleted the row."""
        left = [event for event in events_of(row) if event not in events]
        if left:
            _set_events(self.open(row).row, left)
        else:
            self._gaps = [gap for gap in self._gaps if gap.at != row.valid_from]  # it ended nothing
            storing.delete(self.subject, [self.rows.pop(row.id)])
        self.settle()
        return not left

    def close_up(self, deleted: Iterable[Memory]) -> None:
        """Settle as if the `deleted` facts had never been stated, so what they replaced holds again."""
        starts = {row.valid_from for row in deleted}
        ended = [row for row in self.having(State.ACTIVE) if row.valid_to in starts]
        reopened = {events_of(row)[-1].arrival + _JUST_AFTER for row in ended}
        self._gaps = [gap for gap in self._gaps if gap.arrival not in reopened]
        self.settle()

    def set_aside(self, row: Memory, digest: bytes) -> None:
        """Move a misread fact to history under the slot `digest`, and settle as if it had never been."""
        (record,) = records.load(self.subject, [self.rows.pop(row.id)])
        self._gaps = [gap for gap in self._gaps if gap.at != row.valid_from]
        moved = record.row
        moved.state, moved.slot_digest = State.ACTIVE, digest
        moved.valid_to = moved.lapses_at = moved.valid_from
        storing.save(self.subject, [record])
        self.settle()

    def settle(self, *learnt: tuple[Memory, Source]) -> None:
        """Fold the timeline again, save every row that it changes, and link facts to new sources."""
        by_owner: dict[Hashable, list[Run]] = defaultdict(list)
        for run in conflicts.fold(self.events()):
            by_owner[run.owner].append(run)
        parted = []
        for row in self.having(State.ACTIVE):
            *earlier, last = by_owner[row.id]
            parted += [(row, self._split_off(row, run), run) for run in earlier]
            if earlier or (row.valid_from, row.valid_to) != (last.start, last.end) or row.id in self._changed:
                _take(self.open(row).row, last)
        # The constraint allows one open fact at a time, so those that end are saved first.
        changed = sorted(
            self._changed.values(), key=lambda r: r.row.state == State.ACTIVE and not r.row.valid_to
        )
        # A new fact that has not ended outdates no message.
        dating = [each.row for each in changed if each.row.valid_to or not each.row._state.adding]
        storing.save(self.subject, changed)
        for row, source in learnt:
            storing.link(self.subject, row, [source])
        for row, part, run in parted:
            sources = [event.source for event in run.events if event.source]
            Link.objects.filter(derived=row, source__id__in=sources).update(derived=part)
        if dating:
            mark_outdated(self.subject, dating)
        self._changed = {}

    def _split_off(self, row: Memory, run: Run) -> Memory:
        part = duplicate(self.subject, row)
        _take(part.row, run)
        self.put(part)
        return part.row

    def _find_gaps(self) -> list[Event]:
        """A fact stays ended when the one that replaced it has expired, been hidden or been deleted."""
        retractions = {event.at for row in self.having(State.MARKER) for event in events_of(row)}
        started = defaultdict(set)
        for row in self.having(State.ACTIVE):
            started[row.valid_from].add(row.id)
        gaps = []
        for row in self.having(State.ACTIVE):
            overruled = row.origin == "inferred" and row.valid_from == row.valid_to
            replaced = started[row.valid_to] - {row.id}
            if row.valid_to and not (overruled or replaced or row.valid_to in {*retractions, row.lapses_at}):
                last = events_of(row)[-1]
                at = max(row.valid_to, last.at)
                gaps.append(Event(at, last.arrival + _JUST_AFTER, "ended", value_of(row)))
        return gaps


def mark_outdated(subject: Subject, facts: Iterable[Memory]) -> None:
    """Tell messages, and the episodes that quote them, when what they stated stopped being true."""
    mark_messages(subject, Link.objects.filter(derived__in=list(facts)).values_list("source", flat=True))


def mark_messages(subject: Subject, sources: Iterable[UUID]) -> None:
    stated = Q(derived_links__derived__kind=Kind.FACT, derived_links__derived__state=State.ACTIVE)
    stated &= Q(derived_links__derived__implicit=False)
    before_lapsing = Q(derived_links__derived__valid_to__lt=F("derived_links__derived__lapses_at"))
    stated &= Q(derived_links__derived__lapses_at=None) | before_lapsing
    ended = Min("derived_links__derived__valid_to", filter=stated)
    messages = subject.all_memories.filter(id__in=sources).annotate(ended=ended)
    affected = []
    for message_id, was, *ends in messages.values_list("id", "valid_to", "ended", "lapses_at"):
        if was != (now := min(filter(None, ends), default=None)):
            storing.touch(subject, [message_id], valid_to=now)
        if was or now:
            affected.append(message_id)
    if affected:
        lapsing.follow(subject, affected)


def _take(row: Memory, run: Run) -> None:
    row.valid_from, row.valid_to = run.start, run.end
    row.origin = "stated" if run.stated else "inferred"
    _set_events(row, run.events)


def _set_events(row: Memory, events: list[Event]) -> None:
    first, *rest = sorted(events, key=lambda event: (event.at, event.arrival))
    rest = rest[-_EVENTS_KEPT:] if row.state != State.MARKER else rest
    row.events = [_stored(event) for event in (first, *rest)]
    row.occurred_at = (rest or [first])[-1].at
    row.reinforced_at = max(row.reinforced_at or row.occurred_at, row.occurred_at)


def _stored(event: Event) -> list[Any]:
    since = event.since.isoformat() if event.since else None
    return [event.at.isoformat(), event.arrival, event.kind, event.source, since]


def _time(text: str | None) -> datetime | None:
    return datetime.fromisoformat(text) if text else None
