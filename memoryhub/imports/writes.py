"""Stores one batch of an import through the usual write paths, or in a dry run only judges it."""

import math
from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from typing import Any

from django.utils import timezone

from memoryhub.conversation import messages, reading_ahead, sessions
from memoryhub.conversation.messages import Turn
from memoryhub.core import disclosure, jobs, records, session_rows
from memoryhub.core.models import Kind, Memory, Session, Task
from memoryhub.core.people import Subject
from memoryhub.errors import Invalid, Rejected
from memoryhub.facts import facts, statements
from memoryhub.imports.exported_memories import ExportImporter
from memoryhub.imports.formats.records import (
    BadRecord,
    ExportedRecord,
    FactRecord,
    Fingerprint,
    MessageRecord,
    Record,
    Skipped,
)
from memoryhub.imports.stored_imports import EXPIRED, Batch, leave_mark
from memoryhub.inputs import Identifier, Input, clean, parse


class _Place(Input):
    session_id: Identifier
    agent_id: Identifier | None = None


_Waiting = dict[tuple[str, str | None], list[Turn]]  # by session and agent


def store(batch: Batch, some: Sequence[Record], *, first: int) -> None:
    batch.subject.queued.add("embed")  # It is queued below, behind live work.
    waiting: _Waiting = defaultdict(list)
    exported = ExportImporter(batch)
    for number, record in enumerate(some, first):
        try:
            _take(batch, record, waiting, exported)
        except (BadRecord, Invalid, Rejected) as fault:
            batch.counts["skipped"] += 1
            batch.skips[number] = clean([record.place, str(fault)])
    exported.flush()
    for (session_id, agent_id), turns in waiting.items():
        _store_turns(batch, session_id, agent_id, turns)
    if batch.to_embed:
        jobs.enqueue(batch.subject, "embed", priority=jobs.BULK)


def _take(batch: Batch, record: Record, waiting: _Waiting, exported: ExportImporter) -> None:
    if isinstance(record, Skipped):
        raise BadRecord(record.reason)
    if isinstance(record, ExportedRecord):
        exported.take(record)
    elif isinstance(record, FactRecord):
        _take_fact(batch, record)
    else:
        _take_message(batch, record, waiting)


def _take_message(batch: Batch, record: MessageRecord, waiting: _Waiting) -> None:
    subject = batch.subject
    place = parse(_Place, {"session_id": _keyed(subject, record.session_id), "agent_id": record.agent_id})
    turn = parse(Turn, record.fields | {"external_id": _keyed(subject, record.fields["external_id"])})
    batch.refuse_if_too_old(turn.occurred_at, pinned=turn.pinned)
    _check_policy(subject, Kind.MESSAGE, turn.fields)
    waiting[place.session_id, place.agent_id].append(turn)


def _keyed(subject: Subject, identifier: str) -> str:
    """Ids are shown beside masked text, so a plain hash of that text would give the masked part away."""
    if isinstance(identifier, Fingerprint):
        return "import-" + subject.key.digest("import.id", identifier).hex()[:24]
    return identifier


def _store_turns(batch: Batch, session_id: str, agent_id: str | None, turns: list[Turn]) -> None:
    new = _unknown_turns(batch, session_id, turns)
    batch.counts["duplicates"] += len(turns) - len(new)
    batch.counts["messages"] += len(new)
    if new and not batch.options.dry_run:
        rows = _append(batch.subject, session_id, agent_id, new)
        kind, ids = "extract" if batch.options.learn else "embed", [str(row.id) for row in rows]
        jobs.enqueue(batch.subject, kind, priority=jobs.BULK, ids=ids, past=True)


def _unknown_turns(batch: Batch, session_id: str, turns: list[Turn]) -> list[Turn]:
    subject = batch.subject
    by_digest: dict[bytes, Turn] = {}
    for turn in turns:
        by_digest.setdefault(subject.key.digest("external", turn.external_id or ""), turn)
    if session := session_rows.get(subject, session_id):
        stored = subject.memories.unexpired().filter(session=session, external_digest__in=list(by_digest))
        for digest in stored.values_list("external_digest", flat=True):
            del by_digest[bytes(digest or b"")]
    place = subject.key.digest("session", session_id)[:8]
    return [turn for digest, turn in by_digest.items() if not batch.is_repeat(place + digest[:8])]


def _append(subject: Subject, session_id: str, agent_id: str | None, turns: list[Turn]) -> list[Memory]:
    """The turns form a task that has already ended, so they never count as a live conversation."""
    now = timezone.now()
    times = [min(turn.occurred_at or now, now) for turn in turns]
    session = sessions.find_or_create(subject, session_id)
    ended = {"started_at": min(times), "active_at": max(times), "ended_at": max(times)}
    task = Task.objects.create(person_id=subject.id, session=session, start=session.length, **ended)
    created_at = min(session.created_at, *times)
    active_at, closed_at = max(session.active_at, *times), session.closed_at
    if session.length == 0:
        active_at, closed_at = max(times), now
    with reading_ahead.read(subject.policy, [turn.fields for turn in turns]):
        added = messages.append(subject, session, task, turns, agent_id=agent_id)
    Session.objects.filter(id=session.id).update(
        created_at=created_at, active_at=active_at, closed_at=closed_at
    )
    return added.rows


def _take_fact(batch: Batch, record: FactRecord) -> None:
    subject = batch.subject
    fact = parse(facts.NewFact, _with_lifespan(record.fields))
    mark = subject.key.digest("import.fact", record.identity)
    if _is_imported(subject, mark) or batch.is_repeat(mark[:16]):
        batch.counts["duplicates"] += 1
        return
    batch.refuse_if_too_old(fact.occurred_at, pinned=fact.pinned)
    if batch.options.dry_run:
        _check_policy(subject, Kind.FACT, fact.model_dump(include={"key", "value", "context", "metadata"}))
    elif written := statements.state(subject, fact.statement()):
        leave_mark(mark, written.record.row.id)
        batch.to_embed = True
    batch.counts["facts"] += 1


def _check_policy(subject: Subject, kind: str, fields: dict[str, Any]) -> None:
    """Raises Rejected for this record alone, before it can take its whole conversation down."""
    if any(rule.action == "reject" for rule in subject.policy.categories.values()):
        records.draft(subject, kind, fields)


def _is_imported(subject: Subject, mark: bytes) -> bool:
    """False for a fact that this key may not read, or the duplicate count would confirm a guessed value."""
    row = subject.memories.unexpired().filter(importmark=mark).first()
    if row is None or subject.actor.kind != "key" or row.written_by == subject.actor.key_id:
        return row is not None
    return disclosure.reader_for(subject).sees_all_of(row)


def _with_lifespan(fields: dict[str, Any]) -> dict[str, Any]:
    expires_at: datetime | None = fields.get("expires_at")
    if expires_at is None:
        return fields
    if (seconds := math.ceil((expires_at - timezone.now()).total_seconds())) < 1:
        raise BadRecord(EXPIRED)
    return {name: value for name, value in fields.items() if name != "expires_at"} | {"ttl": seconds}
