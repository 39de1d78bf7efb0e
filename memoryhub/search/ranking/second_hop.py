"""Follows the best matches to evidence that the query's own words do not reach.

"Where does my sister live?" finds "my sister Noor", and her name then finds "Noor moved to Ghent".
"""

import numpy as np

from memoryhub.search.ranking.matching import Matches, rarity

_LEADERS = 5
_MOST_HOLDERS = 12  # a term in more rows than this names no one person or subject
_MOST_TERMS = 400
_NEW_CANDIDATES = 16


class SecondHop:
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
        new = np.flatnonzero(~np.isin(terms, matches.query.terms))[:_MOST_TERMS]
        terms, owners = terms[new], owners[new]
        hits = corpus.words.hits(terms).within(matches.visible)
        holders = np.bincount(hits.term, minlength=len(terms))
        trust = np.zeros(corpus.size, np.float32)
        trust[self._leaders] = self._trust
        worth = trust[owners] * rarity(holders, matches.population) * (holders <= _MOST_HOLDERS)
        elsewhere = corpus.passages[hits.row] != corpus.passages[owners[hits.term]]
        # A short leader says little but the name. In a long one, any rare word may be shared by chance.
        worth = worth / np.sqrt(np.bincount(owners)[owners]) if len(owners) else worth
        shared = np.zeros(corpus.size, np.float32)
        np.maximum.at(shared, hits.row, worth[hits.term] * elsewhere * (holders[hits.term] > 1))
        return shared

    def _by_what_the_best_lacks(self) -> np.ndarray:
        """The share of the query that each row holds and the best match does not."""
        matches, hits = self._matches, self._matches.hits
        lacking = matches.importance.copy()
        lacking[hits.term[np.isin(hits.row, self._leaders[:1])]] = 0
        held = np.bincount(hits.row, lacking[hits.term], matches.corpus.size)
        return (held / matches.found_mass).astype(np.float32)
