"""Reads a person's index from the database, with the columns that say who may see each row and when."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any
from uuid import UUID
from zlib import crc32

import numpy as np

from memoryhub.core.models import Kind
from memoryhub.core.models.sql import fetch_binary
from memoryhub.core.people import Subject
from memoryhub.core.traits import FORMAT
from memoryhub.errors import KeyLost
from memoryhub.search.ranking.corpus import Document, Voice, among

ROW = np.dtype(
    [
        ("id", "S16"),
        ("task", "S16"),
        ("profile", "i4"),
        ("expires", "f8"),
        ("valid_from", "f8"),
        ("valid_to", "f8"),
        ("reinforced", "f8"),
    ]
)
_VOICES = {"user": Voice.USER, "assistant": Voice.ASSISTANT, "": Voice.DISTILLED}
_SOME_TIME = datetime.fromtimestamp(0, UTC)

# Read in binary and without models: a cold index is thousands of rows, and a reply is waiting for it.
# The first column is a `ROW`, big-endian, whose profile is the second.
_ENTRIES = """
    SELECT uuid_send(m.id) || uuid_send(coalesce(m.task_id, %(no_task)s)) || int4send(0)
            || float8send(coalesce(date_part('epoch', m.expires_at), 'Infinity'))
            || float8send(date_part('epoch', coalesce(m.valid_from, m.occurred_at)))
            || float8send(coalesce(date_part('epoch', m.valid_to), 'Infinity'))
            || float8send(date_part('epoch', coalesce(m.reinforced_at, m.occurred_at))),
        concat_ws('|', m.kind, m.state, m.floor, m.span_level, array_to_string(m.gates, ','),
            m.mention, m.origin, m.transient, m.not_live, m.held_until IS NOT NULL, m.implicit, m.is_note,
            m.decay, coalesce(m.opened_to::text, ''), coalesce(m.written_by::text, ''),
            coalesce(m.author_id::text, ''), coalesce(array_to_string(e.span_kinds, ','), '')),
        e.chunk, m.id::text,
        CASE WHEN e.embedder = %(embedder)s THEN substr(halfvec_send(e.vector), 5) END,  -- without its header
        CASE WHEN e.embedder = %(embedder)s THEN e.sealed_vector END,
        uuid_hash_extended(CASE WHEN m.kind = 'message' THEN coalesce(m.session_id, m.id) ELSE m.id END, 0),
        m.position, m.role, date_part('epoch', m.occurred_at),
        e.traits, e.terms, e.sealed_terms, e.sealed_span_terms
    FROM memoryhub_memory m
    JOIN memoryhub_indexentry e ON e.memory_id = m.id AND (e.format <= %(format)s OR e.chunk > 0)
"""
_ALL = f"{_ENTRIES} WHERE m.person_id = %(person)s AND e.person_id = %(person)s"
# The upper bound always holds. It makes PostgreSQL expect few rows, and so neither scan nor start workers.
_CHANGED = f"""{_ENTRIES}
    WHERE m.person_id = %(person)s AND m.index_revision > %(since)s
        AND m.index_revision <= (SELECT revision FROM memoryhub_person WHERE id = %(person)s)
