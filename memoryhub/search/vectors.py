"""Gives index entries their vectors, and makes them again when the embedder changes."""

import logging
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import timedelta
from typing import Any
from uuid import UUID

import numpy as np
import orjson
from django.db.models import Q, QuerySet
from django.utils import timezone

from memoryhub.core import disclosure, indexing, jobs, noise, people, records, storing
from memoryhub.core.access import Verdict
from memoryhub.core.models import IndexEntry, Job, Kind, Memory
from memoryhub.core.models.sql import Columns, fetch_often
from memoryhub.core.people import Subject
from memoryhub.core.records import Record
from memoryhub.core.traits import FORMAT
from memoryhub.inference import embedding, parallel, reader
from memoryhub.inference.embedding import Embedder, EmbedderUnavailable
from memoryhub.search.chunking import chunks, spoken_by
from memoryhub.search.ranking.corpus import VECTOR

_BATCH = 64
_TURN_SECONDS = 2  # then other people's jobs get the worker
_PEOPLE_A_SWEEP = 200
_REINDEXED_AT_ONCE = 200  # under one lock of their person
_REINDEXING_SECONDS = 5
_REST_AFTER_FAILURE = timedelta(minutes=5)
_log = logging.getLogger(__name__)

_STORE = """
    INSERT INTO memoryhub_indexentry
        (person_id, memory_id, chunk, format, traits, embedder, vector, sealed_vector)
    SELECT %(person)s, memory, chunk, %(format)s, '', %(embedder)s, vector::halfvec, sealed
    FROM unnest(%(memories)s::uuid[], %(chunks)s::int[], %(open)s::text[], %(sealed)s::bytea[])
        AS made(memory, chunk, vector, sealed)
    ON CONFLICT (memory_id, chunk) DO UPDATE
    SET embedder = excluded.embedder, vector = excluded.vector, sealed_vector = excluded.sealed_vector
"""
_ANNOUNCE = "UPDATE memoryhub_memory SET index_revision = %s WHERE id = ANY(%s)"
_ENTRY, _MEMORY = Columns(IndexEntry), Columns(Memory)
_ENTRIES = f"""
    SELECT {_ENTRY.sql}, {_MEMORY.sql}
    FROM memoryhub_indexentry JOIN memoryhub_memory ON memoryhub_memory.id = memory_id
    WHERE memoryhub_indexentry.person_id = %(person)s AND chunk = 0 AND ({{}}) LIMIT {_BATCH}
"""
_AWAITING = f"embedder = '{indexing.AWAITING}'"
_OF_ANOTHER = "embedder < %(embedder)s OR embedder > %(embedder)s"
_MESSAGES = f"{_AWAITING} AND memory_id = ANY(%(ids)s::uuid[])"
_WRITTEN = f"{_AWAITING} AND (memory_id = ANY(%(ids)s::uuid[]) OR kind IN ('fact', 'episode'))"


@dataclass(frozen=True)
class _Made:
    memory_id: UUID
    author_id: UUID | None
    digest: bytes  # of the entry, as it was before the text was read
    sealed: bool
    replaces: bool  # another embedder's vectors, which may be more than these
    vectors: np.ndarray


def embed(job: Job) -> None:
    """The `embed` job: every entry of the person that lacks a vector from the present embedder."""
    deadline, embedder = time.monotonic() + _TURN_SECONDS, embedding.current()
    if embedder is None:
        return
    try:
        for which in (_AWAITING, _OF_ANOTHER):
            while _embed_batch(job.person_id, which, embedder=embedder.id):
                if time.monotonic() > deadline:
                    Job.objects.filter(id=job.id).update(priority=jobs.BULK)
                    raise jobs.Defer
    except EmbedderUnavailable as error:
        raise jobs.Retry(str(error)) from None


def embed_written(job: Job) -> None:
    """A step for other jobs: the memories in `payload["ids"]`, and any new fact or episode.

    If the embedder fails, an `embed` job takes over and reports it, so that the job's other steps still run.
    """
    try:
        while _embed_batch(job.person_id, _WRITTEN, ids=job.payload.get("ids", [])):
            pass
    except EmbedderUnavailable:
        _queue([job.person_id])


