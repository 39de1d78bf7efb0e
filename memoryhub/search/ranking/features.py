"""The second pass: the features of each candidate, and of the turns around it.

A turn often makes sense only in its conversation: "Twice a week" answers the question before it.
Some features count only for a request for advice, or for a question that names a speaker, so that
what is learnt from one way of asking does not spoil another.
"""

from functools import cached_property

import numpy as np

from memoryhub.core.traits import Flag
from memoryhub.search.ranking.corpus import Voice, among
from memoryhub.search.ranking.matching import TINY, Matches, highest_at, rarity

_LEADERS = 5
_MOST_HOLDERS = 12  # a term in more rows than this names no one person or subject
_MOST_TERMS = 400
_NEW_CANDIDATES = 16
Features = dict[str, np.ndarray]
_USUAL_LOG_LETTERS = 4.5
_USUAL_POSITION = 4


class SecondHop:
    """Follows the best matches (the leaders) to evidence that the query's own words do not reach.

    "Where does my sister live?" finds "my sister Noor", and her name then finds "Noor moved to Ghent".
    """

    def __init__(self, matches: Matches, rows: np.ndarray) -> None:
        """`rows` are the first hop's candidates."""
        self._matches = matches
        rows = rows[~matches.aside[rows]]
        self._leaders = rows[np.argsort(-matches.rough[rows], kind="stable")[:_LEADERS]]
        rough = matches.rough[self._leaders]
        self._trust = np.exp((rough - rough[:1]) / 2)
        self.linked = self._by_rare_terms()
        self.remainder = self._by_what_the_best_lacks()

    def candidates(self) -> np.ndarray:
        """The rows that it reaches most strongly."""
        found = []
        for strength in (self.linked, self.remainder):
            reached = np.flatnonzero(strength)
            found.append(reached[np.argsort(-strength[reached], kind="stable")[:_NEW_CANDIDATES]])
        return np.concatenate(found)

    def _by_rare_terms(self) -> np.ndarray:
        """How much each row shares of the leaders' rare terms. Their own conversations are left out."""
        matches, corpus = self._matches, self._matches.corpus
        terms, owners = corpus.words.terms_of(self._leaders, corpus.size)
        new = np.flatnonzero(~among(terms, matches.query.terms))[:_MOST_TERMS]
        terms, owners = terms[new], owners[new]
        hits = corpus.words.hits(terms).within(matches.visible)
        holders = np.bincount(hits.term, minlength=len(terms))
        trust = np.zeros(corpus.size, np.float32)
        trust[self._leaders] = self._trust
        worth = trust[owners] * rarity(holders, matches.population)
        # A short leader says little but the name. In a long one, any rare word may be shared by chance.
        worth = worth / np.sqrt(np.bincount(owners)[owners]) if len(owners) else worth
        rare = np.flatnonzero(((holders > 1) & (holders <= _MOST_HOLDERS))[hits.term])
        term, row = hits.term[rare], hits.row[rare]
        elsewhere = corpus.threads.passages[row] != corpus.threads.passages[owners[term]]
        return highest_at(row, worth[term] * elsewhere, corpus.size)

    def _by_what_the_best_lacks(self) -> np.ndarray:
        """The share of the query that each row holds and the best match does not."""
        matches, hits = self._matches, self._matches.hits
        lacking = matches.importance.copy()
        lacking[hits.term[among(hits.row, self._leaders[:1])]] = 0
        held = np.bincount(hits.row, lacking[hits.term], matches.corpus.size)
        return (held / matches.found_mass).astype(np.float32)


