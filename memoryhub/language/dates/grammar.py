"""Reads date phrases into numbered slots, by the patterns in each language's data file.

In a pattern, `<name>` stands for any word of the table `words.name`, or for the expression
`digits.name`, and fills the slot of that name.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any

from memoryhub.language import LANGUAGES, Language, for_rules

# One character for one, so that offsets still point into the text as sent.
_FOLD = str.maketrans(
    "ABCDEFGHIJKLMNOPQRSTUVWXYZ０１２３４５６７８９／－’個週禮號兩後來這時過幾節聖誕國慶",
    "abcdefghijklmnopqrstuvwxyz0123456789/-'个周礼号两后来这时过几节圣诞国庆",
)
_HAN_DIGITS = str.maketrans("〇零一二两三四五六七八九", "001223456789")
_TENSE_REACH = 60
_SENTENCE_END = re.compile(r"[.!?。！？\n]")


@dataclass(frozen=True, slots=True)
class Reading:
    start: int
    end: int
    kind: str
    slots: dict[str, Any]
    tense: int  # -1 past, 1 future, 0 when the sentence does not say.


@dataclass(frozen=True, slots=True)
class _Pattern:
    kind: str
    regex: re.Pattern[str]
    fixed: dict[str, Any]


@dataclass(frozen=True, slots=True)
class _Grammar:
    groups: list[tuple[re.Pattern[str], list[_Pattern]]]
    words: dict[str, dict[str, Any]]
    past: re.Pattern[str]
    future: re.Pattern[str]


def readings(text: str) -> Iterator[Reading]:
    """Every phrase that a pattern matches. They may overlap."""
    folded = text.lower() if text.isascii() else for_rules(text).translate(_FOLD)
    for language in LANGUAGES:
        if language.script.search(folded):
            yield from _read(folded, _grammar(language))


def _read(text: str, grammar: _Grammar) -> Iterator[Reading]:
    for hint, patterns in grammar.groups:
        for pattern in patterns if hint.search(text) else ():
            for match in pattern.regex.finditer(text):
                start, end = match.span("phrase" if "phrase" in pattern.regex.groupindex else 0)
                slots = pattern.fixed | _slots(match, grammar)
                yield Reading(start, end, pattern.kind, slots, _tense(text, start, end, grammar))


def _slots(match: re.Match[str], grammar: _Grammar) -> dict[str, Any]:
    filled = {name: word for name, word in match.groupdict().items() if word and name != "phrase"}
    return {
        name: grammar.words[name][word] if word in grammar.words.get(name, ()) else _number(word)
        for name, word in filled.items()
    }


def _number(word: str) -> int:
    tens, ten, ones = word.translate(_HAN_DIGITS).partition("十")
    return int(tens or 1) * 10 + int(ones or 0) if ten else int(tens)


def _tense(text: str, start: int, end: int, grammar: _Grammar) -> int:
    before = _SENTENCE_END.split(text[max(0, start - _TENSE_REACH) : start])[-1]
    after = _SENTENCE_END.split(text[end : end + _TENSE_REACH])[0]
    for side in (before, after):
        if grammar.future.search(side):
            return 1
        if grammar.past.search(side):
            return -1
    return 0


@cache
def _grammar(language: Language) -> _Grammar:
    data = language.data("dates")

    def slot(found: re.Match[str]) -> str:
        name = found.group(1)
        words = sorted(data["words"].get(name, ()), key=len, reverse=True)
        digits = [data["digits"][name]] if name in data["digits"] else []
        return f"(?P<{name}>{'|'.join([*digits, *map(re.escape, words)])})"

    def pattern(entry: dict[str, Any]) -> _Pattern:
        source = data["frame"].replace("PATTERN", re.sub(r"(?<!\?P)<(\w+)>", slot, entry.pop("regex")))
        return _Pattern(entry.pop("kind"), re.compile(source), entry)

    groups = [(re.compile(group["hint"]), list(map(pattern, group["patterns"]))) for group in data["groups"]]
    return _Grammar(groups, data["words"], re.compile(data["past"]), re.compile(data["future"]))
