"""The score in a reply, from evidence that means the same from one query to the next.

It is the product of two chances: that the person's memories touch the subject at all, and that this
one does. The first lets `min_score` drop everything without also cutting short a list that has answers.
"""

from collections.abc import Mapping

import numpy as np

from memoryhub.search.ranking.matching import Matches

DEFAULT_MIN_SCORE = 0.1
_LEADERS = 5
# The more rows there are, the better the best one matches by chance.
_FEW_ROWS, _USUAL_ROWS, _MANY_ROWS = 30, 60, 1000
_MANY_TERMS = 12
# Memories that are nearly all alike, such as log lines, say nothing by their spread.
_NARROW_SPREAD, _WIDE_SPREAD = 0.08, 0.14


def subject_evidence(matches: Matches, cosines: np.ndarray, covers: np.ndarray) -> dict[str, float]:
    """From the cosines and covers of the best rows, best first."""
    corpus, query = matches.corpus, matches.query
    cosines, covers = cosines[:_LEADERS], covers[:_LEADERS]
    unspaced = float(not query.language.spaced)
    same_language = corpus.unspaced_share if unspaced else 1 - corpus.unspaced_share
    foreign = float(same_language < 0.1)  # shared words cannot be expected
    found = max(matches.found_mass / matches.whole_mass, covers.max())
    return {
        "bias": 1.0,
        "best_cosine": cosines.max(),
        "first_cosine": cosines[0],
        "spread": spread_of(matches),
        "best_cover": covers.max(),
        "every_term": covers.max() ** 4,
        "terms_found": found,
        "date_found": float(matches.date_found),
        "speaker_named": float(bool(query.speakers)),
        "stranger_named": float(matches.names_stranger and not foreign),
        "foreign": foreign,
        "unspaced": unspaced,  # such a language has more terms for the same meaning
        "unspaced_and_foreign": unspaced * foreign,
        "rows": size_of(matches),
        "few_rows": float(matches.population < _FEW_ROWS),
        "terms": np.log1p(min(query.weights.sum(), _MANY_TERMS)),
    }


def spread_of(matches: Matches) -> float:
    return min(max(matches.spread, _NARROW_SPREAD), _WIDE_SPREAD)


def size_of(matches: Matches) -> float:
    return float(np.log(min(max(matches.population, _FEW_ROWS), _MANY_ROWS) / _USUAL_ROWS))


def row_evidence(gaps: np.ndarray, cosines: np.ndarray, covers: np.ndarray) -> dict[str, np.ndarray]:
    """`gaps` is how far each row's rank score lies below the best."""
    return {"bias": np.ones(len(gaps)), "gap": gaps, "cosine": cosines, "cover": covers}


def chance(
    evidence: Mapping[str, np.ndarray] | Mapping[str, float], weights: Mapping[str, float]
) -> np.ndarray:
    return (1 + np.tanh(sum(weights[name] * value for name, value in evidence.items()) / 2)) / 2
