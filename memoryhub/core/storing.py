"""Every change to a memory row passes here, so that none misses the index, the caches or the change feed.

All of it runs inside `people.lock`.
"""

from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Any
from uuid import UUID

from django.db import connection
from django.dispatch import Signal
from django.utils import timezone

from memoryhub import shapes
from memoryhub.core import indexing, jobs, vault
from memoryhub.core.models import Kind, Link, Memory, State, StoredReply, Tombstone, sql
from memoryhub.core.people import Subject
from memoryhub.core.prompt import strip_recalled
from memoryhub.core.records import Record, Source
from memoryhub.language import tokens, topics
from memoryhub.shapes import opaque

STANDING = 3  # the salience of a system message; 1 and 2 are strengths of constraint
_READ = 8_000  # characters of a message that are searched for a constraint
_BATCH = 2_000

# Sent with the `subject` and the records `written`, before new words are sealed. A receiver may mask them.
writing = Signal()


def next_revisions(subject: Subject, count: int = 1) -> range:
    statement = "UPDATE memoryhub_person SET revision = revision + %s WHERE id = %s RETURNING revision"
    ((subject.person.revision,),) = sql.fetch_often(statement, [count, subject.id])
    return range(subject.person.revision - count + 1, subject.person.revision + 1)


def save(subject: Subject, records: Sequence[Record], *, edited: bool = True) -> None:
    """Seal, store and index. Without `edited` the version stays, as after a reclassification."""
    if not records:
        return
    if written := [each for each in records if _may_have_new_words(each.row, edited=edited)]:
        writing.send(None, subject=subject, written=written)
    now = timezone.now()
    for record, revision in zip(records, next_revisions(subject, len(records)), strict=True):
        row = record.row
        _derive_columns(record)
        row.sealed = subject.key.seal_json(record.body.to_json(), "memory.body", row.id, row.author_id)
        row.size, row.revision, row.index_revision = _size(record), revision, revision
        if row.level > 1 and (agent_id := record.fields.get("agent_id")):
            row.agent_digest = agent_digest(row.project_id, agent_id)
        if edited or not row.version:
            row.version, row.updated_at = row.version + 1, now
    changed = [record.row for record in records if not record.row._state.adding]
    new = [record.row for record in records if record.row._state.adding]
    for row in changed:
        row.save(force_update=True)
    sql.insert(new)
    searchable = [record for record in records if record.row.state != State.MARKER]
    if indexing.index(subject, searchable, all_new=not changed) and "embed" not in subject.queued:
        subject.queued.add("embed")
        jobs.enqueue(subject, "embed")


def _may_have_new_words(row: Memory, *, edited: bool) -> bool:
    """A fact is saved again whenever its slot settles, and its words are then the same."""
    return row.state != State.MARKER and (row._state.adding or (edited and row.kind != Kind.FACT))


def agent_digest(project_id: UUID, agent_id: str) -> bytes:
    """Kept on sensitive memories, under the project's key: the review queue filters by it across people."""
    return vault.project_key(project_id).digest("agent_id", agent_id)


def touch(subject: Subject, ids: Iterable[UUID], **columns: Any) -> None:
    """Change columns that neither the envelope nor the index depends on, or only announce a change."""
    ids = list(ids)
    if not ids:
        return
    if columns:
        subject.all_memories.filter(id__in=ids).update(**columns)
    with connection.cursor() as cursor:
        cursor.execute(
            "UPDATE memoryhub_memory AS memory SET revision = %(base)s + n, index_revision = %(base)s + n"
            " FROM unnest(%(ids)s::uuid[]) WITH ORDINALITY AS changed(id, n) WHERE memory.id = changed.id",
            {"base": next_revisions(subject, len(ids))[0] - 1, "ids": ids},
        )


def link(subject: Subject, derived: Memory, sources: Iterable[Source]) -> None:
    links = [
        Link(
            person_id=subject.id,
            derived=derived,
            source=source.row,
            sealed_quote=sealed_quote(subject, source.row, quote),
        )
        for source, quote in sources
    ]
    sql.insert(links, ignore_conflicts=True)


def sealed_quote(subject: Subject, source: Memory, quote: str) -> bytes | None:
    return subject.key.seal(quote.encode(), "link.quote", source.id, source.author_id) if quote else None


def delete(subject: Subject, rows: Sequence[Memory]) -> None:
    """Delete just these rows, with their index entries and links. `forgetting` knows what goes with them."""
    now = timezone.now()
    for start in range(0, len(rows), _BATCH):
        _delete_batch(subject, rows[start : start + _BATCH], now)


def drop_stored_replies(subject: Subject, ids: Sequence[UUID]) -> None:
    StoredReply.objects.filter(person_id=subject.id, memory_ids__overlap=list(ids)).update(sealed=None)


def _delete_batch(subject: Subject, rows: Sequence[Memory], now: datetime) -> None:
    tombstones = [
        Tombstone(
            id=row.id,
            person_id=subject.id,
            kind=row.kind,
            version=row.version + 1,
            revision=revision,
            deleted_at=now,
        )
        for row, revision in zip(rows, next_revisions(subject, len(rows)), strict=True)
    ]
    Tombstone.objects.bulk_create(tombstones, ignore_conflicts=True)
    ids = [row.id for row in rows]
    drop_stored_replies(subject, ids)
    indexing.drop_block(subject, ids)
    subject.all_memories.filter(id__in=ids).only("id").delete()


def _derive_columns(record: Record) -> None:
    """These let a window or an episode be chosen before anything is decrypted."""
    row = record.row
    if row.kind == Kind.EPISODE:
        record.fields["status"] = status = record.outline.status
        row.unfinished, row.thread = status == "open", row.thread or row.id
    elif row.kind == Kind.DOCUMENT:
        row.role = Kind.DOCUMENT  # so that the ranker takes it for nobody's own words
    elif row.kind == Kind.MESSAGE:
        row.tokens = shapes.message_tokens(record.fields, tokens.rough)
        row.salience = STANDING if row.role == "system" else _constraint(record)


def _size(record: Record) -> int:
    """The bytes of a sealed record that count against its session's quota. Opaque data does not."""
    return len(record.row.sealed) - opaque.size(record.fields)


def _constraint(record: Record) -> int:
    row = record.row
    past = Memory.task.is_cached(row) and row.task and row.task.ended_at  # as an import's turns are
    if row.role != "user" or past:
        return 0
    return topics.constraint_strength(strip_recalled(shapes.words(record.fields.get("content"))[:_READ]))
