"""Searches a large space in the database, so that no process holds its whole index.

PostgreSQL picks the memories that are nearest in meaning and in words. They are ranked as any index is,
beside a sample that shows what an ordinary memory of the space is like.
"""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any
from uuid import UUID

import numpy as np

from memoryhub.core.indexing import term_set
from memoryhub.core.models import Kind
from memoryhub.core.models.sql import fetch
from memoryhub.core.people import Subject
from memoryhub.inference.embedding import Embedder
from memoryhub.search import index_rows
from memoryhub.search.index_cache import NO_EMBEDDER, PersonIndex
from memoryhub.search.index_rows import has_id
from memoryhub.search.ranking.corpus import Corpus

LARGE = 5_000  # memories. A smaller space is cached whole, as a person's index is.
_SAMPLE = 200
_COMMON = 2_000  # So many holders of one term are looked at.
_MOST_TERMS = 64
_MOST_GUARDED = 1_000

_SIZE = "SELECT count(*) FROM memoryhub_memory WHERE person_id = %s"
_OF_KIND = "AND EXISTS (SELECT FROM memoryhub_memory WHERE id = memory_id AND kind = ANY(%(kinds)s))"
_BY_MEANING = """
    SELECT memory_id FROM memoryhub_indexentry
    WHERE person_id = %(space)s AND embedder = %(embedder)s AND vector IS NOT NULL {of_kind}
    ORDER BY vector <#> %(vector)s::halfvec LIMIT %(count)s
"""
# The fewer memories hold a term, the more it counts.
_BY_WORDS = """
    SELECT memory_id FROM unnest(%(terms)s::int[]) AS asked(term), LATERAL (
        SELECT memory_id, count(*) OVER () AS holders FROM (
            SELECT memory_id FROM memoryhub_indexentry
            WHERE term_set @> ARRAY[term] AND person_id = %(space)s {of_kind} LIMIT %(common)s
        ) AS holding
    ) AS weighed
    GROUP BY memory_id ORDER BY sum(ln(1 + %(common)s::float / holders)) DESC LIMIT %(count)s
"""
# Their entries are sealed, so the database cannot search them. Another's restricted ones are left out.
_GUARDED = """
    SELECT id FROM memoryhub_memory
    WHERE person_id = %(space)s AND author_id IS NOT NULL AND floor > 1
        AND (author_id = %(member)s OR floor = 2)
    ORDER BY index_revision DESC LIMIT %(guarded)s
"""
# A turn is ranked with those around it.
_AROUND = """
    SELECT near.id FROM memoryhub_memory said JOIN memoryhub_memory near USING (session_id)
    WHERE said.id = ANY(%s::uuid[]) AND near.position BETWEEN said.position - 1 AND said.position + 1
"""
_SAMPLED = "SELECT id FROM memoryhub_memory WHERE person_id = %s ORDER BY id LIMIT %s"  # ids are random


def size_if_large(space: Subject) -> int | None:
    """Each memory has taken at least one revision, so a young space needs no count."""
    if space.person.revision <= LARGE:
        return None
    ((size,),) = fetch(_SIZE, [space.id])
    return size if size > LARGE else None


def part_for(
    space: Subject,
    embedder: Embedder | None,
    terms: np.ndarray,
    vectors: Sequence[np.ndarray],
    *,
    kinds: Collection[str],
    count: int,
) -> PersonIndex:
    """The part of the index that one query needs: `count` memories by its terms, and by each vector."""
    embedder_id = embedder.id if embedder else NO_EMBEDDER
    matching = _matching(space, embedder_id, terms, vectors, kinds, count)
    sampled = _ids(_SAMPLED, [space.id, _SAMPLE])
    ids = list({*matching, *_ids(_AROUND, [matching]), *sampled})
    part = part_with(space, embedder, ids)
    return replace(part, sampled=has_id(part.rows["id"], sampled))


def part_with(space: Subject, embedder: Embedder | None, ids: list[UUID]) -> PersonIndex:
    """An index of just these memories. It is not cached."""
    embedder_id = embedder.id if embedder else NO_EMBEDDER
    profiles: dict[str, int] = {}
    rows, documents = index_rows.chosen(space, ids, embedder_id, profiles)
    corpus = Corpus.of(documents, embedder.dimension if embedder else 1)
    return PersonIndex((space.person.epoch, embedder_id), space.person.revision, corpus, rows, profiles)


def _matching(
    space: Subject,
    embedder_id: str,
    terms: np.ndarray,
    vectors: Sequence[np.ndarray],
    kinds: Collection[str],
    count: int,
) -> list[UUID]:
    of_kind = "" if set(kinds) == set(Kind) else _OF_KIND
    asked = {
        "space": space.id,
        "member": space.member.id if space.member else None,
        "embedder": embedder_id,
        "terms": term_set(terms[:_MOST_TERMS].tobytes()),
        "kinds": list(kinds),
        "count": count,
        "common": _COMMON,
        "guarded": _MOST_GUARDED,
    }
    found = _ids(_BY_WORDS.format(of_kind=of_kind), asked) + _ids(_GUARDED, asked)
    for vector in vectors:
        found += _ids(_BY_MEANING.format(of_kind=of_kind), asked | {"vector": str(vector.tolist())})
    return found


def _ids(statement: str, values: Any) -> list[UUID]:
    return [memory_id for (memory_id,) in fetch(statement, values)]
