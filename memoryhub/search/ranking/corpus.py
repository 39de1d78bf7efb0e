"""One person's index, as arrays. A change makes a new corpus, so threads can share one without a lock."""

from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple, Self

import numpy as np

from memoryhub.core.traits import DAY, TRAITS, Flag
from memoryhub.search.ranking.postings import Postings
from memoryhub.search.ranking.vectors import Vectors

# A session that runs on for longer than this is several conversations.
_PASSAGE_TURNS = 50


class Voice(IntEnum):
    USER = 0
    ASSISTANT = 1
    OTHER = 2  # tool results and system messages
    DISTILLED = 3  # facts and episodes


VECTOR = np.dtype(">f2")  # as PostgreSQL sends a halfvec
PLACE = np.dtype([("thread", "i8"), ("position", "i4"), ("voice", "u1"), ("time", "f8")])


class Document(NamedTuple):
    thread: int  # shared by the turns of one session; a fact or episode has its own
    position: int
    voice: Voice
    time: float  # seconds since 1970
    traits: bytes
    terms: bytes
    span_terms: bytes  # of the values that are masked in `terms`
    vectors: bytes  # one after another, each of `VECTOR`


class Corpus:
    def __init__(
        self, places: np.ndarray, traits: np.ndarray, words: Postings, spans: Postings, vectors: Vectors
    ) -> None:
        self.places, self.traits = places, traits
        self.words, self.spans, self.vectors = words, spans, vectors
        self.size = len(places)
        self.days = (places["time"] / DAY).astype(np.float32)
        self.speakers = frozenset(np.unique(traits["speaker"]).tolist()) - {0}
        self.unspaced_share = np.count_nonzero(traits["flags"] & Flag.UNSPACED) / max(self.size, 1)
        self.lengths = _relative_lengths(traits["letters"])
        self.before, self.after, self.passages = _threaded(places)

    @classmethod
    def of(cls, documents: Sequence[Document], dimension: int) -> Self:
        return cls(*_arrays(documents, dimension))

    @property
    def nbytes(self) -> int:
        return sum(getattr(part, "nbytes", 0) for part in vars(self).values())

    def has(self, flag: Flag) -> np.ndarray:
        return (self.traits["flags"] & flag.value) > 0

    def merged(self, kept: np.ndarray, documents: Sequence[Document]) -> "Corpus":
        """The `kept` rows in their order, and then the documents."""
        places, traits, words, spans, vectors = _arrays(documents, self.vectors.values.shape[1])
        return Corpus(
            np.concatenate([self.places[kept], places]),
            np.concatenate([self.traits[kept], traits]),
            self.words.merged(kept, words),
            self.spans.merged(kept, spans),
            self.vectors.merged(kept, vectors),
        )


def _arrays(
    documents: Sequence[Document], dimension: int
) -> tuple[np.ndarray, np.ndarray, Postings, Postings, Vectors]:
    vectors = np.frombuffer(b"".join(each.vectors for each in documents), VECTOR).reshape(-1, dimension)
    chunks = np.array([len(each.vectors) // (2 * dimension) for each in documents], int)
    return (
        np.array([each[:4] for each in documents], PLACE),
        np.frombuffer(b"".join(each.traits for each in documents), TRAITS),
        Postings.of([each.terms for each in documents]),
        Postings.of([each.span_terms for each in documents]),
        Vectors.of(vectors, np.arange(len(documents)).repeat(chunks)),
    )


def _relative_lengths(letters: np.ndarray) -> np.ndarray:
    """Capped, so that a word in a very long text still counts."""
    return np.minimum(letters / max(letters.sum() / max(len(letters), 1), 1), 5).astype(np.float32)


def _threaded(places: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each row's previous and next turn, and its passage. The row after the last stands for none."""
    size = len(places)
    order = np.lexsort((places["position"], places["thread"]))
    threads, parts = places["thread"][order], places["position"][order] // _PASSAGE_TURNS
    follows = threads[1:] == threads[:-1]
    before, after = np.full((2, size + 1), size, np.int32)
    before[order[1:][follows]] = order[:-1][follows]
    after[order[:-1][follows]] = order[1:][follows]
    passages = np.zeros(size, np.int32)
    passages[order[1:]] = (~follows | (parts[1:] != parts[:-1])).cumsum()
    return before, after, passages
