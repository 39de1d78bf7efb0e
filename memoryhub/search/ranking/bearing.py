"""The chance that a memory bears on a turn of a conversation, which decides what a context quotes.

It is the product of two chances: that the turn needs any memory, and that this is one that it needs.
Most turns need none, and those that do often share no word with it. So, unlike a recall's score, this
weighs the kind of memory: a preference matters to a request for advice, and an old calculation does not.
"""

from collections.abc import Mapping

import numpy as np

from memoryhub.core.traits import Flag
from memoryhub.search.ranking.calibration import chance, size_of, spread_of
from memoryhub.search.ranking.corpus import Voice
from memoryhub.search.ranking.features import Candidates
from memoryhub.search.ranking.matching import Matches

# A query is about a row whose cosine or term cover reaches these.
ABOUT_COSINE, ABOUT_COVER = 0.33, 0.5
# A warning or a preference needs a lower cosine: a painkiller allergy matters to a question about a headache.
_NEAR_AN_ESSENTIAL, _NEAR_A_TASTE = 0.18, 0.25
_CLOSE = 0.45  # for a request that is not about the person
_LEADERS, _BEST_FEW = 10, 3
_USUAL_TOTALS = (-2, 12)
# Below this chance of needing any memory, a turn gets only the line or two that stand out.
_LIKELY_NEED, _WHEN_UNLIKELY = 0.48, 0.015
_WHEN_IMPERSONAL = 0.006  # in its place, for a question that anyone might ask
_LEAST_SHARE_OF_A_LEADER = 0.02
_SURE_NEED, _LONG_SHOT, _LONG_SHOT_FACTOR = 0.95, 0.004, 6
# Even among few memories, a row or its neighbour must reach one of these to be quoted.
# They are enough only for the leading rows, and for a taste when advice is wanted.
_LEAST_COSINE, _LEAST_FOR_A_TASTE, _LEAST_COVER = 0.18, 0.1, 0.15
_LEAST_FROM_A_NEIGHBOUR, _LEAST_QUESTION_MEANING, _LEAST_LINK = 0.2, 2, 0.2
_LEAST_FOR_WHAT_TELLS_NOTHING = 0.4  # cosine or cover, of an old question or of the assistant's words


