"""What the ranker knows of a text besides its terms and vectors, packed to be stored."""

import re
from collections.abc import Callable, Iterable
from datetime import datetime
from enum import IntFlag, auto

import numpy as np

from memoryhub.language import HAN, for_rules, language_of, sentences
from memoryhub.language.clauses import asks, only_asks
from memoryhub.language.dates import find_dates
from memoryhub.language.gate import weighed_length
from memoryhub.language.search_words import cue
from memoryhub.language.terms import fold

# Raise this when the same text would give other terms or traits: stored entries are then made again.
# They are searched as they are until their turn comes, so `TRAITS` must keep its layout.
FORMAT = 2
DAY = 86_400
LONGEST_HAN_NAME = 4

Hasher = Callable[[str], int]

TRAITS = np.dtype(
    [
        ("flags", "<u2"),
        ("letters", "<u2"),
        ("asking", "u1"),  # the percentage of the text that asks about someone or something else
        ("speaker", "<u4"),
        ("dates", "<i4", (2, 2)),  # the first two periods named, in days since 1970
    ]
)

_SAMPLE = 2000
_PROPER_NAME = re.compile(r"""["“《「]|[a-z] [A-Z][a-z]""")
_FIRST_WORD = re.compile(r"[^\W\d_]+")


class Flag(IntFlag):
    QUESTION = auto()
    FIRST_PERSON = auto()
    TIME = auto()
    NUMBER = auto()
    EVENT = auto()
    NAME = auto()
    UNSPACED = auto()  # in a language without spaces, such as Chinese
    ONLY_ASKS = auto()
    LASTING = auto()
    CHANGE = auto()
    ESSENTIAL = auto()  # see inference.essentials

    def is_in(self, flags: np.ndarray) -> np.ndarray:
        return flags & self.value > 0  # NumPy is slow to take an enum


def traits(
    text: str, *, speaker: str | None, said_at: datetime, hasher: Hasher, essential: bool = False
) -> bytes:
    sample = text[:_SAMPLE]
    named = [(day_of(date.first), day_of(date.last)) for date in find_dates(sample, said_at)]
    packed = (
        _flags(sample) | (Flag.ESSENTIAL if essential else 0),
        weighed_length(sample),
        _asking(sample),
        speaker_hash(speaker or "", hasher),
        [*named, (0, 0), (0, 0)][:2],
    )
    return np.array(packed, TRAITS).tobytes()


def hashed(terms: Iterable[str], hasher: Hasher) -> np.ndarray:
    return np.array([hasher(term) & 0xFFFF_FFFF for term in terms], "<u4")


def speaker_hash(name: str, hasher: Hasher) -> int:
    """A speaker is known by the first word of their name; 0 is nobody."""
    word = _FIRST_WORD.search(fold(name))
    if word is None:
        return 0
    short = word.group()[:LONGEST_HAN_NAME] if HAN.match(word.group()) else word.group()
    return hasher(f"@{short}") & 0xFFFF_FFFF


def day_of(midnight: datetime) -> int:
    return round(midnight.timestamp() / DAY)


def _flags(sample: str) -> int:
    language, text = language_of(sample), for_rules(sample)
    found = {
        Flag.QUESTION: "?" in text or "？" in text,
        Flag.FIRST_PERSON: cue("first_person").search(text),
        Flag.TIME: cue("time").search(text),
        Flag.NUMBER: cue("number").search(text),
        Flag.EVENT: cue("event").search(text),
        Flag.NAME: _PROPER_NAME.search(text),
        Flag.UNSPACED: not language.spaced,
        Flag.ONLY_ASKS: only_asks(sample),
        Flag.LASTING: cue("lasting").search(text),
        Flag.CHANGE: cue("change").search(text),
    }
    return sum(flag for flag, present in found.items() if present)


def _asking(text: str) -> int:
    questions = (text[start:end] for start, end in sentences(text) if asks(text[start:end]))
    asked = sum(len(question) for question in questions if not cue("first_person").search(question))
    return 100 * asked // max(len(text), 1)
