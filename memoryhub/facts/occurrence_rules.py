"""Where a fact shows in other text: the words it was learnt from, and repeats of its value."""

import re
from collections.abc import Iterable
from enum import IntEnum

from memoryhub.core.bodies import GAP
from memoryhub.core.leaves import Fields, leaves, rewritten, spliced, whole_words
from memoryhub.language import HAN, sentences

_NAME = re.compile(r"(?<![A-Za-z])[A-Z][A-Za-z]{3,}")
_LABELS = ("name", "key", "about")


class Nearness(IntEnum):
    """How close a text is to where the fact was said. Further away, a short value may be a coincidence."""

    ELSEWHERE = 0
    SAME_SESSION = 1
    REPLY = 2
    SOURCE = 3


def revealing_texts(fields: Fields, value: str, quotes: Iterable[str], nearness: Nearness) -> set[str]:
    """The stretches of `fields` that give the fact away."""
    pattern = _pattern(value, nearness)
    quotes = [quote for quote in quotes if quote]
    found: set[str] = set()
    for leaf in leaves(fields):
        if not leaf.label or (leaf.field in _LABELS and nearness < Nearness.SOURCE):
            continue
        if nearness >= Nearness.SAME_SESSION:
            found.update(quote for quote in quotes if quote in leaf.text)
        spots = [match.span() for match in pattern.finditer(leaf.text)] if pattern else []
        if spots and nearness is Nearness.REPLY and leaf.text[0] not in "{[":
            spots = [
                (a, b) for a, b in sentences(leaf.text) if any(a < end and start < b for start, end in spots)
            ]
        found.update(leaf.text[start:end] for start, end in spots)
    return found


def scrubbed(fields: Fields, texts: Iterable[str]) -> Fields:
    texts = list(texts)
    return rewritten(
        fields,
        lambda leaf: (
            spliced(leaf.text, ((*at, GAP) for text in texts for at in whole_words(text, leaf.text)))
            if leaf.label
            else leaf.text
        ),
    )


def is_blank(text: str) -> bool:
    return not any(map(str.isalnum, text))


def _pattern(value: str, nearness: Nearness) -> re.Pattern[str] | None:
    value = value.strip()
    distinctive = len(HAN.findall(value)) >= 2 or len(value) >= (6 if value.isdigit() else 4)
    if is_blank(value) or not (distinctive or nearness >= Nearness.REPLY):
        return None
    forms = [r"(?i:" + r"\s+".join(map(re.escape, value.split())) + ")"]
    if nearness >= Nearness.SAME_SESSION and len(value.split()) <= 4:
        forms += _NAME.findall(value)  # "Quillon" for "Quillon Mills"
    before = r"(?<![A-Za-z0-9])" if value[0].isascii() else ""
    after = r"(?:s|es)?(?![A-Za-z0-9])" if value[-1].isascii() else ""
    return re.compile(f"{before}(?:{'|'.join(forms)}){after}")
