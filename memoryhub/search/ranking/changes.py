"""Pairs a memory with the later turns that correct or cancel it.

"Ok make it 2200" shares no word with "trip budget is 1800", so no search finds it. It is known by its
wording and its place. A wrong pair adds one line to the prompt, but a missed one gives
the model a stale answer.
"""

import numpy as np

from memoryhub.core.traits import Flag
from memoryhub.search.ranking.corpus import Corpus, Voice
from memoryhub.search.ranking.matching import Matches

_TERSE = 60  # letters: such a turn seldom names what it changes
_REACH = 4  # of the person's turns, within which a terse change follows what it changes
_REACH_OF_A_NUMBER = 40  # for a new number that has had no other number before it
_SOON = 7 * 86_400  # seconds
_MOST_CANDIDATES = 500
_MOST_CHANGES = 3
# The cosine at which a later turn is on the same subject.
_TERSE_CHANGE, _ANY_CHANGE, _NEW_NUMBER, _TAKES_BACK = 0.3, 0.55, 0.65, 0.35


class LaterCorrections:
    def __init__(self, matches: Matches, eligible: np.ndarray) -> None:
        corpus, places = matches.corpus, matches.corpus.places
        self._corpus = corpus
        self._is_recollecting = "advice" not in matches.query.asks
        spoken = np.flatnonzero(eligible & (places["voice"] == Voice.USER) & ~corpus.has(Flag.ONLY_ASKS))
        order = np.lexsort((places["position"][spoken], places["thread"][spoken], places["time"][spoken]))
        self._said = spoken[order]  # every array below runs parallel to this
        traits = corpus.traits[self._said]
        self._threads, self._times = places["thread"][self._said], places["time"][self._said]
        self._speakers = traits["speaker"]
        self._terse = traits["letters"] <= _TERSE
        self._changes = Flag.CHANGE.is_in(traits["flags"])
        self._numbers = Flag.NUMBER.is_in(traits["flags"])
        self._on_topic = matches.cover[self._said] > 0
        self._candidates = np.flatnonzero(self._changes | (self._numbers & self._on_topic))[
            -_MOST_CANDIDATES:
        ]
        self._vectors = corpus.vectors.of_rows(self._said[self._candidates])
        self._places = {row: place for place, row in enumerate(self._said.tolist())}
        # Only a terse change or a terse number can change a turn by its place alone.
        self._terse_so_far = np.cumsum(self._terse & (self._changes | self._numbers))
        self._last_terse_candidate = self._candidates[self._terse[self._candidates]].max(initial=-1)

    def of(self, row: int, *, widely: bool) -> list[int]:
        """The rows that may change this one, and any that change those. The likeliest is first.

        With `widely`, a long turn counts too if it is on the same subject. Most such turns change nothing.
        """
        if not len(self._said) or self._corpus.places["voice"][row] not in (Voice.USER, Voice.DISTILLED):
            return []
        start = self._place_of(row)
        found = self._following(start)
        if widely or start < self._last_terse_candidate:
            found += self._on_the_subject(start, row, widely)
        if widely and self._is_recollecting:
            found += self._next_if_terse(start)
        kept = list(dict.fromkeys(found))[:_MOST_CHANGES]
        # A change may itself have been changed, and then the last of those is what holds.
        later = {each for place in kept for each in self._following(place)}
        later |= {each for place in later for each in self._following(place)}
        kept += sorted(later - set(kept))[-1:]
        return [int(self._said[place]) for place in kept]

    def lead_up_to(self, row: int) -> int | None:
        """For a terse change, what the person said just before it in the same session."""
        place = self._places.get(row)
        if not place:
            return None
        if self._terse[place] and self._changes[place] and self._threads[place] == self._threads[place - 1]:
            return int(self._said[place - 1])
        return None

    def _place_of(self, row: int) -> int:
        """A fact has the place of the last turn said by its time, or of the likest among several."""
        if row in self._places:
            return self._places[row]
        last = int(self._times.searchsorted(self._corpus.places["time"][row], "right")) - 1
        first = int(self._times.searchsorted(self._times[max(last, 0)]))
        if last <= first:
            return last
        vectors = self._corpus.vectors
        return first + int(np.argmax(vectors.of_rows(self._said[first : last + 1]) @ vectors.of_row(row)))

    def _following(self, place: int) -> list[int]:
        if place < 0:
            return []
        end = min(place + 1 + _REACH_OF_A_NUMBER, len(self._said))
        if self._terse_so_far[end - 1] == self._terse_so_far[place]:
            return []
        later = place + 1 + np.flatnonzero(self._speakers[place + 1 : end] == self._speakers[place])
        near = later[:_REACH][self._times[later[:_REACH]] - self._times[place] <= _SOON]
        found = [each for each in near.tolist() if self._terse[each] and self._changes[each]]
        number = next(iter(later[self._numbers[later]].tolist()), None)
        if self._numbers[place] and number is not None and self._terse[number]:
            straight_after = number == later[0] and self._threads[number] == self._threads[place]
            is_bare = self._corpus.traits["letters"][self._said[number]] <= _TERSE // 3
            if self._changes[number] or (straight_after and is_bare):
                found.insert(0, number)
        return found

    def _next_if_terse(self, place: int) -> list[int]:
        """Many changes have no telling word: "eh sqlite will do". So the next short statement comes too."""
        following = place + 1
        if place < 0 or following == len(self._said) or not self._terse[following]:
            return []
        is_soon = self._times[following] - self._times[place] <= _SOON
        return [following] if is_soon and self._speakers[following] == self._speakers[place] else []

    def _on_the_subject(self, place: int, row: int, widely: bool) -> list[int]:
        later = slice(self._candidates.searchsorted(place, "right"), None)
        candidates = self._candidates[later]
        cosines = self._vectors[later] @ self._corpus.vectors.of_row(row)
        changes, terse = self._changes[candidates], self._terse[candidates]
        has_number = Flag.NUMBER.is_in(self._corpus.traits["flags"][row])
        alike = changes & terse & ((cosines >= _TERSE_CHANGE) | self._on_topic[candidates])
        alike |= changes & (cosines >= _ANY_CHANGE)
        alike |= has_number & self._numbers[candidates] & (cosines >= _NEW_NUMBER)
        alike &= terse | widely
        alike &= self._speakers[candidates] == self._speakers[max(place, 0)]
        return candidates[alike][np.argsort(-cosines[alike])[:_MOST_CHANGES]].tolist()


def taking_back(corpus: Corpus, rows: np.ndarray, eligible: np.ndarray) -> list[int | None]:
    """For each row, the person's last later change on the same subject, whatever the query is."""
    is_change = eligible & corpus.has(Flag.CHANGE) & (corpus.places["voice"] == Voice.USER)
    changes = np.flatnonzero(is_change)
    if not len(rows) or not len(changes):
        return [None] * len(rows)
    changes = changes[np.argsort(corpus.places["time"][changes], kind="stable")][-_MOST_CANDIDATES:]
    alike = corpus.vectors.of_rows(rows) @ corpus.vectors.of_rows(changes).T >= _TAKES_BACK
    alike &= corpus.places["time"][changes] > corpus.places["time"][rows][:, None]
    return [int(changes[each][-1]) if each.any() else None for each in alike]
