"""Restores the memories of MemoryHub's own export as they were kept: history, states, sources and versions.

Levels and masks are worked out again, under this project's policy.
"""

from collections import defaultdict
from dataclasses import replace
from datetime import datetime
from typing import Any

from django.db.models import F, Q
from django.utils import timezone

from memoryhub.conversation import messages, sessions
from memoryhub.core import audit, records, session_rows, storing
from memoryhub.core.bodies import Body
from memoryhub.core.models import Kind, Memory, Session, State, Task, Tombstone
from memoryhub.core.records import Record
from memoryhub.facts import mention_masks, retractions, slots, statements
from memoryhub.facts.conflicts import Event
from memoryhub.facts.slots import Slot
from memoryhub.facts.statements import Statement
from memoryhub.imports import exported_people
from memoryhub.imports import exported_shapes as shapes
from memoryhub.imports.batches import EXPIRED, Batch
from memoryhub.imports.exported_ids import Ids
from memoryhub.imports.formats.records import BadRecord, Restored
from memoryhub.inputs import clean, parse
from memoryhub.projects import lifespans
from memoryhub.shapes import role_of

_SHAPES: dict[str, tuple[str, type[shapes.Memory]]] = {
    "messages": (Kind.MESSAGE, shapes.Message),
    "facts": (Kind.FACT, shapes.Fact),
    "episodes": (Kind.EPISODE, shapes.Episode),
}
_NOT_COLUMNS = {"known", "topics", "redacted", "veils", "events", "session_id", "task_id", "version_of"}


