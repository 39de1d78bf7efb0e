"""Whether a text is worth a vector. What is not stays findable by keyword."""

from memoryhub.language import HAN
from memoryhub.language.search_words import cue
from memoryhub.language.terms import fold

SHORT_LIFE = 3600
_LONGEST_FILLER = 120
_LEAST_LETTERS = 6
_LETTERS_PER_HAN = 3


def worth_a_vector(text: str, ttl: float | None = None) -> bool:
    return (ttl is None or ttl > SHORT_LIFE) and _substance(text) >= _LEAST_LETTERS


def is_filler(text: str) -> bool:
    """Whether the text is only greetings, thanks, assent and punctuation."""
    return _substance(text) == 0


def weighed_length(text: str) -> int:
    """Letters and digits, with a Chinese character counted as the letters that would say as much."""
    return sum(map(str.isalnum, text)) + (_LETTERS_PER_HAN - 1) * len(HAN.findall(text))


def _substance(text: str) -> int:
    if len(text) > _LONGEST_FILLER:
        return weighed_length(text)
    folded = fold(text)
    # Filler is made of ordinary words ("good", "对"), so it is discounted only when it is all there is.
    return weighed_length(folded) if weighed_length(cue("filler").sub("", folded)) else 0
