"""The first pass: every row's own match with the query, by words, meaning, speaker and date."""

from dataclasses import dataclass

import numpy as np

from memoryhub.core.traits import Flag
from memoryhub.search.ranking.corpus import NO_VECTOR, Corpus, Hits, Voice
from memoryhub.search.ranking.query import Query

_SATURATION = 1.2
_LENGTH_EFFECT = 0.4
# A few memories say little about how cosines spread, so this many typical ones are averaged in.
_USUAL_ROWS, _USUAL_MEAN, _USUAL_SPREAD = 20, 0.05, 0.09
# The cosine that a row without a vector is taken to have when it holds every term.
_COSINE_OF_FULL_COVER = 0.6
_DAYS_TO_FADE = 7
_LOOSEST_MENTION_DAYS = 40
_COPY_TERMS = 0.9  # of the query's, by weight
_COPY_LENGTH = 0.3
_WEAKEST_BEST = 0.25  # of the query's importance
TINY = 1e-6


@dataclass(frozen=True)
class Sight:
    """Which rows a reader may draw on. No other row moves a score, not even as a neighbour."""

    visible: np.ndarray
    unmasked: np.ndarray
    in_window: np.ndarray | None = None  # set for a context: the rows that the conversation itself supplies
    sampled: np.ndarray | None = None  # in a part of an index: the rows that were taken at random