@contextmanager
def made_meanwhile(job: Job) -> Iterator[None]:
    """Embed a long job's messages on other cores while the block runs. `embed_written` must follow.

    The block may mask some of the words, so they are not sent to a remote embedder before it has run.
    """
    embedder, ids = embedding.current(), job.payload.get("ids", [])
    is_worth_it = embedder and not embedder.remote and len(ids) >= parallel.MANY
    entries = _entries(job.person_id, _MESSAGES, ids=ids) if is_worth_it else []
    subject = people.get_for_job(job.person_id) if entries else None
    if not (embedder and subject):
        yield
        return
    pieces = _pieces_of_each(subject, embedder, entries)
    texts = [text for each in pieces for text in each]
    with parallel.meanwhile(lambda text: embedder.embed([text]), texts) as rows:
        yield
        with suppress(EmbedderUnavailable):  # `embed_written` meets it again, and has it reported
            _keep(subject, embedder, entries, pieces, np.concatenate(list(rows)))


def sweep() -> dict[str, int]:
    """Make again the entries of an older format, which also seals them. Then queue the work that no job
    holds: a backlog from a time without a model, or another model's vectors."""
    old = IndexEntry.objects.filter(Q(format__lt=FORMAT) | Q(format__gt=FORMAT), chunk=0)
    deadline, reindexed = time.monotonic() + _REINDEXING_SECONDS, {"reindexed": 0}
    while time.monotonic() < deadline:
        batch = people.for_each(old, _index_again, counted_as="reindexed", limit=_REINDEXED_AT_ONCE)
        reindexed = batch | {"reindexed": reindexed["reindexed"] + batch["reindexed"]}
        if batch["reindexed"] < _REINDEXED_AT_ONCE:
            break
    embedder = embedding.current()
    behind = IndexEntry.objects.none()
    if embedder:
        behind = IndexEntry.objects.filter(_of_another(embedder), chunk=0).exclude(person_id__in=_in_hand())
    queued = _queue(behind.values_list("person_id", flat=True).distinct()[:_PEOPLE_A_SWEEP])
    return {"people": queued, **reindexed}


def fetch_model() -> dict[str, int]:
    """Try again for a model that could not be had at start-up."""
    if embedding.is_wanted() and embedding.current() is None:
        try:
            embedding.prepare()
        except EmbedderUnavailable as error:
            _log.warning("Recall uses keywords alone. %s", error)
    try:
        reader.prepare()
    except EmbedderUnavailable as error:
        _log.warning("Facts are learnt by patterns alone. %s", error)
    return {"ready": int(embedding.current() is not None)}


def _of_another(embedder: Embedder) -> Q:
    """Two ranges, where "not equal" could not use the index."""
    return Q(embedder__lt=embedder.id) | Q(embedder__gt=embedder.id)


def _in_hand() -> QuerySet:
    failed = Q(kind="embed", status=Job.Status.FAILED, finished_at__gt=timezone.now() - _REST_AFTER_FAILURE)
    due = Q(finished_at=None) & (
        Q(kind="embed") | Q(kind="extract", attempts=0) | Q(status=Job.Status.RUNNING)
    )
    return Job.objects.filter(failed | due, awaits_llm=False, person__isnull=False).values("person_id")


def _queue(person_ids: Sequence[UUID | None] | QuerySet) -> int:
    for person_id in person_ids:
        with people.lock_for_job(person_id) as subject:
            waiting = Job.objects.filter(person=person_id, kind="embed", finished_at=None)
            if subject and not waiting.exists():
                jobs.enqueue(subject, "embed", priority=jobs.BULK)
    return len(person_ids)


def _index_again(subject: Subject, entries: list[IndexEntry]) -> None:
    ids = [entry.memory_id for entry in entries]
    indexing.index(subject, records.load(subject, subject.memories.filter(id__in=ids)))
    _announce(subject, ids)


def _embed_batch(person_id: UUID | None, which: str, **values: Any) -> bool:
    """Says whether more may be waiting."""
    embedder = embedding.current()
    entries = _entries(person_id, which, **values) if embedder else []
    subject = people.get_for_job(person_id) if entries else None
    if not (embedder and subject):
        return False
    pieces = _pieces_of_each(subject, embedder, entries)
    _keep(subject, embedder, entries, pieces, embedder.embed([text for each in pieces for text in each]))
    return len(entries) == _BATCH