class Restorer:
    """Takes the records of one batch. Messages wait for `flush`, to be stored together."""

    def __init__(self, batch: Batch) -> None:
        self._batch, self._subject = batch, batch.subject
        self._ids = Ids(batch.subject)
        self._messages: dict[str, list[tuple[shapes.Message, Record]]] = defaultdict(list)

    def take(self, record: Restored) -> None:
        if record.section == "person":
            exported_people.restore_standing(self._batch, parse(shapes.Standing, record.fields))
        elif record.section == "sessions":
            exported_people.restore_session(self._batch, self._ids, parse(shapes.Session, record.fields))
        else:
            self._take_memory(record)

    def flush(self) -> None:
        for session_id, waiting in self._messages.items():
            self._store_messages(session_id, waiting)
        self._messages.clear()

    def _take_memory(self, exported: Restored) -> None:
        kind, shape = _SHAPES[exported.section]
        given = parse(shape, exported.fields)
        given.kept.expires_at = expires_at = self._expiry(kind, given.kept)
        if given.kept.state == State.EXPIRED or (expires_at and expires_at <= timezone.now()):
            raise BadRecord(EXPIRED)
        fields = {
            name: value for name, value in exported.fields.items() if name not in shapes.Memory.model_fields
        }
        if kind != Kind.MESSAGE:
            self.flush()
        record = self._drafted(kind, given, clean(fields, -1))
        if self._batch.is_repeat(record.row.id.bytes) or self._is_stored(given, record):
            self._batch.counts["duplicates"] += 1
            return
        self._batch.counts[exported.section] += 1
        if self._batch.options.dry_run:
            return
        if isinstance(given, shapes.Message):
            self._messages[given.session_id].append((given, record))
        elif isinstance(given, shapes.Fact):
            self._store_fact(given, record)
        elif isinstance(given, shapes.Episode):
            self._store_episode(given, record)

    def _expiry(self, kind: str, kept: shapes.Kept) -> datetime | None:
        columns = kept.model_dump(include={"created_at", "ttl", "expires_at", "pinned", "transient"})
        return lifespans.on_restore(self._subject.policy, Memory(kind=kind, **columns))

    def _drafted(self, kind: str, given: shapes.Memory, fields: dict[str, Any]) -> Record:
        subject, kept, ids = self._subject, given.kept, self._ids
        ids.look_up({given.id, *(source.message_id for source in given.sources)})
        row = Memory(
            id=ids.memory(given.id), project_id=subject.actor.project_id, person_id=subject.id, kind=kind
        )
        for name, value in kept.model_dump(exclude=_NOT_COLUMNS).items():
            setattr(row, name, value)
        row.occurred_at, row.role = given.occurred_at, role_of(fields) if kind == Kind.MESSAGE else ""
        if (row.lowered_to is not None or row.corrected) and not exported_people.speaks_for_the_person(
            subject
        ):
            row.lowered_to, row.corrected = None, False
            self._batch.remark(
                "Lowered levels and the person's own corrections need the scope 'portal' to count as such."
            )
        masks = {str(ids.memory(fact_id)): mask.model_dump() for fact_id, mask in kept.veils.items()}
        fields = ids.repointed(fields) if kind == Kind.EPISODE else fields
        record = Record(row, Body(fields, [], kept.known, kept.topics, kept.redacted, masks))
        records.grade(subject, record)
        self._identify(record)
        return record

    def _identify(self, record: Record) -> None:
        row, fields = record.row, record.fields
        if external_id := fields.get("external_id"):
            row.external_digest = self._subject.key.digest("external", external_id)
        if row.kind == Kind.FACT:
            fact = record.as_fact
            row.value_digest = slots.value_digest(self._subject, fact.value)
            row.slot_digest = slots.slot_digest(self._subject, fact.claim, multi=fact.multi)

    def _is_stored(self, given: shapes.Memory, record: Record) -> bool:
        """By its id; or, if it has been through another person or project, by when it was made."""
        row = record.row
        same = Q(id=row.id) | Q(
            kind=row.kind, occurred_at=row.occurred_at, created_at=row.created_at, valid_from=row.valid_from
        ) & (Q(position=row.position) if row.kind == Kind.MESSAGE else Q())
        if row.external_digest and (session := session_rows.get(self._subject, record.fields["session_id"])):
            same |= Q(session=session, external_digest=row.external_digest)
        stored = next(iter(self._subject.memories.filter(same).values_list("id", flat=True)[:1]), None)
        if stored not in (None, row.id) and not self._batch.options.dry_run:
            self._ids.stands_for(given.id, stored)
        return stored is not None

    def _store_messages(self, session_id: str, waiting: list[tuple[shapes.Message, Record]]) -> None:
        session = sessions.find_or_create(self._subject, session_id)
        tasks = set(Task.objects.filter(session=session).values_list("id", flat=True))
        taken = set()
        for given, record in waiting:
            row, task_id = record.row, given.kept.task_id and self._ids.task(given.kept.task_id)
            row.session, row.task_id = session, task_id if task_id in tasks else None
            row.position = session.length = max(row.position, session.length + 1)
            row.external_digest = None if row.external_digest in taken else row.external_digest
            taken.add(row.external_digest)
        new = [record for _, record in waiting]
        messages.pair_with_calls(self._subject, session, new)
        self._save(new)
        Session.objects.filter(id=session.id).update(length=session.length, last_call=session.last_call)
        size = sum(record.row.size for record in new)
        Task.objects.filter(session=session, ended_at=None).update(size=F("size") + size)

    def _store_fact(self, given: shapes.Fact, record: Record) -> None:
        row, ids = record.row, self._ids
        row.version_of = given.kept.version_of and ids.memory(given.kept.version_of)
        reinforced_at = row.reinforced_at
        for at, arrival, kind, source, since in given.kept.events:
            slots.add_event(
                row, Event(at, arrival, kind, b"", None, str(ids.memory(source)) if source else None, since)
            )
        row.occurred_at, row.reinforced_at = given.occurred_at, reinforced_at
        if row.state == State.ACTIVE and self._is_contested(row):
            record = self._merged(given, record)
        else:
            self._save([record])
        self._link(given, record)
        slots.mark_outdated(self._subject, [record.row])
        mention_masks.spread(self._subject, record)

    def _is_contested(self, row: Memory) -> bool:
        """Whether the person already has a fact in this slot for some of the same time."""
        rivals = Slot(self._subject, bytes(row.slot_digest or b"")).having(State.ACTIVE)
        return any(_overlap(row, rival) for rival in rivals)

    def _merged(self, given: shapes.Fact, record: Record) -> Record:
        """The conflict table decides between it and what is here, as for any other write."""
        row, fact = record.row, record.as_fact
        said = Statement(
            **fact.claim._asdict(),
            **{
                name: getattr(row, name)
                for name in ("origin", "confidence", "implicit", "decay", "ttl", "pinned")
            },
            multi=fact.multi,
            sensitivity=row.floor if row.floor > 1 else row.declared,
            mention=row.chosen_mention or None,
            extra=fact.details()
            | {"session_id": fact.session_id, "value_is_json": fact.value_is_json or None},
        )
        for event in slots.events_of(row):
            written = statements.state(self._subject, replace(said, occurred_at=event.at, since=event.since))
            record = written.record if written else record
        if row.valid_to:
            slot = Slot(self._subject, bytes(record.row.slot_digest or b""))
            retractions.end(self._subject, slot, slots.value_of(row), row.valid_to)
        self._ids.stands_for(given.id, record.row.id)
        self._batch.to_embed = True
        return records.load(self._subject, self._subject.memories.filter(id=record.row.id))[0]

    def _store_episode(self, given: shapes.Episode, record: Record) -> None:
        row, task_id = record.row, given.kept.task_id and self._ids.task(given.kept.task_id)
        row.session = session_rows.get(self._subject, given.session_id)
        task = Task.objects.filter(id=task_id, session=row.session) if task_id else Task.objects.none()
        row.task_id = task_id if task.update(episode_id=row.id) else None
        self._save([record])
        self._link(given, record)

    def _link(self, given: shapes.Memory, record: Record) -> None:
        quotes = {self._ids.memory(source.message_id): source.quote or "" for source in given.sources}
        found = records.load(self._subject, self._subject.memories.filter(id__in=quotes, kind=Kind.MESSAGE))
        stored = {source.row.id: source for source in found}
        storing.link(self._subject, record.row, [(stored[id], quotes[id]) for id in quotes if id in stored])

    def _save(self, new: list[Record]) -> None:
        """A memory that is restored again after being forgotten must outrank its tombstone on devices."""
        tombstones = Tombstone.objects.filter(id__in=[record.row.id for record in new])
        versions = dict(tombstones.values_list("id", "version"))
        for record in new:
            record.row.version = max(record.row.version, versions.get(record.row.id, 0) + 1)
        if versions:
            tombstones.delete()
        storing.save(self._subject, new, edited=False)
        audit.record(
            self._subject, "write", [record.row for record in new], kind=new[0].row.kind, cause="import"
        )
        self._batch.to_embed = True


def _overlap(one: Memory, other: Memory) -> bool:
    ends = [row.valid_to for row in (one, other) if row.valid_to]
    return not ends or max(row.valid_from for row in (one, other) if row.valid_from) < min(ends)
