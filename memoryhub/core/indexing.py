"""Keeps the keyword index in step with memories. `search.vectors` adds their vectors afterwards.

Every entry is sealed, unless the policy turns `seal_index` off: then what a default key may see is open.
That part of a space's index is always open, so that a large one can be searched in the database.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import timedelta, timezone
from typing import Any
from uuid import UUID

import numpy as np

from memoryhub.core import catalogue
from memoryhub.core.access import Reader, Verdict
from memoryhub.core.bodies import MENTION_MASK, FactBody, Mark, text_of
from memoryhub.core.leaves import leaves
from memoryhub.core.models import IndexBlock, IndexEntry, Kind, Memory
from memoryhub.core.models.sql import fetch, fetch_often, insert
from memoryhub.core.people import Subject
from memoryhub.core.prompt import strip_recalled
from memoryhub.core.records import Record
from memoryhub.core.traits import FORMAT, hashed, traits
from memoryhub.crypto.envelope import EnvelopeError
from memoryhub.inference import essentials
from memoryhub.language.gate import worth_a_vector
from memoryhub.language.terms import terms
from memoryhub.sensitivity import is_credential
from memoryhub.sensitivity.masking import canonical

AWAITING = ""
_DEFAULT_KEY = Reader("agent", 1)
_DIGESTS = "SELECT memory_id, text_digest FROM memoryhub_indexentry WHERE memory_id = ANY(%s) AND chunk = 0"
_OPEN_VECTORS = """
    SELECT memory_id, min(embedder), string_agg(substr(halfvec_send(vector), 5), ''::bytea ORDER BY chunk)
    FROM memoryhub_indexentry WHERE memory_id = ANY(%s) AND vector IS NOT NULL GROUP BY memory_id
"""
_TERMS = """
    SELECT memory_id, terms, sealed_terms, sealed_span_terms FROM memoryhub_indexentry
    WHERE memory_id = ANY(%s) AND chunk = 0
"""
_BLOCK_IDS = "SELECT memory_ids FROM memoryhub_indexblock WHERE person_id = %s"
_REWRITTEN = ["format", "traits", "terms", "term_set", "sealed_terms", "sealed_span_terms", "span_kinds"]


@dataclass(frozen=True)
class Indexable:
    """A memory as the index takes it, with every span masked."""

    text: str
    speaker: str | None
    keywords: str  # further words by which it is found
    sealed: bool
    wants_vector: bool


def index(subject: Subject, records: Sequence[Record], *, all_new: bool = False) -> bool:
    """Index records that have just been saved, in their transaction. Says whether any awaits a vector."""
    sources = [indexable(subject, record) for record in records]
    entries = [_entry(subject, record, source) for record, source in zip(records, sources, strict=True)]
    earlier = {} if all_new else digests([record.row.id for record in records])
    same = [entry for entry in entries if earlier.get(entry.memory_id) == entry.text_digest]
    fresh = [entry for entry in entries if earlier.get(entry.memory_id) != entry.text_digest]
    newly_sealed = [
        (entry, record.row)
        for entry, record, source in zip(entries, records, sources, strict=True)
        if source.sealed
        and entry.memory_id in earlier
        and earlier[entry.memory_id] == _digest(subject, record.row, replace(source, sealed=False))
    ]
    _seal_stored_vectors(subject, newly_sealed)
    if reworded := [entry.memory_id for entry in fresh if entry.memory_id in earlier]:
        IndexEntry.objects.filter(memory_id__in=reworded).delete()
    drop_block(subject, [*reworded, *_with_other_terms(subject, same)])
    insert(fresh)
    IndexEntry.objects.bulk_create(
        same,
        batch_size=500,
        update_conflicts=True,
        unique_fields=["memory", "chunk"],
        update_fields=_REWRITTEN,
    )
    return any(entry.embedder == AWAITING for entry in fresh)


def drop_block(subject: Subject, ids: Sequence[UUID]) -> None:
    """Delete the person's block if it holds one of these memories, whose terms or vectors are to go."""
    if not ids:
        return
    for (held,) in fetch(_BLOCK_IDS, [subject.id]):
        if np.isin(np.frombuffer(held, "S16"), np.array([each.bytes for each in ids], "S16")).any():
            IndexBlock.objects.filter(person_id=subject.id).delete()


def _with_other_terms(subject: Subject, entries: Sequence[IndexEntry]) -> list[UUID]:
    """The masked text can stay the same while terms go, as when a masked value is redacted."""
    new = {each.memory_id: (each.terms, each.sealed_terms, each.sealed_span_terms) for each in entries}
    stored = fetch(_TERMS, [list(new)]) if new else []
    return [
        memory_id
        for memory_id, *old in stored
        if _opened_terms(subject, memory_id, *old) != _opened_terms(subject, memory_id, *new[memory_id])
    ]


def _opened_terms(
    subject: Subject, memory_id: UUID, words: Any, sealed_words: Any, sealed_spans: Any
) -> tuple[bytes, bytes] | None:
    """None for a damaged entry, which indexing again will mend."""
    try:
        if sealed_words:
            words = subject.key.unseal(sealed_words, "index.terms", memory_id)
        spans = subject.key.unseal(sealed_spans, "index.spans", memory_id) if sealed_spans else b""
    except EnvelopeError:
        return None
    return words, spans