def _entries(person_id: UUID | None, which: str, **values: Any) -> list[IndexEntry]:
    """One batch of those that meet the SQL condition `which`, each with its memory."""
    entries = []
    for columns in fetch_often(_ENTRIES.format(which), {"person": person_id, **values}):
        entry = _ENTRY.build(columns[: _ENTRY.count])
        entry.memory = _MEMORY.build(columns[_ENTRY.count :])
        entries.append(entry)
    return entries


def _pieces_of_each(subject: Subject, embedder: Embedder, entries: list[IndexEntry]) -> list[list[str]]:
    loaded = records.load(subject, [entry.memory for entry in entries])
    return [_pieces(subject, embedder, record) for record in loaded]


def _keep(
    subject: Subject, embedder: Embedder, entries: list[IndexEntry], pieces: list[list[str]], rows: np.ndarray
) -> None:
    """`rows` has a vector for each piece. Open pages are told only when a document may be ready."""
    silently = all(entry.memory.kind != Kind.DOCUMENT for entry in entries)
    made = _make(subject, entries, pieces, rows)
    with people.lock_for_job(subject.id, silently=silently) as locked:
        if locked:
            _store(locked, embedder, made)


def _make(
    subject: Subject, entries: list[IndexEntry], pieces: list[list[str]], rows: np.ndarray
) -> list[_Made]:
    vectors = subject.key.rotate(rows)
    if deviation := subject.policy.vector_noise:
        vectors = noise.noised(vectors, deviation)
    groups = np.split(vectors.astype(VECTOR), np.cumsum([len(texts) for texts in pieces])[:-1])
    return [
        _Made(
            entry.memory_id,
            entry.memory.author_id,
            bytes(entry.text_digest or b""),
            entry.terms is None,
            entry.embedder != indexing.AWAITING,
            group,
        )
        for entry, group in zip(entries, groups, strict=True)
    ]


def _pieces(subject: Subject, embedder: Embedder, record: Record) -> list[str]:
    if embedder.remote and disclosure.outside_reader(subject).verdict(record.row) is not Verdict.SHOWN:
        return []
    source = indexing.indexable(subject, record)
    return [spoken_by(source.speaker, piece) for piece in chunks(source.text, embedder.count_tokens)]


def _store(subject: Subject, embedder: Embedder, made: list[_Made]) -> None:
    """A memory that was edited or deleted meanwhile keeps nothing of its old text."""
    now = indexing.digests([each.memory_id for each in made])
    made = [each for each in made if now.get(each.memory_id) == each.digest]
    if not made:
        return
    ids = [each.memory_id for each in made]
    if replaced := [each.memory_id for each in made if each.replaces]:
        IndexEntry.objects.filter(memory_id__in=replaced, chunk__gt=0).delete()
    rows = [row for each in made for row in _columns(subject, each)]
    memories, numbers, unsealed, sealed = map(list, zip(*rows, strict=True))
    columns = {"memories": memories, "chunks": numbers, "open": unsealed, "sealed": sealed}
    fetch_often(_STORE, {"person": subject.id, "format": FORMAT, "embedder": embedder.id, **columns})
    _announce(subject, ids)


def _columns(subject: Subject, made: _Made) -> list[tuple[UUID, int, str | None, bytes | None]]:
    """Sealed vectors share one envelope; open ones have a row each."""
    if made.sealed or not len(made.vectors):
        envelope = subject.key.seal(made.vectors.tobytes(), "index.vectors", made.memory_id, made.author_id)
        return [(made.memory_id, 0, None, envelope)]
    vectors = made.vectors.astype("f4", order="C")
    texts = [orjson.dumps(vector, option=orjson.OPT_SERIALIZE_NUMPY).decode() for vector in vectors]
    return [(made.memory_id, chunk, text, None) for chunk, text in enumerate(texts)]


def _announce(subject: Subject, ids: list[UUID]) -> None:
    """Make index caches reload these rows. `revision` is left alone, so devices see no change.

    Each row takes a revision, since `packing` counts them to tell how far a block is behind.
    """
    fetch_often(_ANNOUNCE, [storing.next_revisions(subject, len(ids))[-1], ids])
