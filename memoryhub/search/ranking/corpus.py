"""One person's index, as arrays. A change makes a new corpus, so threads can share one without a lock."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from memoryhub.core.traits import DAY, TRAITS, Flag

# Vectors become floats a block at a time, so that the floats stay in the processor's cache.
_BLOCK = 256
NO_VECTOR = -2.0
# A session that runs on for longer than this is several conversations.
_PASSAGE_TURNS = 50
VECTOR = np.dtype(">f2")  # as PostgreSQL sends a halfvec
PLACE = np.dtype([("thread", "i8"), ("position", "i4"), ("voice", "u1"), ("time", "f8")])


def kept_and_added(items: np.ndarray, kept: np.ndarray, added: np.ndarray) -> np.ndarray:
    """Changes are mostly to the latest items, so all before the first that goes are copied in one piece."""
    first = _first_to_go(kept)
    # NumPy copies records field by field, unless they are plain bytes.
    plain = np.dtype((np.void, items.itemsize))
    old, new = items.view(plain), added.view(plain)
    return np.concatenate([old[:first], old[first:][kept[first:]], new]).view(items.dtype)


def among(items: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """As `np.isin`, which would sort all of `items`."""
    if not len(wanted):
        return np.zeros(len(items), bool)
    wanted = np.sort(wanted)
    return wanted.take(wanted.searchsorted(items), mode="clip") == items


def _first_to_go(kept: np.ndarray) -> int:
    return len(kept) if kept.all() else int(kept.argmin())


@dataclass(frozen=True)
class Vectors:
    """Vectors held as one byte a dimension, and compared with a query exhaustively.

    A row may own several vectors, one for each chunk, or none.
    """

    values: np.ndarray
    scales: np.ndarray
    owners: np.ndarray

    @classmethod
    def of(cls, vectors: np.ndarray, owners: np.ndarray) -> Self:
        floats = vectors.astype(np.float32)
        scales = np.abs(floats).max(axis=1, initial=1e-9) / 127
        floats /= scales[:, None]
        return cls(np.rint(floats, out=floats).astype(np.int8), scales, owners.astype(np.int32))

    @property
    def nbytes(self) -> int:
        return self.values.nbytes + self.scales.nbytes + self.owners.nbytes

    def cosines(self, query: np.ndarray | None, rows: int) -> np.ndarray:
        """Each row's best cosine, or `NO_VECTOR`."""
        best = np.full(rows, NO_VECTOR, np.float32)
        if query is None:
            return best
        products = np.empty(len(self.values), np.float32)
        for start in range(0, len(products), _BLOCK):
            block = self.values[start : start + _BLOCK].astype(np.float32)
            np.dot(block, query, out=products[start : start + _BLOCK])
        np.maximum.at(best, self.owners, products * self.scales)
        return best

    def of_row(self, row: int) -> np.ndarray:
        """As `of_rows`, and quicker for one."""
        place = self.owners.searchsorted(np.int32(row))
        if place < len(self.owners) and self.owners[place] == row:
            return self.values[place] * self.scales[place]
        return np.zeros(self.values.shape[1], np.float32)

    def of_rows(self, rows: np.ndarray) -> np.ndarray:
        """The vector of each row's first chunk, or zeros if it has none."""
        found = np.zeros((len(rows), self.values.shape[1]), np.float32)
        places = self.owners.searchsorted(rows.astype(np.int32))
        has_one = places < self.owners.searchsorted(rows.astype(np.int32), "right")
        found[has_one] = self.values[places[has_one]] * self.scales[places[has_one], None]
        return found

    def merged(self, kept: np.ndarray, added: "Vectors") -> "Vectors":
        stays = kept[self.owners]
        owners = (kept.cumsum() - 1)[self.owners[stays]]
        return Vectors(
            kept_and_added(self.values, stays, added.values),
            kept_and_added(self.scales, stays, added.scales),
            np.concatenate([owners, added.owners + kept.sum()]).astype(np.int32),
        )


class Hits(NamedTuple):
    """For each pair of a query term and a row that holds it: the term's place in the query, row, count."""

    term: np.ndarray
    row: np.ndarray
    times: np.ndarray

    def within(self, rows: np.ndarray) -> "Hits":
        kept = rows[self.row]
        return Hits(self.term[kept], self.row[kept], self.times[kept])

    def joined(self, other: "Hits") -> "Hits":
        return Hits(*map(np.concatenate, zip(self, other, strict=True)))


