"""Picks, for a context, among the notes that were learnt from a person's words.

They are searched apart from the turns. A person has few, and each tells something, so meaning alone orders
them well, where among all the turns a preference is lost beneath chat that merely shares the request's words.
"""

from typing import NamedTuple

import numpy as np

from memoryhub.search.ranking.bearing import ABOUT_COSINE, ABOUT_COVER
from memoryhub.search.ranking.matching import Matches

_WORDS = 0.3  # the weight of shared words beside the cosine


class _Reach(NamedTuple):
    most: int
    least: float  # closeness


_FOR_A_CHOICE = _Reach(7, 0.14)
_FOR_ADVICE = _Reach(5, 0.16)
_FOR_THE_PERSON = _Reach(3, ABOUT_COSINE)  # any other request that says "I" or "my"
_OTHERWISE = _Reach(2, 0.42)


def wants_advice(matches: Matches) -> bool:
    """If so, the person's circumstances matter even though the request does not name them."""
    query = matches.query
    return not query.speakers and ("advice" in query.asks or query.wants_a_choice or not query.asks)


def is_for_them(matches: Matches) -> bool:
    """Whether the person wants something chosen for them. Their tastes then matter, however worded."""
    return matches.query.wants_a_choice and not matches.query.speakers


def closest(matches: Matches, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Those of `rows` that may bear on the query, best first, and how close each is."""
    _, cosines, covers = matches.unseen(rows)
    closeness = np.maximum(cosines + _WORDS * covers, ABOUT_COSINE * (covers >= ABOUT_COVER))
    reach = _reach(matches)
    best = np.argsort(-closeness, kind="stable")[: reach.most]
    best = best[closeness[best] >= reach.least]
    return rows[best], closeness[best]


def _reach(matches: Matches) -> _Reach:
    if is_for_them(matches):
        return _FOR_A_CHOICE
    if "advice" in matches.query.asks:
        return _FOR_ADVICE
    return _FOR_THE_PERSON if matches.query.personal else _OTHERWISE
