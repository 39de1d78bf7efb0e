"""The part of a long text that a query is about."""

import re
from itertools import islice

from memoryhub.language import language_of, sentences
from memoryhub.language.topics import keywords

_PLACES_PER_WORD = 12
_WORDS = 16


def excerpt(text: str, query: str) -> str:
    """A short text whole; of a long one, the sentences in which most of the query's words meet."""
    size = language_of(text).longest["excerpt"]
    if len(text) <= size:
        return text
    width = size // 2
    centre = _densest(text, query, width // 2)
    first = max(0, centre - width)
    near = [(first + a, first + b) for a, b in sentences(text[first : centre + width])]
    start = min(
        (a for a, _ in near if centre - width // 2 <= a <= centre), default=max(0, centre - width // 4)
    )
    end = max((b for _, b in near if centre < b <= start + width), default=start + width)
    return f"{'…' * (start > 0)}{text[start:end].strip()}{'…' * (end < len(text.rstrip()))}"


def _densest(text: str, query: str, reach: int) -> int:
    places = [
        (found.start(), word)
        for word in sorted(keywords(query))[:_WORDS]
        # A stem may end in a letter that its word lacks: "batteri".
        for found in islice(
            re.finditer(re.escape(word.removesuffix("i") or word), text, re.I), _PLACES_PER_WORD
        )
    ]
    counts = {word: sum(word == other for _, other in places) for _, word in places}

    def weight(place: int) -> float:
        return sum(1 / counts[word] for word in {word for at, word in places if abs(at - place) <= reach})

    return max((at for at, _ in places), key=weight, default=0)
