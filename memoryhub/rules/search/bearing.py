"""The chance that a memory bears on a turn of a conversation, which decides what a context quotes.

It is the product of two chances: that the turn needs any memory, and that this is one that it needs.
Most turns need none, and those that do often share no word with it. So who says what counts here,
as it does not in a recall's score: a taste bears on a request for advice, and an old sum on nothing.
"""

import numpy as np

from memoryhub.rules.search.calibration import size_of
from memoryhub.rules.search.corpus import Voice
from memoryhub.rules.search.matching import Matches
from memoryhub.rules.search.traits import Flag

# From here on, a query is about a row.
ABOUT_COSINE, ABOUT_COVER = 0.33, 0.5
# A warning or a taste matters to a request that is only in its field: a painkiller to a headache.
_NEAR_AN_ESSENTIAL, _NEAR_A_TASTE = 0.18, 0.25
_LEADERS = 10
_MANY_TERMS = 12


class Judged:
    """Rows, best first. `gaps` is how far each one's rank score lies below the best."""

    def __init__(
        self, matches: Matches, rows: np.ndarray, gaps: np.ndarray, cosines: np.ndarray, covers: np.ndarray
    ) -> None:
        self._matches, self._rows = matches, rows
        self._gaps, self._cosines, self._covers = np.minimum(gaps, 0), cosines, covers
        flags, voices = matches.corpus.traits["flags"][rows], matches.corpus.places["voice"][rows]
        distilled = voices == Voice.DISTILLED
        self._only_asks = flags & Flag.ONLY_ASKS > 0
        self._assistant = (voices == Voice.ASSISTANT) & ("assistant" not in matches.query.asks)
        self._lasting = (distilled | (flags & Flag.LASTING > 0)) & ~self._assistant & ~self._only_asks
        self._foreign = (flags & Flag.CHINESE > 0) != (matches.query.language == "zh")

    def need(self) -> dict[str, float]:
        matches, query = self._matches, self._matches.query
        counted = ~matches.aside[self._rows]
        leading = counted & (counted.cumsum() <= _LEADERS)
        telling = leading & ~self._only_asks & ~self._assistant
        advice = "advice" in query.asks
        return {
            "bias": 1.0,
            "best_cosine": self._cosines[telling].max(initial=0),
            "best_lasting_cosine": self._cosines[counted & self._lasting].max(initial=0),
            "best_cover": self._covers[telling].max(initial=0),
            "any_cover": self._covers[leading & ~self._only_asks].max(initial=0),
            "foreign": float(self._foreign[telling][:1].sum()),
            "speaker_named": float(bool(query.speakers)),
            "date_found": float(matches.date_found),
            "personal": float(query.personal),
            "advice": float(advice),
            "recollects": float(query.personal and not advice and bool(query.asks)),
            "chinese": float(query.language == "zh"),
            "rows": size_of(matches),
            "terms": np.log1p(min(query.weights.sum(), _MANY_TERMS)),
        }

    def share(self) -> dict[str, np.ndarray]:
        matches, everywhere = self._matches, np.ones(len(self._rows))
        counted = ~matches.aside[self._rows]
        return {
            "bias": everywhere,
            "gap": self._gaps,
            "rivals": everywhere * np.log(max(np.exp(self._gaps[counted]).sum(), 1)),
            "speaker_named": everywhere * bool(matches.query.speakers),
            "cosine": self._cosines,
            "cover": self._covers,
            "only_asks": self._only_asks,
            "lasting_for_advice": self._lasting * ("advice" in matches.query.asks),
        }


def by_itself(matches: Matches, rows: np.ndarray, cosines: np.ndarray, covers: np.ndarray) -> np.ndarray:
    """Whether each row bears on the query by its own words, whatever the turns around it say."""
    flags = matches.corpus.traits["flags"][rows]
    least = np.full(len(rows), ABOUT_COSINE)
    if "advice" in matches.query.asks:
        least[flags & Flag.LASTING > 0] = _NEAR_A_TASTE
    least[flags & Flag.ESSENTIAL > 0] = _NEAR_AN_ESSENTIAL
    return (cosines >= least) | (covers >= ABOUT_COVER)


def missed(matches: Matches, unseen: np.ndarray, listed: np.ndarray) -> np.ndarray:
    """Those of the `unseen` rows that bear on the query, and would have been among its best matches."""
    rough, cosines, covers = matches.unseen(unseen)
    flags = matches.corpus.traits["flags"][unseen]
    bar = np.sort(np.concatenate([rough, matches.rough[listed]]))[-_LEADERS:][0]
    leading = (rough >= bar) | (flags & Flag.ESSENTIAL > 0)
    return unseen[leading & by_itself(matches, unseen, cosines, covers)]
