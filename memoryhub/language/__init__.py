"""Which language a text is in, and where its sentences begin and end."""

import re
from typing import Literal

Language = Literal["en", "zh"]
LANGUAGES: tuple[Language, ...] = ("en", "zh")

HAN = re.compile(r"[\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0002fa1f]")
_PLAIN_WORD = re.compile(r"(?<![A-Za-z])[a-z]+")
_ENGLISH_GRAMMAR = re.compile(r"\b(?:I|(?i:my|we|you|the|is|are|was|what|to|in|at))\b", re.ASCII)
_BOUNDARY = re.compile(r"""[。！？；!?.…]+["'”’」』）)\]*]*|\n""")
_WORD_BEFORE = re.compile(r"[A-Za-z0-9.]*\Z")
_NEXT_LETTER = re.compile(r"[ \t]{1,8}(\S)")
_TITLES = frozenset({"mr", "mrs", "ms", "dr", "prof", "st", "mt", "vs", "e.g", "i.e", "cf", "approx"})
_SHORT_FORMS = re.compile(
    r"etc|inc|ltd|co|corp|jr|sr|no|fig|apt|dept|est|incl|jan|feb|mar|apr|jun|jul|aug|sept?|oct|nov|dec"
    r"|(?:[a-z]\.)+[a-z]"
)


def language_of(text: str) -> Language:
    """Each language borrows the other's names, so names count for nothing and grammar for most."""
    sample = text[:4000]
    if sample.isascii():
        return "en"
    english = len(_PLAIN_WORD.findall(sample)) + 3 * len(_ENGLISH_GRAMMAR.findall(sample))
    return "zh" if len(HAN.findall(sample)) > english else "en"


def sentences(text: str) -> list[tuple[int, int]]:
    """The offsets of each sentence, with its closing punctuation and without the space around it."""
    ends = [mark.end() for mark in _BOUNDARY.finditer(text) if _ends_sentence(text, mark)]
    spans = (_stripped(text, start, end) for start, end in zip([0, *ends], [*ends, len(text)], strict=True))
    return [(start, end) for start, end in spans if start < end]


def _ends_sentence(text: str, mark: re.Match[str]) -> bool:
    if mark.group()[0] in "\n。！？；":
        return True
    following = text[mark.end() : mark.end() + 1]
    if following and not following.isspace() and not HAN.match(following):
        return False  # Inside a number, an address or a file name.
    return mark.group() != "." or not _is_abbreviation(text, mark.start())


def _is_abbreviation(text: str, dot: int) -> bool:
    before = text[max(0, dot - 12) : dot]
    found = _WORD_BEFORE.search(before)
    word = found.group().lower() if found else ""
    if word in _TITLES:
        return True
    if word.isdigit():  # The number of a list item.
        return len(word) <= 2 and not before[: -len(word)].rpartition("\n")[2].strip(" *#")
    following = _NEXT_LETTER.match(text, dot + 1)
    return bool(following and not following.group(1).isupper() and _SHORT_FORMS.fullmatch(word))


def _stripped(text: str, start: int, end: int) -> tuple[int, int]:
    piece = text[start:end]
    return end - len(piece.lstrip()), start + len(piece.rstrip())
