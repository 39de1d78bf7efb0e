"""The facts of a person that are nearest to a new statement. Nothing is shown or audited here."""

from collections import Counter
from dataclasses import dataclass
from math import log
from uuid import UUID

import numpy as np
from django.utils import timezone

from memoryhub.core.models.sql import fetch
from memoryhub.core.people import Subject
from memoryhub.core.traits import hashed
from memoryhub.inference import embedding
from memoryhub.language.terms import query_terms
from memoryhub.search.ranking.corpus import VECTOR

_NEWEST = 2_000  # facts that are looked at
_LEAST_SHARE = 0.12  # of a statement's weight in words, that a neighbour has too
_RARITY_AMONG = 50  # Words are weighed as if there were at least so many facts.

_CURRENT = f"""
    SELECT m.id, e.terms, e.sealed_terms,
        CASE WHEN e.embedder = %(embedder)s THEN substr(halfvec_send(e.vector), 5) END,
        CASE WHEN e.embedder = %(embedder)s THEN e.sealed_vector END
    FROM memoryhub_memory m JOIN memoryhub_indexentry e ON e.memory_id = m.id AND e.chunk = 0
    WHERE m.person_id = %(person)s AND m.kind = 'fact' AND m.state = 'active' AND NOT m.implicit
        AND (m.valid_to IS NULL OR m.valid_to > %(now)s
            OR (m.valid_to = m.lapses_at AND m.valid_to > m.valid_from))
        AND (m.expires_at IS NULL OR m.expires_at > %(now)s)
    ORDER BY m.occurred_at DESC LIMIT {_NEWEST}
"""


@dataclass(frozen=True)
class _Entry:
    id: UUID
    terms: set[int]
    vector: np.ndarray | None


def nearest_facts(subject: Subject, text: str, *, by_words: int, by_meaning: int = 0) -> list[UUID]:
    """Among current facts and passed plans. A remote embedder is never sent the text."""
    embedder = embedding.current() if by_meaning else None
    embedder = embedder if embedder and not embedder.remote else None
    entries = _entries(subject, embedder.id if embedder else None)
    found = _by_words(subject, text, entries)[:by_words]
    if not by_meaning:
        return found
    found += [each.id for each in entries if each.vector is None][:by_meaning]
    vectors = {each.id: each.vector for each in entries if each.vector is not None}
    if embedder and vectors:
        (query,) = subject.key.rotate(embedder.embed([text]))
        found += sorted(vectors, key=lambda fact: -vectors[fact][: len(query)] @ query)[:by_meaning]
    return list(dict.fromkeys(found))


def _entries(subject: Subject, embedder_id: str | None) -> list[_Entry]:
    entries, unseal = [], subject.key.unseal
    asked = {"person": subject.id, "now": timezone.now(), "embedder": embedder_id}
    for fact_id, terms, sealed_terms, vector, sealed_vector in fetch(_CURRENT, asked):
        terms = unseal(sealed_terms, "index.terms", fact_id) if terms is None else terms
        vector = unseal(sealed_vector, "index.vectors", fact_id) if sealed_vector else vector
        floats = np.frombuffer(vector, VECTOR).astype(np.float32) if vector else None
        entries.append(_Entry(fact_id, set(np.frombuffer(terms, "<u4").tolist()), floats))
    return entries


def _by_words(subject: Subject, text: str, entries: list[_Entry]) -> list[UUID]:
    words = query_terms(text)
    weights = dict(zip(hashed(words, subject.key.term).tolist(), words.values(), strict=True))
    shared = {each.id: common for each in entries if (common := each.terms & weights.keys())}
    holders = Counter(term for common in shared.values() for term in common)
    count = max(len(entries), _RARITY_AMONG)
    worth = {term: weight * log(1 + count / max(1, holders[term])) for term, weight in weights.items()}
    scores = {fact: sum(worth[term] for term in common) for fact, common in shared.items()}
    least = _LEAST_SHARE * sum(worth.values())
    return sorted((fact for fact in scores if scores[fact] >= least), key=lambda fact: -scores[fact])
