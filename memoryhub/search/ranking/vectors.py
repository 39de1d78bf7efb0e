"""Vectors held as one byte a dimension, and compared with a query exhaustively."""

from dataclasses import dataclass
from typing import Self

import numpy as np

# Widened a block at a time, so that the floats stay in the processor's cache.
_BLOCK = 256
NO_VECTOR = -2.0


@dataclass(frozen=True)
class Vectors:
    """A row may own several vectors, one for each chunk, or none."""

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
        stays = slice(None) if kept.all() else kept[self.owners]
        owners = (kept.cumsum() - 1)[self.owners[stays]]
        return Vectors(
            np.concatenate([self.values[stays], added.values]),
            np.concatenate([self.scales[stays], added.scales]),
            np.concatenate([owners, added.owners + kept.sum()]).astype(np.int32),
        )
