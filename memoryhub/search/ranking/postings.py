"""An inverted index of hashed terms, held as sorted arrays."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np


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
            stays = kept[rows]
            terms, rows, counts = terms[stays], (kept.cumsum(dtype=np.int32) - 1)[rows[stays]], counts[stays]
        places = terms.searchsorted(added.terms, "right")
        return Postings(
            np.insert(terms, places, added.terms),
            np.insert(rows, places, added.rows + kept.sum()),
            np.insert(counts, places, added.counts),
        )
