"""Brings the many ways of writing one thing to a single form, and maps offsets back to the text as sent."""

import json
import re
import unicodedata
from bisect import bisect_right
from dataclasses import dataclass
from functools import lru_cache

from memoryhub.sensitivity.lexicon import each_language

_SCRIPTS = each_language("script")
_SIMPLIFIED = {ord(pair[0]): pair[1] for script in _SCRIPTS for pair in script["traditional"].split()}
_NUMERALS = {ord(pair[0]): pair[1] for script in _SCRIPTS for pair in script["numerals"].split()}
_SPELT_NUMBER = re.compile(f"[{''.join(map(chr, _NUMERALS))}]{{7,}}")
_UNUSUAL = re.compile(r"[^\x00-\x7f\u4e00-\u9fff]")
_PUNCTUATION = {"‘": "'", "’": "'", "“": '"', "”": '"', "−": "-", "İ": "I", "•": "*", "●": "*"}
_RESIZED = re.compile(
    r"\\u[0-9a-fA-F]{4}|[\u00ad\u200b-\u200f\u202a-\u202e\u2060\ufe0f\u20e3\ufeff]+|(?<=\w)%40(?=\w)"
)
_JSON_ESCAPE = re.compile(r'\\u[0-9a-fA-F]{4}|\\[nrt"/\\]|' + _RESIZED.pattern)
_JSON_START = re.compile(r'\s*(?:[\[{]\s*)+"')
_WORD_BREAK = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])|[\W_]+")


@dataclass(frozen=True)
class Folded:
    """`cased` and `lower` have the same length. From `marks[n]` on, offsets are `shifts[n]` short."""

    cased: str
    lower: str
    marks: list[int]
    shifts: list[int]

    def original(self, offset: int) -> int:
        return max(0, offset + self.shifts[bisect_right(self.marks, offset) - 1])


def fold(text: str, *, prefix: str = "") -> Folded:
    """Fold `text`, behind a `prefix` that gives context and takes up no room in the original."""
    marks, shifts = [0], [-len(prefix)]

    def resize(found: re.Match[str]) -> str:
        plain = _unescape(found[0])
        shifts.append(shifts[-1] + len(found[0]) - len(plain))
        marks.append(found.end() - shifts[-1])
        return plain

    escapes = _JSON_ESCAPE if _JSON_START.match(text) else _RESIZED
    cased = _fold_characters(prefix + escapes.sub(resize, text))
    return Folded(cased, cased.lower(), marks, shifts)


def label_words(label: str) -> str:
    """A field's name as plain words: `user.apiKey` gives "user api key"."""
    return _WORD_BREAK.sub(" ", fold(label[-100:]).cased).lower().strip(" 0123456789")


def _unescape(written: str) -> str:
    if written.startswith("\\"):
        return str(json.loads(f'"{written}"'))
    return "@" if written == "%40" else ""


def _fold_characters(text: str) -> str:
    if text.isascii():
        return text
    text = _UNUSUAL.sub(lambda found: _fold_character(found[0]), text).translate(_SIMPLIFIED)
    return _SPELT_NUMBER.sub(lambda found: found[0].translate(_NUMERALS), text)


@lru_cache(maxsize=4096)
def _fold_character(character: str) -> str:
    kind = unicodedata.category(character)
    if kind == "Nd":
        return str(unicodedata.digit(character))
    if kind == "Cs":
        return "\ufffd"
    if kind == "Pd":
        return "-"
    plain = unicodedata.normalize("NFKC", character)
    plain = plain if len(plain) == 1 else character
    return _PUNCTUATION.get(plain, plain)
