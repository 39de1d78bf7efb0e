"""Shares the places of one list among several indexes: a person's own, and their spaces'.

Scores are calibrated within an index, and every index has a best match, so they cannot simply be sorted
together. Places are shared as seats are among parties: an index's claim to its k-th place is its weight
divided by k. The constants were chosen on LoCoMo, MemoryBank and the model-written sets.
"""

from collections.abc import Sequence
from math import log, log10
from typing import NamedTuple

import numpy as np

from memoryhub.search.ranking.calibration import subject_evidence
from memoryhub.search.ranking.matching import Matches
from memoryhub.search.ranking.ranker import WEIGHTS

_LEADERS = 5
_CALIBRATED_ROWS = 1_000
_FOR_SIZE = 3  # In a larger index, the best match is better by chance alone.
_FOR_OWN = 2
_ODDS_A_FACTOR = 6  # So much more in log odds makes a weight e times as large.
_MARGIN = 1  # by which the whole ranker may find an index more on the subject than the first pass did
_SURELY_ON_SUBJECT = 20  # log odds that a large space seldom reaches by chance
_TRUST_IN_BEARINGS = 0.7


class Offer(NamedTuple):
    """What one index has for the list."""

    odds: float  # see `odds_on_subject`
    size: int
    bearings: Sequence[float]  # of its results, best first


def odds_on_subject(matches: Matches, eligible: np.ndarray) -> float:
    """The log odds that the index has anything on the query's subject, from the first pass alone."""
    rows = np.flatnonzero(eligible)
    if not len(rows):
        return -np.inf
    rows = rows[np.argsort(-matches.rough[rows])[:_LEADERS]]
    evidence = subject_evidence(matches, matches.cosine[rows], matches.cover[rows])
    return float(sum(WEIGHTS["subject"][name] * value for name, value in evidence.items()))


def may_reach(odds: float, min_score: float) -> bool:
    """Whether an index is worth ranking. No score exceeds the chance that its index is on the subject."""
    return (1 + np.tanh((odds + _MARGIN) / 2)) / 2 >= min_score


def may_get_a_place(own: Offer, space: Offer, limit: int) -> bool:
    """False if the person's own results fill the list ahead of whatever the space has."""
    is_full = len(own.bearings) >= limit
    return not is_full or _rank(_fair_odds(space), 0) < _rank(_fair_odds(own) + _FOR_OWN, limit - 1)


def places(own: Offer, spaces: Sequence[Offer], *, for_them: bool = False) -> list[tuple[int, int]]:
    """Each offered result, best first, as its index and its place there. Index 0 is the person's own.

    `for_them` says that the person wants something chosen for them. A stranger's taste then bears on the
    query as well as their own does, so a space's bearings, and its best result, get no special trust.
    """
    own_odds = _fair_odds(own) + _FOR_OWN
    claims = [(_rank(own_odds, place), 0, place) for place in range(len(own.bearings))]
    for index, space in enumerate(spaces, 1):
        odds = _fair_odds(space)
        doubt = _doubt(space, own_odds) if own.bearings else 0
        if not for_them:
            doubt *= 1 - min(1, _TRUST_IN_BEARINGS * sum(space.bearings))
        for place in range(len(space.bearings)):
            claims.append((_rank(odds - doubt if place or for_them else odds, place), index, place))
    return [(index, place) for _, index, place in sorted(claims)]


def _rank(odds: float, place: int) -> float:
    return log(place + 1) - odds / _ODDS_A_FACTOR


def _fair_odds(offer: Offer) -> float:
    return offer.odds - _FOR_SIZE * log(max(1, offer.size / _CALIBRATED_ROWS))


def _doubt(space: Offer, own_odds: float) -> float:
    """What a large space gives up for each result after its best, as far as they do not bear on the query.

    It has something on almost any subject. What a person needs of their own, such as their diet when they
    ask where to eat, often shares no word with the query, so their own low odds do not speak for the space.
    """
    largeness = min(1, log10(max(1, space.size / _CALIBRATED_ROWS)))
    return largeness * max(0, _SURELY_ON_SUBJECT - own_odds)
