"""The ranker's rules run on labelled conversations in this process, with no database."""

import hashlib
import zlib
from collections import Counter
from collections.abc import Collection, Sequence
from datetime import UTC, datetime
from pathlib import Path

import numpy as np

from benchmarks.search.datasets import Turn
from memoryhub.core.traits import hashed, traits
from memoryhub.inference import embedding
from memoryhub.language.clauses import separate_questions
from memoryhub.language.gate import worth_a_vector
from memoryhub.language.terms import terms
from memoryhub.search.chunking import chunks, spoken_by
from memoryhub.search.ranking.corpus import VECTOR, Corpus, Document, Voice
from memoryhub.search.ranking.features import Candidates
from memoryhub.search.ranking.matching import Matches, Sight
from memoryhub.search.ranking.query import parse
from memoryhub.search.ranking.ranker import SEEDS, shortlist


def _hash(term: str) -> int:
    return zlib.crc32(term.encode())


class CachedEmbedder:
    """The configured embedder, with its vectors kept in a folder between runs."""

    def __init__(self, folder: Path) -> None:
        embedding.prepare(print)
        self.embedder = embedding.current()
        self._path = folder / f"{self.embedder.id.replace('/', '-')}.npz"
        self._vectors: dict[str, np.ndarray] = {}
        if self._path.exists():
            with np.load(self._path) as saved:
                self._vectors = dict(zip(saved["keys"].tolist(), saved["vectors"], strict=True))
        self._saved = len(self._vectors)

    def vector(self, text: str, *, query: bool = False) -> np.ndarray:
        key = hashlib.sha256(f"{query} {text}".encode()).hexdigest()[:24]
        if key not in self._vectors:
            self._vectors[key] = self.embedder.embed([text], query=query)[0]
        return self._vectors[key]

    def save(self) -> None:
        if len(self._vectors) == self._saved:
            return
        self._saved = len(self._vectors)
        self._path.parent.mkdir(parents=True, exist_ok=True)
        np.savez(self._path, keys=list(self._vectors), vectors=list(self._vectors.values()))


class Indexed:
    def __init__(self, turns: Sequence[Turn], embedder: CachedEmbedder) -> None:
        self.turns, self._embedder = turns, embedder
        positions: Counter[str] = Counter()
        self._documents = []
        for turn in turns:
            self._documents.append(self._document(turn, positions[turn.session]))
            positions[turn.session] += 1
        self.corpus = Corpus.of(self._documents, embedder.embedder.dimension)

    def match(self, text: str, visible: np.ndarray | None = None, *, vectors: bool = True) -> Matches:
        visible = np.ones(self.corpus.size, bool) if visible is None else visible
        query = parse(text, self.corpus, now=datetime.now(UTC), hasher=_hash)
        vector = self._embedder.vector(query.meaning, query=True) if vectors else None
        return Matches(self.corpus, query, vector, Sight(visible, visible))

    def candidates(self, text: str, visible: np.ndarray | None = None) -> list[Candidates]:
        """For the whole query, and then for each question in it."""
        every = [self.match(each, visible) for each in (text, *separate_questions(text))]
        return [Candidates(matches, *shortlist(matches, matches.visible, SEEDS)) for matches in every]

    def rows_of(self, ids: Collection[str]) -> np.ndarray:
        return np.array([turn.id in ids for turn in self.turns])

    def _document(self, turn: Turn, position: int) -> Document:
        pieces = chunks(turn.text, self._embedder.embedder.count_tokens) if worth_a_vector(turn.text) else []
        vectors = [self._embedder.vector(spoken_by(turn.name, piece)) for piece in pieces]
        return Document(
            thread=_hash(turn.session),
            position=position,
            voice=Voice[turn.role.upper()],
            time=turn.occurred_at.timestamp(),
            traits=traits(turn.text, speaker=turn.name, said_at=turn.occurred_at, hasher=_hash),
            terms=hashed(terms(turn.text), _hash).tobytes(),
            span_terms=b"",
            vectors=np.array(vectors, VECTOR).tobytes(),
        )