class Candidates:
    def __init__(self, matches: Matches, rows: np.ndarray, hop: SecondHop) -> None:
        corpus = matches.corpus
        self.matches, self.rows, self.hop = matches, rows, hop
        self.traits, self.places = corpus.traits[rows], corpus.places[rows]
        self.distilled = self.places["voice"] == Voice.DISTILLED
        previous = corpus.threads.before[rows]
        # Own, previous, second previous, next. A neighbour that is missing or out of sight is not `present`.
        turns = np.stack([rows, previous, corpus.threads.before[previous], corpus.threads.after[rows]])
        self.turns = np.minimum(turns, corpus.size - 1)
        self.present = (turns < corpus.size) & matches.visible[self.turns]
        self.present[1:] &= ~matches.copies[self.turns[1:]]
        # Turns that one speaker takes in a row may be unrelated notes. A reply is about what it answers.
        speakers = corpus.traits["speaker"][self.turns] + corpus.places["voice"][self.turns]
        self.in_dialogue = (self.present[1:] & (speakers[1:] != speakers[0])).any(axis=0)
        self.named = bool(matches.query.speakers)
        self.advice = "advice" in matches.query.asks and not self.named
        self.asking = self.traits["asking"] / 100
        self.meaning = matches.meaning[rows]
        self.bm25 = np.minimum(matches.bm25[rows] / matches.best_bm25, 1)

    @cached_property
    def features(self) -> dict[str, Features]:
        """By the part of the score that each belongs to."""
        return {
            "meaning": self._meaning(),
            "words": self._words(),
            "second_hop": self._second_hop(),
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
        return flag.is_in(self.traits["flags"])

    def _meaning(self) -> Features:
        return {
            "cosine": self.meaning,
            "cosine_for_advice": self.meaning * self.advice,
            "cosine_alone": self.meaning * ~self.in_dialogue,
        }

    def _words(self) -> Features:
        matches = self.matches
        cover, kind = matches.cover[self.rows], matches.kind_cover[self.rows]
        # No row has many of a long query's terms, so each is compared with how all the rows do.
        standing_out = np.arcsinh(matches.bm25[self.rows] / matches.bm25_spread / 4) * 4
        return {
            "bm25": self.bm25,
            "bm25_in_question": self.bm25 * self.asking,
            "bm25_for_advice": self.bm25 * self.advice,
            "bm25_alone": self.bm25 * ~self.in_dialogue,
            "bm25_for_a_passage": standing_out * matches.query.is_passage,
            "cover": np.minimum(cover * (matches.whole_mass / matches.found_mass), 1),
            "every_term": cover**4,
            "every_term_named": cover**4 * self.named,
            "kind": kind * (1 - cover),
            "any_kind": kind > 0,
        }

    def _second_hop(self) -> Features:
        linked, remainder = self.hop.linked[self.rows], self.hop.remainder[self.rows]
        asks, matches = self.matches.query.asks, self.matches
        # A link is worth following for a question about the past, from a row that fits that question well.
        followed = np.minimum(linked, 2) * (bool(asks) and "advice" not in asks and not self.named)
        best_cover = matches.cover[self.rows][~matches.aside[self.rows]].max(initial=0)
        return {
            "linked": linked,
            "linked_for_a_question": followed,
            "linked_from_a_good_match": followed * best_cover,
            "strongest_link": followed * (linked == linked.max()),
            "linked_and_on_topic": linked * self.meaning.clip(0, 3),
            "remainder": remainder,
            "remainder_named": remainder * self.named,
        }

    def _neighbours(self) -> Features:
        matches, holds = self.matches, self._terms_held()
        meaning = matches.meaning[self.turns] * self.present
        asked = self.present[1] & Flag.QUESTION.is_in(matches.corpus.traits["flags"][self.turns[1]])
        added = holds[1:] & ~holds[0]
        adds = np.minimum(added @ matches.importance / matches.best_bm25, 1)
        found = {
            "previous_adds": adds[0],
            "question_adds": adds[0] * asked,
            "second_previous_adds": adds[1],
            "next_adds": adds[2],
            "window_adds": added.any(axis=0) @ matches.importance / matches.found_mass,
            "question_cosine": meaning[1] * asked,
            "second_previous_cosine": meaning[2],
            "next_cosine": meaning[3],
        }
        return {name: values * self.in_dialogue for name, values in found.items()}

    def _session(self) -> Features:
        matches, hits = self.matches, self.matches.hits.within(~self.matches.aside)
        passages, width = matches.corpus.threads.passages, len(matches.importance)
        cells, counts = np.unique(passages[hits.row] * np.int64(width) + hits.term, return_counts=True)
        passage, term = np.divmod(cells, max(width, 1))
        total = int(passages.max()) + 1
        population = int(np.count_nonzero(np.bincount(passages[matches.visible & ~matches.aside])))
        importance = matches.query.weights * rarity(np.bincount(term, minlength=width), population)
        bm25 = np.bincount(passage, importance[term] * counts / (counts + 1.2), total)
        own, rough = passages[self.rows], matches.rough[self.rows]
        counted = ~matches.aside[self.rows]
        best = highest_at(own[counted], rough[counted], total)
        # Each is what the session has beyond the row itself.
        words = (bm25[own] / (bm25.max() + TINY) - self.bm25) * self.in_dialogue
        return {
            "session_bm25": words,
            "session_bm25_named": words * self.named,
            "session_best": np.maximum(best[own] - rough, 0) * self.in_dialogue,
        }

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
            "length_named": (np.log(self.traits["letters"].clip(10, 400)) - _USUAL_LOG_LETTERS) * self.named,
            "asking": self.asking,
            "asking_named": self.asking * self.named,
            "question": self._has(Flag.QUESTION),
            "only_asks": self._has(Flag.ONLY_ASKS),
            "only_asks_the_assistant": self._has(Flag.ONLY_ASKS) * in_chat,
            "lasting_for_advice": self._has(Flag.LASTING) * self.advice,
            "event": self._has(Flag.EVENT),
            "number_named": self._has(Flag.NUMBER) * self.named,
            "number_asked_for": self._has(Flag.NUMBER) * ("number" in asks),
            "name": self._has(Flag.NAME),
            "name_asked_for": self._has(Flag.NAME) * ("name" in asks),
            "depth": np.log1p(position.clip(0, 30)) * self.in_dialogue,
            "in_dialogue": self.in_dialogue,
        }
