"""The first pass: every row's own match with the query, by words, meaning, speaker and date."""

from dataclasses import dataclass

import numpy as np

from memoryhub.rules.search.corpus import Corpus
from memoryhub.rules.search.postings import Hits
from memoryhub.rules.search.query import Query
from memoryhub.rules.search.vectors import NO_VECTOR

_SATURATION = 1.2
_LENGTH_EFFECT = 0.4
# A few memories say little about how cosines spread, so what is usual counts as this many more.
_USUAL_ROWS, _USUAL_MEAN, _USUAL_SPREAD = 20, 0.05, 0.09
# The cosine that a row without a vector is taken to have when it holds every term.
_COSINE_OF_FULL_COVER = 0.6
_DAYS_TO_FADE = 7
_LOOSEST_MENTION_DAYS = 40
TINY = 1e-6


@dataclass(frozen=True)
class Sight:
    """Which rows a reader may draw on. No other row moves a score, not even as a neighbour."""

    visible: np.ndarray
    unmasked: np.ndarray


class Matches:
    def __init__(self, corpus: Corpus, query: Query, vector: np.ndarray | None, sight: Sight) -> None:
        self.corpus, self.query, self.visible = corpus, query, sight.visible
        self.population = int(np.count_nonzero(sight.visible))
        self._all_hits = corpus.words.hits(query.terms)
        self.hits = self._all_hits.within(sight.visible)
        if len(corpus.spans.terms):
            self.hits = self.hits.joined(corpus.spans.hits(query.terms).within(sight.unmasked))
        holders = np.bincount(self.hits.term, minlength=len(query.terms))
        self.importance = query.weights * rarity(holders, self.population + _USUAL_ROWS)
        self.whole_mass = self.importance.sum() + TINY
        self.found_mass = self.importance[holders > 0].sum() + TINY
        self.names_stranger = bool(np.any(query.proper & (holders == 0)))
        self.bm25, self.cover = self._word_scores(self.hits)
        self.best_bm25 = self.bm25.max(initial=0) + TINY
        self._cosines = corpus.vectors.cosines(vector, corpus.size)
        self._mean, self.spread = _usual(self._cosines[sight.visible & (self._cosines > NO_VECTOR)])
        self.cosine = self._filled(self.cover)
        self.meaning = (self.cosine - self._mean) / self.spread
        self.said_near, self.said_within, self.names_date = _dated(corpus, query)
        self.rough = self._rough(self.meaning, self.bm25)

    def unseen(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Rough score, cosine and cover of rows out of sight. Without numbers, so a count confirms none."""
        hits = self._all_hits
        bm25, cover = self._word_scores(
            Hits(hits.term, hits.row, hits.times * ~self.query.numeric[hits.term])
        )
        cosine = self._filled(cover)
        return self._rough((cosine - self._mean) / self.spread, bm25)[rows], cosine[rows], cover[rows]

    @property
    def date_found(self) -> bool:
        """Whether the query names a period, and something was said in it or about it."""
        dated = (self.said_near > 0.5) | (self.names_date > 0) if self.query.periods else False
        return bool(np.any(dated & self.visible))

    def measured_cosine(self, row: int) -> float | None:
        return round(float(self._cosines[row]), 3) if self._cosines[row] > NO_VECTOR else None

    def _word_scores(self, hits: Hits) -> tuple[np.ndarray, np.ndarray]:
        """BM25, and the share of the query's importance that each row holds."""
        importance = self.importance[hits.term] * (hits.times > 0)
        damping = _SATURATION * (1 - _LENGTH_EFFECT + _LENGTH_EFFECT * self.corpus.lengths[hits.row])
        gains = importance * hits.times * (_SATURATION + 1) / (hits.times + damping)
        bm25, held = (np.bincount(hits.row, each, self.corpus.size) for each in (gains, importance))
        return bm25.astype(np.float32), np.minimum(held / self.whole_mass, 1, dtype=np.float32)

    def _filled(self, cover: np.ndarray) -> np.ndarray:
        guess = self._mean + (_COSINE_OF_FULL_COVER - self._mean) * np.sqrt(cover)
        return np.where(self._cosines > NO_VECTOR, self._cosines, guess)

    def _rough(self, meaning: np.ndarray, bm25: np.ndarray) -> np.ndarray:
        rough = meaning + 2 * np.minimum(bm25 / self.best_bm25, 2)
        for speaker in self.query.speakers:
            rough += 2 * (self.corpus.traits["speaker"] == speaker)
        if self.query.periods:
            rough += 3 * np.maximum(self.said_near, self.names_date)
        return rough


def rarity(holders: np.ndarray, population: int) -> np.ndarray:
    return np.log1p((np.maximum(population - holders, 0) + 0.5) / (holders + 0.5))


def _usual(cosines: np.ndarray) -> tuple[float, float]:
    weight = len(cosines) + _USUAL_ROWS
    mean = (cosines.sum() + _USUAL_ROWS * _USUAL_MEAN) / weight
    deviations = cosines - mean
    return float(mean), float(np.sqrt((deviations @ deviations + _USUAL_ROWS * _USUAL_SPREAD**2) / weight))


def _dated(corpus: Corpus, query: Query) -> np.ndarray:
    """Said in or soon after a period that the query names; said within it; names a date inside it."""
    near, within, names = found = np.zeros((3, corpus.size), np.float32)
    for first, last in query.past_periods:
        distance = np.maximum(2 * (first - corpus.days), corpus.days - last)
        np.maximum(near, np.exp(-distance.clip(0, 300) / _DAYS_TO_FADE), out=near)
        within[(corpus.days >= first) & (corpus.days < last)] = 1
    for first, last in query.periods:
        for starts, ends in corpus.traits["dates"].transpose(1, 2, 0):
            names[
                (starts < last) & (ends > first) & (ends - starts < _LOOSEST_MENTION_DAYS + last - first)
            ] = 1
    return found
