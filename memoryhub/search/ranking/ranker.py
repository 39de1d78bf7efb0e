"""Picks candidates, orders them with a linear model, and gives each its calibrated score."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from importlib.resources import files

import numpy as np

from memoryhub.core.traits import Flag
from memoryhub.search.ranking.bearing import ABOUT_COSINE, ABOUT_COVER, Judged, best_of
from memoryhub.search.ranking.calibration import chance, row_evidence, subject_evidence
from memoryhub.search.ranking.features import Candidates, SecondHop
from memoryhub.search.ranking.matching import Matches

Weights = Mapping[str, Mapping[str, float]]
# Given rows, says which of them pass a test that is too costly to run on every row.
Screen = Callable[[np.ndarray], np.ndarray]

WEIGHTS: Weights = json.loads(files(__package__).joinpath("weights.json").read_text())
SEEDS = 64
_ROWS_A_SEED, _MOST_SEEDS = 16, 2000
_SHARE_WITH_NEIGHBOURS = 3 / 8
_LARGEST_BATCH = 2048
_ONLY_ASKS_HANDICAP = 2.0
_WHOLE_QUERY_HANDICAP = 1.0
_LEAST_BEARING = 0.05
_MARGIN = 0.01
_FACT_BONUS = 0.5
_OUTDATED_PENALTY = 0.5
_LATEST_BONUS = 0.5
_DAYS_TO_GROW_OLD = 60


@dataclass(frozen=True)
class Ranking:
    """Best first. `parts` add up to `totals`, which set the order."""

    rows: np.ndarray
    totals: np.ndarray
    parts: dict[str, np.ndarray]
    scores: np.ndarray  # for a recall
    bearings: np.ndarray  # for a context
    subjects: np.ndarray  # the chance that anything remembered is on the subject
    questions: np.ndarray  # which of the query's questions each row answers best; 0 is the whole query

    def reordered(self, order: np.ndarray) -> "Ranking":
        return Ranking(
            self.rows[order],
            self.totals[order],
            {part: values[order] for part, values in self.parts.items()},
            _never_rising(self.scores[order]),
            self.bearings[order],
            self.subjects[order],
            self.questions[order],
        )


def shortlist(
    matches: Matches, eligible: np.ndarray, count: int, screen: Screen | None = None
) -> tuple[np.ndarray, SecondHop]:
    """The rows that match best by themselves, the turns around the very best, and where those lead."""
    rows = np.flatnonzero(eligible)
    # In a large corpus more rows beat the right one by chance, so take more, unless each must be screened.
    count = max(count, SEEDS, 0 if screen else min(len(rows) // _ROWS_A_SEED, _MOST_SEEDS))
    promise = matches.rough[rows] - _ONLY_ASKS_HANDICAP * matches.corpus.has(Flag.ONLY_ASKS)[rows]
    if screen is None and len(rows) > count:
        best = np.argpartition(-promise, count)[:count]
        rows, promise = rows[best], promise[best]
    rows = rows[np.argsort(-promise, kind="stable")]
    seeds = rows if screen is None else _first_passing(rows, count, screen)
    corpus, best = matches.corpus, seeds[: int(count * _SHARE_WITH_NEIGHBOURS)]
    hop = SecondHop(matches, seeds)
    following = corpus.threads.after[best]
    around = np.zeros(corpus.size + 1, bool)
    around[
        np.concatenate(
            [corpus.threads.before[best], following, corpus.threads.after[following], hop.candidates()]
        )
    ] = True
    around[seeds] = False
    others = np.flatnonzero(around[:-1] & eligible)
    return np.concatenate([seeds, others if screen is None else others[screen(others)]]), hop


def rank(
    candidates: Candidates,
    adjustments: Mapping[str, np.ndarray] | None = None,
    *,
    weights: Weights = WEIGHTS,
) -> Ranking:
    """`adjustments` are further parts, for each of the candidates."""
    matches, rows = candidates.matches, candidates.rows
    parts = {
        part: np.array([weights["ranking"][name] for name in features]) @ np.array(list(features.values()))
        for part, features in candidates.features.items()
    }
    fitted = np.sum(list(parts.values()), axis=0)
    best = best_of(fitted, matches.copies[rows])
    parts |= adjustments or {}
    totals = np.sum(list(parts.values()), axis=0)
    order = np.lexsort((-matches.corpus.places["time"][rows], -totals))
    bearings = Judged(candidates, totals, order).bearings(weights)
    rows, totals = rows[order], totals[order]
    cosines, covers = matches.cosine[rows], matches.cover[rows]
    subject = float(chance(subject_evidence(matches, cosines, covers), weights["subject"]))
    own = chance(row_evidence(totals - best, cosines, covers), weights["row"])
    return Ranking(
        rows,
        totals,
        {part: values[order] for part, values in parts.items()},
        scores=subject * _never_rising(own),
        bearings=bearings,
        subjects=np.full(len(rows), subject),
        questions=np.zeros(len(rows), int),
    )


def interleaved(rankings: Sequence[Ranking]) -> Ranking:
    """One list from those of a whole query and of each question in it, so that every answer leads.

    The lists are shifted until their best rows are level, and a row takes its best place in any.
    """
    if len(rankings) == 1:
        return rankings[0]
    shifts = [
        rankings[0].totals[0] - each.totals[0] + np.log(each.bearings[0] + _LEAST_BEARING)
        for each in rankings
    ]
    shifts[0] -= _WHOLE_QUERY_HANDICAP
    sizes = [len(each.rows) for each in rankings]
    shift = np.repeat(shifts, sizes)

    def joined(name: str) -> np.ndarray:
        return np.concatenate([getattr(each, name) for each in rankings])

    parts = {part: np.concatenate([each.parts[part] for each in rankings]) for part in rankings[0].parts}
    every = Ranking(
        joined("rows"),
        joined("totals") + shift,
        parts | {"question": shift},
        joined("scores"),
        joined("bearings"),
        joined("subjects"),
        np.repeat(np.arange(len(rankings)), sizes),
    )
    order = np.argsort(-every.totals, kind="stable")
    _, first_places = np.unique(every.rows[order], return_index=True)
    return every.reordered(order[np.sort(first_places)])


def lifted(ranking: Ranking, above: Mapping[int, int]) -> Ranking:
    """`above` maps a row to one that must outrank it."""
    places = {row: place for place, row in enumerate(ranking.rows.tolist())}
    lifts, bearings = np.zeros(len(places)), ranking.bearings.copy()
    for lower, upper in ((places[lower], places[upper]) for lower, upper in above.items()):
        lifts[upper] = max(lifts[upper], ranking.totals[lower] - ranking.totals[upper] + _MARGIN)
        bearings[upper] = max(bearings[upper], bearings[lower])
    totals, parts = ranking.totals + lifts, ranking.parts | {"supersedes": lifts}
    raised = replace(ranking, totals=totals, parts=parts, bearings=bearings)
    return raised.reordered(np.argsort(-totals, kind="stable"))


def standing(
    matches: Matches, rows: np.ndarray, facts: np.ndarray, strengths: np.ndarray, outdated: np.ndarray
) -> dict[str, np.ndarray]:
    """Adjustments for what the labelled conversations lack, so their weights are set and not fitted."""
    days = matches.corpus.days[rows]
    recency = np.where(facts, 1, np.exp((days - days.max()) / _DAYS_TO_GROW_OLD))
    return {
        "standing": _FACT_BONUS * facts - _OUTDATED_PENALTY * outdated,
        "recency": _LATEST_BONUS * recency * ("latest" in matches.query.asks),
        "decay": np.log(np.maximum(strengths, 0.01)),  # a factor on the odds
    }


def is_about(matches: Matches, rows: np.ndarray) -> np.ndarray:
    """Whether the query is about each row itself, and not only near it in a conversation."""
    return (matches.cosine[rows] >= ABOUT_COSINE) | (matches.cover[rows] >= ABOUT_COVER)


def would_be_listed(
    matches: Matches, unseen: np.ndarray, listed: np.ndarray, limit: int, min_score: float
) -> np.ndarray:
    """Those of the `unseen` rows that match well enough by themselves to have had a place in the list."""
    rough, cosines, covers = matches.unseen(unseen)
    rivals = np.concatenate([rough, matches.rough[listed]])
    bar = np.sort(rivals)[-limit:][0]
    order = np.argsort(-rough)[: np.count_nonzero(rough >= bar)][:limit]
    if not len(order):
        return order
    cosines, covers = cosines[order], covers[order]
    subject = chance(subject_evidence(matches, cosines, covers), WEIGHTS["subject"])
    own = chance(row_evidence(rough[order] - rivals.max(), cosines, covers), WEIGHTS["row"])
    return unseen[order[subject * own >= min_score]]


def _never_rising(scores: np.ndarray) -> np.ndarray:
    """Raises each row's score to the best of the rows below it, so that scores fall with rank."""
    return np.maximum.accumulate(scores[::-1])[::-1]


def _first_passing(rows: np.ndarray, count: int, screen: Screen) -> np.ndarray:
    passed, start, size = rows[:0], 0, count
    while len(passed) < count and start < len(rows):
        batch = rows[start : start + size]
        passed = np.concatenate([passed, batch[screen(batch)]])
        start, size = start + size, min(2 * size, _LARGEST_BATCH)
    return passed[:count]