def indexable(subject: Subject, record: Record) -> Indexable:
    row, fields = record.row, record.body.masked(lambda mark: True)
    text = text_of(row.kind, fields, subject.policy.key_specs)
    if row.is_note and fields["about"] == catalogue.SELF:
        text = fields["clause"]  # "The user said" would make all notes look alike.
    seals_all = subject.policy.seal_index and not subject.is_space
    keywords = _key_words(subject, FactBody.of(fields).key) if row.kind == Kind.FACT else ""
    if row.kind == Kind.DOCUMENT:  # The title is not embedded, so a new one calls for no new vectors.
        text, keywords = "\n".join([*fields["headings"], text]), fields["title"]
    return Indexable(
        text=text,
        speaker=fields.get("name") if row.role in ("user", "assistant") else None,
        keywords=keywords,
        sealed=seals_all or _DEFAULT_KEY.verdict(row) is not Verdict.SHOWN,
        wants_vector=not row.transient and worth_a_vector(text, _lifespan(subject, row)),
    )


def _digest(subject: Subject, row: Memory, source: Indexable) -> bytes:
    """Changes whenever the stored vectors would."""
    inputs = (row.id, source.text, source.speaker, source.sealed, source.wants_vector)
    noise = [f"{subject.policy.vector_noise:.9g}"] if subject.policy.vector_noise else []
    return subject.key.digest("indexed", *map(str, inputs), *noise)[:12]


def digests(ids: Sequence[UUID]) -> dict[UUID, bytes]:
    return {memory: bytes(digest or b"") for memory, digest in fetch_often(_DIGESTS, [list(ids)])}


def _seal_stored_vectors(subject: Subject, entries: Sequence[tuple[IndexEntry, Memory]]) -> None:
    """Encrypt the vectors that newly sealed entries already have, so that they need no new embedding."""
    by_memory = {row.id: (entry, row) for entry, row in entries}
    stored = fetch(_OPEN_VECTORS, [list(by_memory)]) if entries else []
    for memory_id, embedder, vectors in stored:
        entry, row = by_memory[memory_id]
        entry.embedder = embedder
        entry.sealed_vector = subject.key.seal(bytes(vectors), "index.vectors", memory_id, row.author_id)


def _is_essential(record: Record, source: Indexable) -> bool:
    if record.row.kind == Kind.FACT:
        return record.as_fact.key in essentials.FACT_KEYS
    return record.row.role == "user" and essentials.find(strip_recalled(source.text)) is not None


def _entry(subject: Subject, record: Record, source: Indexable) -> IndexEntry:
    row, key = record.row, subject.key
    zone = timezone(timedelta(minutes=record.fields.get("utc_offset", 0)))
    packed = traits(
        source.text,
        speaker=source.speaker,
        said_at=row.occurred_at.astimezone(zone),
        hasher=key.term,
        essential=_is_essential(record, source),
    )
    words = _packed(subject, terms(f"{source.text}\n{source.keywords}"))
    marks = [m for m in record.body.marks if m.category != MENTION_MASK and not is_credential(m.category)]
    spans = _packed(subject, _span_terms(record, marks))
    return IndexEntry(
        person_id=subject.id,
        memory_id=row.id,
        format=FORMAT,
        text_digest=_digest(subject, row, source),
        traits=key.seal(packed, "index.traits", row.id),
        terms=None if source.sealed else words,
        term_set=term_set(words) if subject.is_space and not source.sealed else None,
        sealed_terms=key.seal(words, "index.terms", row.id, row.author_id) if source.sealed else None,
        sealed_span_terms=key.seal(spans, "index.spans", row.id, row.author_id) if spans else None,
        span_kinds=sorted({f"{mark.category}:{mark.level}" for mark in marks}) if spans else None,
        embedder=AWAITING if source.wants_vector else None,
    )


def term_set(packed: bytes) -> list[int]:
    """Signed, as PostgreSQL's integers are."""
    return np.unique(np.frombuffer(packed, "<i4")).tolist()


def _packed(subject: Subject, found: list[str]) -> bytes:
    """Sorted, so that the order of the words is not stored."""
    return np.sort(hashed(found, subject.key.term)).tobytes()


def _span_terms(record: Record, marks: list[Mark]) -> list[str]:
    """The terms of each masked value, as written and in its one normal spelling."""
    places = leaves(record.fields) if marks else []
    masks = [mark for mark in record.body.marks if mark.category == MENTION_MASK]
    found: set[str] = set()
    for mark in marks:
        leaf = places[mark.leaf]
        covered = any(m.leaf == mark.leaf and m.start < mark.end and mark.start < m.end for m in masks)
        if leaf.field != "metadata" and not covered:
            value = leaf.text[mark.start : mark.end]
            found.update(terms(f"{value}\n{canonical(value, mark.category)}"))
    return list(found)


def _key_words(subject: Subject, key: str) -> str:
    spec = catalogue.spec_for(key, subject.policy.key_specs)
    return " ".join([key, *spec.labels.values(), spec.asked])


def _lifespan(subject: Subject, row: Memory) -> float | None:
    if row.role == "tool" and not row.pinned and not (row.task and row.task.keeps_tool_results):
        return row.ttl or subject.policy.tool_ttl
    return (row.expires_at - row.created_at).total_seconds() if row.expires_at else None
