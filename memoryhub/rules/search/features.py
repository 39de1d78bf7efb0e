"""The second pass: what speaks for each candidate, read beside its neighbours.

A turn often makes sense only in its conversation: "Twice a week" answers the question before it.
"""

import numpy as np

from memoryhub.rules.search.corpus import Voice
from memoryhub.rules.search.matching import TINY, Matches, rarity
from memoryhub.rules.search.traits import Flag

Features = dict[str, np.ndarray]

_USUAL_LOG_LETTERS = 4.5
_USUAL_POSITION = 4


class Candidates:
    def __init__(self, matches: Matches, rows: np.ndarray) -> None:
        corpus = matches.corpus
        self.matches, self.rows = matches, rows
        self.traits, self.places = corpus.traits[rows], corpus.places[rows]
        self.distilled = self.places["voice"] == Voice.DISTILLED
        previous = corpus.before[rows]
        # Own, previous, second previous, next. A neighbour that is missing or out of sight is not `present`.
        turns = np.stack([rows, previous, corpus.before[previous], corpus.after[rows]])
        self.turns = np.minimum(turns, corpus.size - 1)
        self.present = (turns < corpus.size) & matches.visible[self.turns]
        self.holds = self._terms_held()
        self.asking = self.traits["asking"] / 100

    def features(self) -> dict[str, Features]:
        """By the part of the score that each belongs to."""
        return {
            "meaning": {"cosine": self.matches.meaning[self.rows]},
            "words": self._words(),
            "neighbours": self._neighbours(),
            "session": self._session(),
            "speaker": self._speaker(),
            "time": self._time(),
            "form": self._form(),
        }

    def _terms_held(self) -> np.ndarray:
        """Turn x candidate x term."""
        hits, size = self.matches.hits, self.matches.corpus.size
        slots = np.zeros(size, np.int32)
        slots[self.turns.ravel()] = np.arange(1, self.turns.size + 1)
        table = np.zeros((self.turns.size + 1, len(self.matches.importance)), bool)
        table[slots[hits.row], hits.term] = True
        table[0] = False
        return table[slots[self.turns] * self.present]

    def _has(self, flag: Flag) -> np.ndarray:
        return (self.traits["flags"] & flag.value) > 0

    def _words(self) -> Features:
        matches = self.matches
        bm25, cover = matches.bm25[self.rows] / matches.best_bm25, matches.cover[self.rows]
        return {
            "bm25": bm25,
            "bm25_in_question": bm25 * self.asking,
            "cover": np.minimum(cover * (matches.whole_mass / matches.found_mass), 1),
            "every_term": cover**4,
        }

    def _neighbours(self) -> Features:
        matches = self.matches
        meaning = matches.meaning[self.turns] * self.present
        # A fact has no neighbours; it stands for a stretch of talk that was on its subject.
        meaning[1:] += self.distilled * meaning[0] / 2
        asked = self.present[1] & (matches.corpus.traits["flags"][self.turns[1]] & Flag.QUESTION.value > 0)
        adds = (self.holds[1:] & ~self.holds[0]) @ matches.importance / matches.best_bm25
        return {
            "previous_adds": adds[0],
            "question_adds": adds[0] * asked,
            "second_previous_adds": adds[1],
            "next_adds": adds[2],
            "window_cover": self.holds.any(axis=0) @ matches.importance / matches.found_mass,
            "question_cosine": meaning[1] * asked,
            "previous_cosine": meaning[1],
            "second_previous_cosine": meaning[2],
            "next_cosine": meaning[3],
        }

    def _session(self) -> Features:
        matches, hits = self.matches, self.matches.hits
        passages, width = matches.corpus.passages, len(matches.importance)
        cells, counts = np.unique(passages[hits.row] * np.int64(width) + hits.term, return_counts=True)
        passage, term = np.divmod(cells, max(width, 1))
        total = int(passages.max()) + 1
        population = int(np.count_nonzero(np.bincount(passages[matches.visible])))
        importance = matches.query.weights * rarity(np.bincount(term, minlength=width), population)
        bm25 = np.bincount(passage, importance[term] * counts / (counts + 1.2), total)
        own, rough = passages[self.rows], matches.rough[self.rows]
        best = np.full(total, -np.inf, np.float32)
        np.maximum.at(best, own, rough)
        return {"session_bm25": bm25[own] / (bm25.max() + TINY), "session_best": best[own] - rough.max()}

    def _speaker(self) -> Features:
        query = self.matches.query
        named = len(query.speakers)
        first = (self.traits["speaker"] == (query.speakers[0] if named else 0)) + self.distilled / 2
        assistant = self.places["voice"] == Voice.ASSISTANT
        return {
            "only_one_named": first * (named == 1),
            "first_named": first * (named > 1),
            "assistant": assistant,
            "assistant_asked_for": assistant * ("assistant" in query.asks),
        }

    def _time(self) -> Features:
        matches, asks = self.matches, self.matches.query.asks
        return {
            "said_near": matches.said_near[self.rows],
            "said_within": matches.said_within[self.rows],
            "names_date": matches.names_date[self.rows],
            "time_asked_for": self._has(Flag.TIME) * ("when" in asks),
            "date_asked_for": (self.traits["dates"][:, 0, 1] != 0) * ("when" in asks),
        }

    def _form(self) -> Features:
        asks = self.matches.query.asks
        position = np.where(self.distilled, _USUAL_POSITION, self.places["position"])
        in_chat = (self.places["voice"] == Voice.USER) & (self.traits["speaker"] == 0)
        return {
            "length": np.log(self.traits["letters"].clip(10, 400)) - _USUAL_LOG_LETTERS,
            "asking": self.asking,
            "asking_the_assistant": self.asking * in_chat,
            "question": self._has(Flag.QUESTION),
            "first_person": self._has(Flag.FIRST_PERSON),
            "event": self._has(Flag.EVENT),
            "number": self._has(Flag.NUMBER),
            "number_asked_for": self._has(Flag.NUMBER) * ("number" in asks),
            "name": self._has(Flag.NAME),
            "name_asked_for": self._has(Flag.NAME) * ("name" in asks),
            "opening": position < 2,
            "depth": np.log1p(position.clip(0, 30)),
        }
