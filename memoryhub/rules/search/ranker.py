"""Picks candidates, orders them with a linear model, and gives each its calibrated score."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from importlib.resources import files

import numpy as np

from memoryhub.rules.search.calibration import chance, row_evidence, subject_evidence
from memoryhub.rules.search.features import Candidates
from memoryhub.rules.search.matching import Matches

Weights = Mapping[str, Mapping[str, float]]
# Given rows, says which of them pass a test that is too dear to put to all.
Screen = Callable[[np.ndarray], np.ndarray]

WEIGHTS: Weights = json.loads(files(__package__).joinpath("weights.json").read_text())
SEEDS = 64
_ROWS_A_SEED, _MOST_SEEDS = 16, 2000
_SHARE_WITH_NEIGHBOURS = 3 / 8
_LARGEST_BATCH = 2048
_MARGIN = 0.01
_FACT_BONUS = 0.5
_OUTDATED_PENALTY = 0.5
_LATEST_BONUS = 0.5
_DAYS_TO_GROW_OLD = 60
_ABOUT_COSINE = 0.33
_ABOUT_COVER = 0.5


@dataclass(frozen=True)
class Ranking:
    """Best first. `parts` add up to `totals`, which set the order."""

    rows: np.ndarray
    scores: np.ndarray
    totals: np.ndarray
    parts: dict[str, np.ndarray]
    subject: float  # the chance that anything remembered is on the subject


def shortlist(matches: Matches, eligible: np.ndarray, count: int, screen: Screen | None = None) -> np.ndarray:
    """The rows that match best by themselves, and the turns around the very best."""
    rows = np.flatnonzero(eligible)
    # Among more rows, more outdo the right one by chance. A screen costs by the row, so it gets no extra.
    count = max(count, SEEDS, 0 if screen else min(len(rows) // _ROWS_A_SEED, _MOST_SEEDS))
    if screen is None and len(rows) > count:
        rows = rows[np.argpartition(-matches.rough[rows], count)[:count]]
    rows = rows[np.argsort(-matches.rough[rows], kind="stable")]
    seeds = rows if screen is None else _first_passing(rows, count, screen)
    corpus, best = matches.corpus, seeds[: int(count * _SHARE_WITH_NEIGHBOURS)]
    following = corpus.after[best]
    around = np.zeros(corpus.size + 1, bool)
    around[np.concatenate([corpus.before[best], following, corpus.after[following]])] = True
    around[seeds] = False
    others = np.flatnonzero(around[:-1] & eligible)
    return np.concatenate([seeds, others if screen is None else others[screen(others)]])


def rank(
    matches: Matches,
    rows: np.ndarray,
    adjustments: Mapping[str, np.ndarray] | None = None,
    *,
    above: Mapping[int, int] | None = None,
    weights: Weights = WEIGHTS,
) -> Ranking:
    """`adjustments` are further parts, for each of `rows`. `above` maps a row to one that must outrank it."""
    parts = {
        part: np.array([weights["ranking"][name] for name in features]) @ np.array(list(features.values()))
        for part, features in Candidates(matches, rows).features().items()
    }
    best = sum(parts.values()).max()  # type: ignore[union-attr]
    parts |= adjustments or {}
    if above:
        parts["supersedes"] = _lifts(rows, np.sum(list(parts.values()), axis=0), above)
    totals = np.sum(list(parts.values()), axis=0)
    order = np.lexsort((-matches.corpus.places["time"][rows], -totals))
    rows, totals = rows[order], totals[order]
    cosines, covers = matches.cosine[rows], matches.cover[rows]
    subject = float(chance(subject_evidence(matches, cosines, covers), weights["subject"]))
    own = chance(row_evidence(totals - best, cosines, covers), weights["row"])
    scores = subject * np.maximum.accumulate(own[::-1])[::-1]  # as good as anything that it outranks
    return Ranking(rows, scores, totals, {part: values[order] for part, values in parts.items()}, subject)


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
    return (matches.cosine[rows] >= _ABOUT_COSINE) | (matches.cover[rows] >= _ABOUT_COVER)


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


def _first_passing(rows: np.ndarray, count: int, screen: Screen) -> np.ndarray:
    passed, start, size = rows[:0], 0, count
    while len(passed) < count and start < len(rows):
        batch = rows[start : start + size]
        passed = np.concatenate([passed, batch[screen(batch)]])
        start, size = start + size, min(2 * size, _LARGEST_BATCH)
    return passed[:count]


def _lifts(rows: np.ndarray, totals: np.ndarray, above: Mapping[int, int]) -> np.ndarray:
    places = {row: place for place, row in enumerate(rows.tolist())}
    lifts = np.zeros(len(rows))
    for lower, upper in above.items():
        place = places[upper]
        lifts[place] = max(lifts[place], totals[places[lower]] - totals[place] + _MARGIN)
    return lifts