@dataclass(frozen=True)
class Postings:
    """An inverted index of hashed terms, held as sorted arrays."""

    terms: np.ndarray
    rows: np.ndarray
    counts: np.ndarray

    @classmethod
    def of(cls, packed: Sequence[bytes]) -> Self:
        """From each row's 32-bit terms, with repeats."""
        terms = np.frombuffer(b"".join(packed), "<u4").astype(np.uint64)
        rows = np.repeat(np.arange(len(packed), dtype=np.uint64), [len(each) // 4 for each in packed])
        pairs, counts = np.unique(terms << 32 | rows, return_counts=True)
        return cls((pairs >> 32).astype(np.uint32), pairs.astype(np.int32), counts.clip(max=255).astype("u1"))

    @property
    def nbytes(self) -> int:
        return self.terms.nbytes + self.rows.nbytes + self.counts.nbytes

    def hits(self, terms: np.ndarray) -> Hits:
        starts = self.terms.searchsorted(terms)
        sizes = self.terms.searchsorted(terms, "right") - starts
        places = np.arange(sizes.sum()) + (starts + sizes - sizes.cumsum()).repeat(sizes)
        return Hits(np.arange(len(terms)).repeat(sizes), self.rows[places], self.counts[places])

    def terms_of(self, rows: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
        """Each term that one of `rows` holds, and that row. There are `size` rows in all."""
        wanted = np.zeros(size, bool)
        wanted[rows] = True
        places = np.flatnonzero(wanted.take(self.rows))
        return self.terms[places], self.rows[places]

    def merged(self, kept: np.ndarray, added: "Postings") -> "Postings":
        """The `kept` rows, numbered afresh, and after them the `added` ones."""
        terms, rows, counts = self.terms, self.rows, self.counts
        if not kept.all():
            stays = rows < _first_to_go(kept)
            later = np.flatnonzero(~stays)  # Only these go, or get another number.
            stays[later] = kept[rows[later]]
            renumbered = rows.copy()
            renumbered[later] = (kept.cumsum() - 1)[rows[later]]
            terms, rows, counts = terms[stays], renumbered[stays], counts[stays]
        places = terms.searchsorted(added.terms, "right")
        return Postings(
            np.insert(terms, places, added.terms),
            np.insert(rows, places, added.rows + kept.sum()),
            np.insert(counts, places, added.counts),
        )


class Voice(IntEnum):
    USER = 0
    ASSISTANT = 1
    OTHER = 2  # tool results and system messages
    DISTILLED = 3  # facts and episodes


class Document(NamedTuple):
    thread: int  # shared by the turns of one session; a fact or episode has its own
    position: int
    voice: Voice
    time: float  # seconds since 1970
    traits: bytes
    terms: bytes
    span_terms: bytes  # of the values that are masked in `terms`
    vectors: bytes  # one after another, each of `VECTOR`


class Threads(NamedTuple):
    """Each row's previous and next turn, and its passage. The row after the last stands for none."""

    before: np.ndarray
    after: np.ndarray
    passages: np.ndarray


class Corpus:
    def __init__(
        self, places: np.ndarray, traits: np.ndarray, words: Postings, spans: Postings, vectors: Vectors
    ) -> None:
        self.places, self.traits = places, traits
        self.words, self.spans, self.vectors = words, spans, vectors
        self.size = len(places)
        self.days = (places["time"] / DAY).astype(np.float32)
        self.speakers = frozenset(np.unique(traits["speaker"]).tolist()) - {0}
        self.unspaced_share = np.count_nonzero(Flag.UNSPACED.is_in(traits["flags"])) / max(self.size, 1)
        self.lengths = _relative_lengths(traits["letters"])

    @cached_property
    def threads(self) -> Threads:
        """Worked out when first needed, since a block's corpus is often merged before it is searched."""
        return _threaded(self.places)

    @classmethod
    def of(cls, documents: Sequence[Document], dimension: int) -> Self:
        return cls(*_arrays(documents, dimension))

    @classmethod
    def from_arrays(cls, arrays: Sequence[np.ndarray]) -> Self:
        places, traits, *rest = arrays
        return cls(places, traits, Postings(*rest[:3]), Postings(*rest[3:6]), Vectors(*rest[6:]))

    def to_arrays(self) -> list[np.ndarray]:
        """What `from_arrays` takes. These are stored: see `index_blocks`."""
        parts = (self.words, self.spans, self.vectors)
        return [self.places, self.traits, *(array for part in parts for array in vars(part).values())]

    @property
    def nbytes(self) -> int:
        return sum(getattr(part, "nbytes", 0) for part in (*self.threads, *vars(self).values()))

    def has(self, flag: Flag) -> np.ndarray:
        return flag.is_in(self.traits["flags"])

    def merged(self, kept: np.ndarray, documents: Sequence[Document]) -> "Corpus":
        """The `kept` rows in their order, and then the documents."""
        places, traits, words, spans, vectors = _arrays(documents, self.vectors.values.shape[1])
        return Corpus(
            kept_and_added(self.places, kept, places),
            kept_and_added(self.traits, kept, traits),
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


def _threaded(places: np.ndarray) -> Threads:
    size = len(places)
    order = _by_thread_and_position(places)
    threads, parts = places["thread"][order], places["position"][order] // _PASSAGE_TURNS
    follows = threads[1:] == threads[:-1]
    before, after = np.full((2, size + 1), size, np.int32)
    before[order[1:][follows]] = order[:-1][follows]
    after[order[:-1][follows]] = order[1:][follows]
    passages = np.zeros(size, np.int32)
    passages[order[1:]] = (~follows | (parts[1:] != parts[:-1])).cumsum()
    return Threads(before, after, passages)


def _by_thread_and_position(places: np.ndarray) -> np.ndarray:
    """As `np.lexsort`, but quicker, since a thread's turns mostly lie together and in order."""
    order = np.argsort(places["thread"], kind="stable")
    threads = places["thread"][order]
    thread_numbers = np.cumsum(threads != np.roll(threads, 1))
    return order[np.argsort((thread_numbers << 32) + places["position"][order], kind="stable")]