class Judged:
    """The candidates of one query. `totals` are their rank scores, and `order` puts the best first."""

    def __init__(self, candidates: Candidates, totals: np.ndarray, order: np.ndarray) -> None:
        matches, rows = candidates.matches, candidates.rows[order]
        self._candidates, self._order, self._matches = candidates, order, matches
        self._counted = ~matches.aside[rows]
        self._leading = self._counted & (self._counted.cumsum() <= _LEADERS)
        self._best = best_of(totals[order], ~self._counted)
        self._gaps = np.minimum(totals[order] - self._best, 0)
        self._cosines, self._covers = matches.cosine[rows], matches.cover[rows]
        self._kinds = matches.kind_cover[rows]
        flags, voices = matches.corpus.traits["flags"][rows], matches.corpus.places["voice"][rows]
        distilled = voices == Voice.DISTILLED
        self._only_asks = Flag.ONLY_ASKS.is_in(flags)
        self._assistant = (voices == Voice.ASSISTANT) & ("assistant" not in matches.query.asks)
        self._lasting = (distilled | Flag.LASTING.is_in(flags)) & ~self._assistant & ~self._only_asks
        self._foreign = Flag.UNSPACED.is_in(flags) == matches.query.language.spaced
        self._advice = "advice" in matches.query.asks

    def bearings(self, weights: Mapping[str, Mapping[str, float]]) -> np.ndarray:
        """Best row first."""
        need = float(chance(self.need(), weights["need"]))
        shares = chance(self.share(), weights["share"]) * self._has_support()
        if need < _LIKELY_NEED:
            is_theirs = self._matches.query.personal or self._advice
            return need * shares * (_WHEN_UNLIKELY if is_theirs else _WHEN_IMPERSONAL)
        if need >= _SURE_NEED:  # Then even an unlikely row is worth its tokens.
            shares = np.maximum(shares, np.minimum(_LONG_SHOT_FACTOR * shares, _LONG_SHOT))
        # Keep the runners-up too: the best row may be outdated, or only a part of the answer.
        about = (self._cosines >= ABOUT_COSINE) | (self._covers >= ABOUT_COVER)
        close_behind = self._leading & about & ~self._only_asks
        return need**2 * np.maximum(shares, _LEAST_SHARE_OF_A_LEADER * close_behind)

    def need(self) -> dict[str, float]:
        matches, query = self._matches, self._matches.query
        telling = self._leading & ~self._only_asks & ~self._assistant
        return {
            "bias": 1.0,
            "best_total": float(np.clip(self._best, *_USUAL_TOTALS)),
            "best_cosine": self._cosines[telling].max(initial=0),
            "best_lasting_cosine": self._cosines[self._counted & self._lasting].max(initial=0),
            "best_cover": self._covers[self._leading & ~self._only_asks].max(initial=0),
            "best_kind": self._kinds[telling].max(initial=0),
            "usual_cosine": matches.usual_cosine,
            "spread": spread_of(matches),
            "foreign": float(self._foreign[telling][:1].sum()),
            "speaker_named": float(bool(query.speakers)),
            "date_found": float(matches.date_found),
            "personal": float(query.personal),
            "advice": float(self._advice),
            "recollects": float(query.personal and not self._advice and bool(query.asks)),
            "rows": size_of(matches),
        }

    def share(self) -> dict[str, np.ndarray]:
        everywhere = np.ones(len(self._gaps))
        return {
            "bias": everywhere,
            "gap": self._gaps,
            "rivals": everywhere * np.log(max(np.exp(self._gaps[self._counted]).sum(), 1)),
            "cosine": self._cosines,
            "cover": self._covers,
            "only_asks": self._only_asks,
        }

    def _has_support(self) -> np.ndarray:
        """Among few memories one is always the best, so a rank alone shows nothing."""
        matches, neighbours = self._matches, self._candidates.features["neighbours"]
        if matches.query.speakers:
            return np.ones(len(self._gaps), bool)
        least_cosine = np.where(self._lasting & self._advice, _LEAST_FOR_A_TASTE, _LEAST_COSINE)
        own = (self._cosines >= least_cosine) | (self._covers >= _LEAST_COVER) | (self._kinds > 0)
        clearly = (self._cosines >= ABOUT_COSINE) | (self._covers >= 2 * _LEAST_COVER) | (self._kinds > 0)
        beside = (
            neighbours["window_adds"] * matches.found_mass >= _LEAST_FROM_A_NEIGHBOUR * matches.whole_mass
        )
        beside |= self._candidates.features["second_hop"]["linked_from_a_good_match"] >= _LEAST_LINK
        beside |= neighbours["question_cosine"] >= _LEAST_QUESTION_MEANING
        dated = (matches.said_within + matches.names_date)[self._candidates.rows] > 0
        close = np.maximum(self._cosines, self._covers) >= _LEAST_FOR_WHAT_TELLS_NOTHING
        tells = ~self._only_asks & ~self._assistant
        hinted = (self._leading | (self._lasting & self._advice)) & (own | beside[self._order])
        return close | (tells & (clearly | hinted | dated[self._order]))


def best_of(totals: np.ndarray, aside: np.ndarray) -> float:
    """The total against which the others are measured."""
    return totals.max() if aside.all() else totals[~aside].max()


def by_itself(matches: Matches, rows: np.ndarray, cosines: np.ndarray, covers: np.ndarray) -> np.ndarray:
    """Whether each row bears on the query by its own words, whatever the turns around it say."""
    flags = matches.corpus.traits["flags"][rows]
    least = np.full(len(rows), ABOUT_COSINE)
    if "advice" in matches.query.asks:
        least[Flag.LASTING.is_in(flags)] = _NEAR_A_TASTE
        least[Flag.ESSENTIAL.is_in(flags)] = _NEAR_AN_ESSENTIAL
    elif matches.query.personal:
        least[Flag.ESSENTIAL.is_in(flags)] = _NEAR_A_TASTE
    return (cosines >= least) | (covers >= ABOUT_COVER)


def missed(matches: Matches, unseen: np.ndarray, listed: np.ndarray) -> np.ndarray:
    """Those of the `unseen` rows that bear on the query, and would have been among its best matches."""
    rough, cosines, covers = matches.unseen(unseen)
    bar = np.sort(np.concatenate([rough, matches.rough[listed]]))[-_BEST_FEW:][0]
    is_about_them = matches.query.personal or "advice" in matches.query.asks
    warns = matches.corpus.has(Flag.ESSENTIAL)[unseen] & is_about_them
    is_close = is_about_them | (np.maximum(cosines, covers) >= _CLOSE)
    bears = ((rough >= bar) & is_close | warns) & by_itself(matches, unseen, cosines, covers)
    # Without its vector, nothing shows that a warning is beside the point.
    return unseen[bears | (warns & matches.lacks_a_vector(unseen))]
