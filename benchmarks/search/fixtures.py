"""Large people, written straight into a hub's database. Runs inside `memoryhub shell`.

Everything is sealed and indexed under each person's own key, but texts and vectors are reused.
"""

import json
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import cache
from pathlib import Path
from typing import Any
from uuid import UUID, uuid4

import numpy as np
from django.db import connection, models
from django.utils import timezone

from benchmarks.search.datasets import Conversation, Turn, load
from benchmarks.search.offline import CachedEmbedder
from memoryhub.access import keys
from memoryhub.conversation import sessions
from memoryhub.core import actors, disclosure, people, storing
from memoryhub.core.models import IndexEntry, Kind, Memory, Session
from memoryhub.core.people import Subject
from memoryhub.core.traits import FORMAT, TRAITS, speaker_hash, traits
from memoryhub.language.terms import terms
from memoryhub.runtime.local.home import cache_dir
from memoryhub.search.chunking import spoken_by
from memoryhub.search.searching import Memories, Search
from memoryhub.search.visibility import Scope

_SESSION_TURNS = 25


@dataclass(frozen=True)
class Template:
    turn: Turn
    terms: list[str]
    traits: np.ndarray
    vector: np.ndarray


def build(project: str, data: str, user_id: str, sizes: dict[str, int]) -> None:
    """Each person gets the conversation of `user_id`, and then made-up turns until they have their size."""
    embedder = CachedEmbedder(cache_dir() / "benchmarks")
    own, others = [], []
    for person in load(Path(data)):
        (own if person.user_id == user_id else others).extend(_templates(person, embedder))
    embedder.save()
    padding = list(_blends(others, max(sizes.values())))
    actor = actors.system(keys.project_named(project))
    for name, size in sizes.items():
        with people.lock(actor, name, create=True) as subject:
            _write(subject, [*own, *padding[: max(size - len(own), 0)]], embedder.embedder.id)
    with connection.cursor() as cursor:
        cursor.execute("VACUUM ANALYZE")
        cursor.execute("CHECKPOINT")


def print_exhaustive(project: str, user_id: str, queries: list[str]) -> None:
    """The best ten for each query when every memory goes through the whole ranker, with no shortlist."""
    subject = people.get_or_404(actors.system(keys.project_named(project)), user_id)
    reader, found = disclosure.reader_for(subject), []
    for query in queries:
        hits = Search(Memories(subject, reader, Scope([Kind.MESSAGE])), query).hits(subject.person.revision)
        ids = [hit.id for _, hit in zip(range(10), hits, strict=False)]
        views = {view.id: view for view in disclosure.unmasked(subject, subject.memories.filter(id__in=ids))}
        found.append([views[each].fields["external_id"] for each in ids])
    print(json.dumps(found))


def _templates(person: Conversation, embedder: CachedEmbedder) -> Iterator[Template]:
    for turn in person.turns:
        packed = traits(turn.text, speaker=None, said_at=turn.occurred_at, hasher=hash)
        vector = embedder.vector(spoken_by(turn.name, turn.text))
        yield Template(turn, terms(turn.text), np.frombuffer(packed, TRAITS), vector)


def _blends(sources: Sequence[Template], count: int) -> Iterator[Template]:
    """Half of one turn and half of another, with the mean of their vectors, so that no two are alike."""
    pairs = np.random.default_rng(0).integers(len(sources), size=(count, 2))
    for number, (first, second) in enumerate((sources[a], sources[b]) for a, b in pairs):
        text = first.turn.text[: len(first.turn.text) // 2] + second.turn.text[len(second.turn.text) // 2 :]
        turn = replace(
            first.turn, id=f"blend-{number}", session=f"blends-{number // _SESSION_TURNS}", text=text
        )
        vector = first.vector + second.vector
        words = first.terms[: len(first.terms) // 2] + second.terms[len(second.terms) // 2 :]
        yield Template(turn, words, first.traits, vector / np.linalg.norm(vector))


def _write(subject: Subject, templates: Sequence[Template], embedder_id: str) -> None:
    ids = [uuid4() for _ in templates]
    _copy(Memory, _memories(subject, templates, ids))
    _copy(IndexEntry, _entries(subject, templates, ids, embedder_id))


def _memories(subject: Subject, templates: Sequence[Template], ids: Sequence[UUID]) -> list[dict[str, Any]]:
    named = {
        name: sessions.find_or_create(subject, name) for name in {each.turn.session for each in templates}
    }
    expiry, rows = timezone.now() + timedelta(days=365), []
    for template, row_id, revision in zip(
        templates, ids, storing.next_revisions(subject, len(ids)), strict=True
    ):
        turn, session = template.turn, named[template.turn.session]
        session.length += 1
        said = {"role": turn.role, "name": turn.name, "content": turn.text}
        fields = {**said, "external_id": turn.id, "session_id": turn.session}
        sealed = subject.key.seal_json({"fields": fields}, "memory.body", row_id)
        rows.append(
            {"id": row_id, "project_id": subject.actor.project_id, "person_id": subject.id, "kind": "message"}
            | {
                "sealed": sealed,
                "size": len(sealed),
                "version": 1,
                "revision": revision,
                "index_revision": revision,
            }
            | {"occurred_at": turn.occurred_at, "expires_at": expiry, "role": turn.role}
            | {"session_id": session.id, "position": session.length}
        )
    Session.objects.bulk_update(named.values(), ["length"], batch_size=200)
    return rows


def _entries(
    subject: Subject, templates: Sequence[Template], ids: Sequence[UUID], embedder_id: str
) -> Iterator[dict[str, Any]]:
    key, hasher = subject.key, cache(lambda term: subject.key.term(term) & 0xFFFF_FFFF)
    speaker = cache(lambda name: speaker_hash(name or "", hasher))
    vectors = key.rotate(np.stack([template.vector for template in templates])).astype(">f2", order="C")
    header = np.array([vectors.shape[1], 0], ">u2").tobytes()
    for template, row_id, vector in zip(templates, ids, vectors, strict=True):
        packed = template.traits.copy()
        packed["speaker"] = speaker(template.turn.name)
        yield (
            {"person_id": subject.id, "memory_id": row_id, "format": FORMAT, "text_digest": os.urandom(12)}
            | {"traits": key.seal(packed.tobytes(), "index.traits", row_id), "embedder": embedder_id}
            | {"terms": np.array(sorted(map(hasher, template.terms)), "<u4").tobytes()}
            | {"vector": header + vector.tobytes()}
        )


def _copy(model: type[models.Model], rows: Iterable[dict[str, Any]]) -> None:
    """Columns that a row leaves out take the model's defaults."""
    fields = [field for field in model._meta.fields if not field.db_returning]
    defaults = {field.column: field.get_default() for field in fields}
    types = [field.db_type(connection).replace("halfvec", "bytea") for field in fields]
    statement = f"COPY {model._meta.db_table} ({', '.join(defaults)}) FROM STDIN (FORMAT BINARY)"
    with connection.cursor() as cursor, cursor.copy(statement) as copy:
        copy.set_types([re.sub(r"\(\d+\)", "", name) for name in types])
        for row in rows:
            copy.write_row(list((defaults | row).values()))
