"""Whether a sentence tells of the same matter as a piece of information, in other words.

The reader alone misses many that do. So its chance is added to three other signs: nearness in meaning,
words in common, and being said in the same stretch of talk.
"""

import re
from collections.abc import Iterable
from functools import cached_property

import numpy as np

from memoryhub.core.records import Record
from memoryhub.facts.information import Information, Wording
from memoryhub.facts.passages import Passage
from memoryhub.inference import embedding
from memoryhub.language.clauses import asks
from memoryhub.language.terms import terms

ALIKE = 3.7
_FOR_MEANING, _FOR_WORDS = 5.0, 2.5
_STRETCH = range(8)  # turns, from a source on
_COSINE_FOR_A_CHANCE = 0.65  # with no embedder in this process
# "I like dogs" is near to "I like cats" by every other sign, so the reader has a veto over short ones.
_RULED_OUT = 0.08
_LONG = 6  # terms
_WORD = re.compile(r"[A-Za-z]{4,}")


class Likeness:
    """`sources` are the messages that said the information. `vectors` keeps those made in one search."""

    def __init__(
        self,
        information: Information,
        wording: Wording,
        sources: Iterable[Record],
        vectors: dict[str, np.ndarray],
    ) -> None:
        self._information, self._wording, self._vectors = information, wording, vectors
        places = {(each.row.session_id, each.row.position) for each in sources if each.row.session_id}
        self._stretch = {(session, position + step) for session, position in places for step in _STRETCH}
        embedder = embedding.current()
        self._embedder = embedder if embedder and not embedder.remote else None

    def of(self, passage: Passage, chance: float) -> float:
        """`chance` is the reader's, that the passage gives the information away."""
        share = self._wording.share(passage.terms)
        is_long = len(self._wording.weights) >= _LONG and share > 0
        if chance < _RULED_OUT and not is_long:
            return 0.0
        in_the_stretch = self._is_in_the_stretch(passage)
        return chance + _FOR_MEANING * self._cosine(passage, chance) + _FOR_WORDS * share + in_the_stretch

    def goes_on_about_it(self, passage: Passage) -> bool:
        """A rare word of the information that comes again in the same stretch of talk is no coincidence."""
        return self._is_in_the_stretch(passage) and self._wording.has_a_rare_word_in(passage.terms)

    def has_an_unusual_word(self, passage: Passage) -> bool:
        """Not a name that is written as an ordinary word, nor an ordinary word in a question."""
        text = passage.text
        for word in self._unusual_words:
            if passage.terms.isdisjoint(terms(word)):
                continue
            if word.islower():
                if not asks(text):
                    return True
            elif word in text or word.upper() in text or not text[:1].isupper():
                return True
        return False

    @cached_property
    def _unusual_words(self) -> list[str]:
        """Those of a value that are too unusual to be in the embedder's vocabulary."""
        if self._embedder is None or self._information.is_a_sentence:
            return []
        words = _WORD.findall(self._information.words)
        telling = (word for word in words if self._wording.has_a_word_in(terms(word)))
        return [word for word in telling if self._embedder.count_tokens(word) > 1]

    def _is_in_the_stretch(self, passage: Passage) -> bool:
        return (passage.record.row.session_id, passage.record.row.position) in self._stretch

    def _cosine(self, passage: Passage, chance: float) -> float:
        if self._embedder is None:
            return _COSINE_FOR_A_CHANCE * chance
        for text in (passage.reading, self._information.words):
            if text not in self._vectors:
                self._vectors[text] = self._embedder.embed([text])[0]
        return float(self._vectors[passage.reading] @ self._vectors[self._information.words])
