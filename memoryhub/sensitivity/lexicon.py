"""Reads the data files, and finds their phrases in a text in one pass.

A phrase list is a string of phrases separated by commas or line breaks, where `vote(|d|s) for` stands for
each of its spellings. A pattern is a regular expression in verbose mode, where `<name>` stands for an entry
of the file's `[parts]` table and `_` outside a character class for one space.
"""

import re
import tomllib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache
from importlib.resources import files
from typing import Any, Generic, NamedTuple, TypeVar

import ahocorasick

from memoryhub.language import LANGUAGES

T = TypeVar("T")

_CHOICE = re.compile(r"\(([^()]*)\)")
_PART = re.compile(r"(?<!\?P)<([a-z-]+)>")
_SPACE = re.compile(r"(\\.|\(\?P<\w+>|\[(?:\\.|[^\]\\])*\])|_")


@cache
def load(name: str) -> dict[str, Any]:
    return tomllib.loads(files(__package__).joinpath(f"data/{name}.toml").read_text(encoding="utf-8"))


def each_language(name: str) -> list[dict[str, Any]]:
    return [language.data(f"sensitivity/{name}") for language in LANGUAGES]


def phrases(source: str) -> list[str]:
    entries = (entry.strip() for entry in re.split(r"[,\n]", source))
    return [spelling for entry in entries if entry for spelling in _spellings(entry)]


def _spellings(entry: str) -> list[str]:
    choice = _CHOICE.search(entry)
    if not choice:
        return [entry]
    head, tail = entry[: choice.start()], entry[choice.end() :]
    return [spelling for option in choice[1].split("|") for spelling in _spellings(head + option + tail)]


def pattern(source: str, parts: dict[str, str] | None = None) -> re.Pattern[str]:
    """Compile with ASCII word boundaries, so that `\\b` holds between a digit and a Chinese character."""
    known = parts or {}
    while _PART.search(source):
        source = _PART.sub(lambda part: f"(?:{known[part[1]]})", source)
    return re.compile(_SPACE.sub(lambda found: found[1] or "[ ]", source), re.ASCII | re.VERBOSE)


def any_language(name: str, key: str) -> re.Pattern[str]:
    """One pattern that matches wherever the `key` pattern of any language does."""
    sources = (pattern(data[key], data.get("parts")).pattern for data in each_language(name) if key in data)
    return re.compile("|".join(f"(?:{source})" for source in sources), re.ASCII | re.VERBOSE)


class Hit(NamedTuple, Generic[T]):
    start: int
    end: int
    meanings: tuple[T, ...]


class Lexicon(Generic[T]):
    """Phrases and what they mean. Latin phrases match whole words; Chinese ones match anywhere."""

    def __init__(self, entries: Iterable[tuple[str, T]]) -> None:
        meanings: dict[str, list[T]] = defaultdict(list)
        for phrase, meaning in entries:
            for spelling in {phrase, phrase.replace(" ", "-"), phrase.replace(" ", "_")}:
                meanings[spelling].append(meaning)
        self._automaton = ahocorasick.Automaton()
        for spelling, found in meanings.items():
            self._automaton.add_word(spelling, (len(spelling), tuple(found)))
        self._automaton.make_automaton()

    def every(self, text: str) -> Iterator[Hit[T]]:
        for last, (length, meanings) in self._automaton.iter(text):
            start, end = last + 1 - length, last + 1
            if not _splits_word(text, start) and not _splits_word(text, end):
                yield Hit(start, end, meanings)

    def longest(self, text: str) -> list[Hit[T]]:
        """Hits in order, without those that lie inside another: "order number" hides "number"."""
        hits: list[Hit[T]] = []
        for hit in sorted(self.every(text), key=lambda hit: (hit.start, -hit.end)):
            if not hits or hit.end > hits[-1].end:
                hits.append(hit)
        return hits


def _splits_word(text: str, at: int) -> bool:
    return 0 < at < len(text) and "a" <= text[at - 1] <= "z" and "a" <= text[at] <= "z"
