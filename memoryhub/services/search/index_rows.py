"""Reads a person's index from the database, with the columns that say who may see each row and when."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, NamedTuple
from uuid import UUID

import numpy as np
import psycopg
from django.db import connection

from memoryhub.models import Kind
from memoryhub.rules.search.corpus import Document, Voice
from memoryhub.rules.search.traits import FORMAT
from memoryhub.services.base.people import Subject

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
_VECTOR_HEADER = 4

# Read in binary and without models: a cold index is thousands of rows, and a reply is waiting for it.
_CHANGED = """
    SELECT m.id::text, uuid_send(m.id), coalesce(uuid_send(m.task_id), ''),
        coalesce(date_part('epoch', m.expires_at), 'Infinity'),
        coalesce(date_part('epoch', m.valid_from), date_part('epoch', m.occurred_at)),
        coalesce(date_part('epoch', m.valid_to), 'Infinity'),
        date_part('epoch', coalesce(m.reinforced_at, m.occurred_at)),
        uuid_hash_extended(CASE WHEN m.kind = 'message' THEN coalesce(m.session_id, m.id) ELSE m.id END, 0),
        m.position, m.role, date_part('epoch', m.occurred_at),
        e.traits, e.terms, e.sealed_terms, e.sealed_span_terms,
        CASE WHEN e.embedder = %(embedder)s THEN halfvec_send(e.vector) END,
        CASE WHEN e.embedder = %(embedder)s THEN e.sealed_vector END,
        e.chunk,
        concat_ws('|', m.kind, m.state, m.floor, m.span_level, array_to_string(m.gates, ','),
            m.mention, m.origin, m.transient, m.held_until IS NOT NULL, m.implicit, m.decay,
            coalesce(m.opened_to::text, ''), coalesce(m.written_by::text, ''),
            coalesce(array_to_string(e.span_kinds, ','), ''))
    FROM memoryhub_memory m
    JOIN memoryhub_indexentry e ON e.memory_id = m.id AND (e.format = %(format)s OR e.chunk > 0)
    WHERE m.person_id = %(person)s AND m.index_revision > %(since)s AND e.person_id = %(person)s
"""
_VECTOR, _CHUNK = -4, -2  # places among those columns
_DELETED = (
    "SELECT uuid_send(id) FROM memoryhub_tombstone WHERE person_id = %(person)s AND revision > %(since)s"
)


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
    held_until: datetime | None
    implicit: bool
    decay: str
    opened_to: UUID | None
    written_by: UUID | None
    spans: list[tuple[str, int]]  # the category and level of each kind of masked value
    task_id: UUID | None = None

    @classmethod
    def parse(cls, text: str) -> "Profile":
        kind, state, floor, span_level, gates, mention, origin, *rest = text.split("|")
        transient, held, implicit, decay, opened_to, written_by, spans = rest
        return cls(
            kind=Kind(kind),
            state=state,
            floor=int(floor),
            span_level=int(span_level),
            gates=gates.split(",") if gates else [],
            mention=mention,
            origin=origin,
            transient=transient == "t",
            held_until=_SOME_TIME if held == "t" else None,
            implicit=implicit == "t",
            decay=decay,
            opened_to=UUID(opened_to) if opened_to else None,
            written_by=UUID(written_by) if written_by else None,
            spans=[(span[:-2], int(span[-1])) for span in spans.split(",") if span],
        )


class Changes(NamedTuple):
    rows: np.ndarray
    documents: list[Document]
    deleted: np.ndarray


def changes(subject: Subject, since: int, embedder_id: str, profiles: dict[str, int]) -> Changes:
    """What has changed after revision `since`. New profiles are added to `profiles`, with their numbers."""
    asked = {"person": subject.id, "since": since, "embedder": embedder_id, "format": FORMAT}
    deleted = [memory_id for (memory_id,) in _fetch(_DELETED, asked)] if since else []
    changed, further = [], defaultdict(list)
    for row in _fetch(_CHANGED, asked):
        if row[_CHUNK] == 0:
            changed.append(row)
        elif row[_VECTOR]:
            further[row[0]].append(row[_VECTOR])
    rows = [(row[1], row[2], profiles.setdefault(row[-1], len(profiles)), *row[3:7]) for row in changed]
    documents = [_document(subject, row[0], row[7:_CHUNK], further.get(row[0], [])) for row in changed]
    return Changes(np.array(rows, ROW), documents, np.array(deleted, "S16"))


def uuid_of(packed: bytes) -> UUID:
    return UUID(bytes=packed.ljust(16, b"\0"))  # NumPy drops trailing zeros


def _fetch(query: str, values: dict[str, Any]) -> list[tuple]:
    connection.ensure_connection()
    with connection.wrap_database_errors, psycopg.Cursor(connection.connection) as cursor:
        return cursor.execute(query, values, binary=True, prepare=False).fetchall()


def _document(subject: Subject, memory_id: str, columns: tuple, further: list[bytes]) -> Document:
    thread, position, role, time, traits, terms, sealed_terms, spans, vector, sealed_vectors = columns
    unseal = subject.key.unseal
    if sealed_vectors:
        vectors = unseal(sealed_vectors, "index.vectors", memory_id)
    else:
        vectors = b"".join(each[_VECTOR_HEADER:] for each in (vector, *further)) if vector else b""
    return Document(
        thread,
        position,
        _VOICES.get(role, Voice.OTHER),
        time,
        unseal(traits, "index.traits", memory_id),
        unseal(sealed_terms, "index.terms", memory_id) if terms is None else terms,
        unseal(spans, "index.spans", memory_id) if spans else b"",
        vectors,
    )