class Matches:
    def __init__(self, corpus: Corpus, query: Query, vector: np.ndarray | None, sight: Sight) -> None:
        self.corpus, self.query, self.visible = corpus, query, sight.visible
        self._all_hits = corpus.words.hits(query.terms)
        self.hits = self._all_hits.within(sight.visible)
        if len(corpus.spans.terms):
            self.hits = self.hits.joined(corpus.spans.hits(query.terms).within(sight.unmasked))
        self.copies = self._copies_of_the_question()
        # These rows are ranked, but others are not compared with them: they match without being an answer.
        self.aside = self.copies if sight.in_window is None else self.copies | sight.in_window
        counted = sight.visible if sight.in_window is None else sight.visible & ~self.aside
        self.population = int(np.count_nonzero(counted))
        holders = np.bincount(self.hits.within(counted).term, minlength=len(query.terms))
        self.importance = query.weights * rarity(holders, self.population + _USUAL_ROWS)
        self.whole_mass = self.importance.sum() + TINY
        self.found_mass = self.importance[holders > 0].sum() + TINY
        self.names_stranger = bool(np.any(query.proper & (holders == 0)))
        self.bm25, self.cover = self._word_scores(self.hits)
        self.best_bm25 = self._best_bm25()
        self.bm25_spread = self.bm25[counted].std() + self.best_bm25 / 20 if self.population else 1.0
        self.kind_cover = self._kind_cover()
        self._cosines = corpus.vectors.cosines(vector, corpus.size)
        typical = counted if sight.sampled is None else counted & sight.sampled
        self.usual_cosine, self.spread = _usual(self._cosines[typical & (self._cosines > NO_VECTOR)])
        self.cosine = self._filled(self.cover)
        self.meaning = (self.cosine - self.usual_cosine) / self.spread
        self.said_near, self.said_within, self.names_date = _dated(corpus, query)
        self.rough = self._rough(self.meaning, self.bm25)

    def unseen(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Rough score, cosine and cover of rows out of sight. Without numbers, so a count confirms none."""
        hits = self._all_hits
        bm25, cover = self._word_scores(
            Hits(hits.term, hits.row, hits.times * ~self.query.numeric[hits.term])
        )
        cosine = self._filled(cover)
        return self._rough((cosine - self.usual_cosine) / self.spread, bm25)[rows], cosine[rows], cover[rows]

    @property
    def date_found(self) -> bool:
        """Whether the query names a period, and something was said in it or about it."""
        dated = (self.said_near > 0.5) | (self.names_date > 0) if self.query.periods else False
        return bool(np.any(dated & self.visible))

    def lacks_a_vector(self, rows: np.ndarray) -> np.ndarray:
        return self._cosines[rows] <= NO_VECTOR

    def measured_cosine(self, row: int) -> float | None:
        return round(float(self._cosines[row]), 3) if self._cosines[row] > NO_VECTOR else None

    def _copies_of_the_question(self) -> np.ndarray:
        """The turns in which the person asked what the query asks, in much the same words."""
        corpus, query = self.corpus, self.query
        if not query.is_asking:
            return np.zeros(corpus.size, bool)
        held = np.bincount(self.hits.row, query.weights[self.hits.term], corpus.size)
        same_length = np.abs(corpus.traits["letters"] / max(query.letters, 1) - 1) <= _COPY_LENGTH
        asking = corpus.has(Flag.QUESTION | Flag.ONLY_ASKS) | (corpus.traits["asking"] > 0)
        by_user = corpus.places["voice"] == Voice.USER
        return (held > _COPY_TERMS * query.weights.sum()) & same_length & asking & by_user

    def _best_bm25(self) -> float:
        """Of the rows that tell something. It is never so low that any shared word looks like a match."""
        telling = ~self.aside & ~self.corpus.has(Flag.ONLY_ASKS)
        return max(self.bm25[telling].max(initial=0), _WEAKEST_BEST * self.whole_mass)

    def _kind_cover(self) -> np.ndarray:
        """The share of the query's importance that each row holds only as an instance of a kind."""
        instances, size = self.query.instances, self.corpus.size
        if not len(instances.terms):
            return np.zeros(size, np.float32)
        hits = self.corpus.words.hits(instances.terms).within(self.visible)
        pairs, held = np.unique(instances.phrases[hits.term] * size + hits.row, return_counts=True)
        phrases, rows = np.divmod(pairs, max(size, 1))
        whole = held == np.bincount(instances.phrases)[phrases]
        phrases, rows = phrases[whole], rows[whole]
        # An instance that comes up all the time says as little as any common word.
        holders = np.bincount(phrases)[phrases]
        rare = rarity(holders, self.population + _USUAL_ROWS) / rarity(
            np.ones(1), self.population + _USUAL_ROWS
        )
        shares = rare * (instances.stands_for @ self.importance)[phrases] / self.whole_mass
        return highest_at(rows, shares, size)

    def _word_scores(self, hits: Hits) -> tuple[np.ndarray, np.ndarray]:
        """BM25, and the share of the query's importance that each row holds."""
        importance = self.importance[hits.term] * (hits.times > 0)
        damping = _SATURATION * (1 - _LENGTH_EFFECT + _LENGTH_EFFECT * self.corpus.lengths[hits.row])
        gains = importance * hits.times * (_SATURATION + 1) / (hits.times + damping)
        bm25, held = (np.bincount(hits.row, each, self.corpus.size) for each in (gains, importance))
        return bm25.astype(np.float32), np.minimum(held / self.whole_mass, 1, dtype=np.float32)

    def _filled(self, cover: np.ndarray) -> np.ndarray:
        guess = self.usual_cosine + (_COSINE_OF_FULL_COVER - self.usual_cosine) * np.sqrt(cover)
        return np.where(self._cosines > NO_VECTOR, self._cosines, guess)

    def _rough(self, meaning: np.ndarray, bm25: np.ndarray) -> np.ndarray:
        rough = meaning + 2 * np.minimum(bm25 / self.best_bm25, 2) + 2 * self.kind_cover
        for speaker in self.query.speakers:
            rough += 2 * (self.corpus.traits["speaker"] == speaker)
        if self.query.periods:
            rough += 3 * np.maximum(self.said_near, self.names_date)
        return rough


def rarity(holders: np.ndarray, population: int) -> np.ndarray:
    return np.log1p((np.maximum(population - holders, 0) + 0.5) / (holders + 0.5))


def highest_at(places: np.ndarray, values: np.ndarray, size: int) -> np.ndarray:
    """For each of `size` places, the highest of its values, or 0."""
    highest = np.zeros(size, np.float32)
    np.maximum.at(highest, places, values.astype(np.float32))  # many times slower if the types differ
    return highest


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