"""
_CHOSEN = f"{_ENTRIES} WHERE m.id = ANY(%(ids)s::uuid[]) AND m.person_id = %(person)s"
_DELETED = (
    "SELECT uuid_send(id) FROM memoryhub_tombstone WHERE person_id = %(person)s AND revision > %(since)s"
)
# Changes with what is read of a row, so that no block outlives the code that packed it.
SHAPE = crc32(f"{_ENTRIES}{ROW}".encode())


@dataclass
class Profile:
    """What many rows have in common, so that access is decided once for all of them."""

    kind: Kind
    state: str
    floor: int
    span_level: int
    gates: list[str]
    mention: str
    origin: str
    transient: bool
    not_live: bool
    held_until: datetime | None
    implicit: bool
    is_note: bool
    decay: str
    opened_to: UUID | None
    written_by: UUID | None
    author_id: UUID | None
    spans: list[tuple[str, int]]  # the category and level of each kind of masked value
    task_id: UUID | None = None

    @classmethod
    def parse(cls, text: str) -> "Profile":
        kind, state, floor, span_level, gates, mention, origin, *rest = text.split("|")
        transient, not_live, held, implicit, is_note, decay, opened_to, written_by, author, spans = rest
        return cls(
            kind=Kind(kind),
            state=state,
            floor=int(floor),
            span_level=int(span_level),
            gates=gates.split(",") if gates else [],
            mention=mention,
            origin=origin,
            transient=transient == "t",
            not_live=not_live == "t",
            held_until=_SOME_TIME if held == "t" else None,
            implicit=implicit == "t",
            is_note=is_note == "t",
            decay=decay,
            opened_to=UUID(opened_to) if opened_to else None,
            written_by=UUID(written_by) if written_by else None,
            author_id=UUID(author) if author else None,
            spans=[(span[:-2], int(span[-1])) for span in spans.split(",") if span],
        )


def changes(
    subject: Subject, since: int, embedder_id: str, profiles: dict[str, int]
) -> tuple[np.ndarray, list[Document], np.ndarray]:
    """The rows, documents and deleted ids after revision `since`. New profiles are added to `profiles`."""
    asked = {"person": subject.id, "since": since, "embedder": embedder_id, "format": FORMAT}
    deleted = [memory_id for (memory_id,) in fetch_binary(_DELETED, asked)] if since else []
    rows, documents = _read(subject, _CHANGED if since else _ALL, asked, profiles)
    return rows, documents, np.array(deleted, "S16")


def chosen(
    subject: Subject, ids: list[UUID], embedder_id: str, profiles: dict[str, int]
) -> tuple[np.ndarray, list[Document]]:
    """The rows and documents of just these memories."""
    asked = {"person": subject.id, "ids": ids, "embedder": embedder_id, "format": FORMAT}
    return _read(subject, _CHOSEN, asked, profiles)


def _read(
    subject: Subject, query: str, asked: dict[str, Any], profiles: dict[str, int]
) -> tuple[np.ndarray, list[Document]]:
    found = fetch_binary(query, {**asked, "no_task": UUID(int=0)})
    further: dict[str, bytes] = {}
    for _, _, _, memory_id, vector, *_ in (row for row in found if row[2]):
        further[memory_id] = further.get(memory_id, b"") + (vector or b"")
    changed = [row for row in found if not row[2]]
    rows = np.frombuffer(b"".join([row[0] for row in changed]), ROW.newbyteorder(">")).astype(ROW)
    rows["profile"] = [profiles.setdefault(row[1], len(profiles)) for row in changed]
    return rows, [_document(subject, row, further) for row in changed]


def has_id(packed: np.ndarray, ids: Collection[UUID]) -> np.ndarray:
    """For a column of ids, which are among `ids`."""
    return among(packed, np.array([each.bytes for each in ids], "S16"))


def uuid_of(packed: bytes) -> UUID:
    return UUID(bytes=packed.ljust(16, b"\0"))  # NumPy drops trailing zeros


def _document(subject: Subject, row: tuple, further: dict[str, bytes]) -> Document:
    memory_id, vectors, sealed_vectors, thread, position, role, time, traits, terms, sealed_terms, spans = (
        row[3:]
    )
    unseal = subject.key.unseal
    if vectors:
        vectors += further.get(memory_id, b"")
    try:
        vectors = unseal(sealed_vectors, "index.vectors", memory_id) if sealed_vectors else vectors
        terms = unseal(sealed_terms, "index.terms", memory_id) if terms is None else terms
        spans = unseal(spans, "index.spans", memory_id) if spans else b""
    except KeyLost:  # of one author in a space, which the other members go on searching
        vectors = terms = spans = b""
    return Document(
        thread,
        position,
        _VOICES.get(role, Voice.OTHER),
        time,
        unseal(traits, "index.traits", memory_id),
        terms,
        spans,
        vectors or b"",
    )
