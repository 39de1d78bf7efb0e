"""Loads one language's data: grammar.toml, rules.toml and words.toml.

In any pattern, `<name>` stands for that entry of the `parts` table. In a rule, `{key}` is a slot for
that key's value, `{key:type}` reads it as another type, and `{-key}` is a value that no longer holds.
A named group, `(?P<key>…)`, takes what it matched as the value.
"""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import Any

from memoryhub.core.catalogue import relation_words
from memoryhub.language import Language
from memoryhub.language.words import tagger_for

_PART = re.compile(r"(?<!\?P)<([a-z_]+)>")
_SLOT = re.compile(r"\{(-?)([a-z_]+)(?::([a-z_]+))?\}")


@dataclass(frozen=True, slots=True)
class Slot:
    key: str
    type: str | None = None  # None takes the group as it is.
    ends: bool = False
    last: bool = False  # Nothing in the pattern follows it, so the value ends where it will.


@dataclass(frozen=True)
class Rule:
    """One pattern and its options, which rules.toml explains."""

    pattern: re.Pattern[str]
    slots: dict[str, Slot]
    after: tuple[str, ...] = ()
    clears: tuple[str, ...] = ()
    weak: bool = False
    lone: bool = False
    said: bool = False
    dated: bool = False
    future: bool = False
    who: str | None = None
    about: str | None = None
    otherwise: str | None = None


@dataclass(frozen=True)
class ValueType:
    """What a slot accepts, as grammar.toml explains."""

    shape: re.Pattern[str] | None = None
    form: re.Pattern[str] | None = None
    skip: re.Pattern[str] | None = None
    keep: re.Pattern[str] | None = None
    reject: re.Pattern[str] | None = None
    head: tuple[str, ...] = ()
    unless: tuple[str, ...] = ()
    has: tuple[str, ...] = ()
    ending: re.Pattern[str] | None = None
    runs_to: re.Pattern[str] | None = None
    proper: tuple[str, ...] = ()
    exact: bool = False
    whole: bool = False
    person: bool = False
    activity: bool = False
    long: bool = False
    listed: bool = False
    sort: dict[str, str] = field(default_factory=dict)


class Grammar:
    def __init__(self, language: Language) -> None:
        self.language = language
        self.tagger = tagger_for(language)
        self.data = language.data("extraction/grammar")
        relations = sorted(relation_words(language), key=len, reverse=True)
        self._parts = self.data["parts"] | {"relation": "|".join(relations)}
        self.cues = {name: self.compile(source) for name, source in self.data["cues"].items()}
        self.types = {name: self._value_type(options) for name, options in self.data["types"].items()}
        self.spellings = [(self.compile(old), new) for old, new in self.data["spellings"]]

    def compile(self, source: str | list[str]) -> re.Pattern[str]:
        source = source if isinstance(source, str) else "|".join(source)
        while _PART.search(source):
            source = _PART.sub(lambda part: f"(?:{self._parts[part[1]]})", source)
        return re.compile(source, re.IGNORECASE)

    def says_something(self, words: str) -> bool:
        """False of "", "and" and "btw lol"."""
        return any(map(str.isalnum, self.cues["idle"].sub("", words)))

    @cached_property
    def rules(self) -> dict[str, list[Rule]]:
        """Rules by form, each form's in the order of the file."""
        found: dict[str, list[Rule]] = defaultdict(list)
        for form, entries in self.language.data("extraction/rules").items():
            for entry in entries if form != "question" else ():
                options = {name: _frozen(value) for name, value in entry.items() if name != "match"}
                found[form] += [self.rule(source, **options) for source in entry["match"]]
        return found

    @cached_property
    def questions(self) -> list[tuple[re.Pattern[str], Rule]]:
        """Each question that an assistant asks, with the rule that reads a short answer to it."""
        entries = self.language.data("extraction/rules")["question"]
        return [
            (self.compile(each["match"]), self.rule(f"<answer_lead>{each['answer']}")) for each in entries
        ]

    def rule(self, source: str, **options: Any) -> Rule:
        slots: dict[str, Slot] = {}

        def group(found: re.Match[str]) -> str:
            name, key, last = f"slot{len(slots)}", found[2], found.end() == len(source)
            slots[name] = Slot(key, found[3] or self.data["slots"].get(key, "thing"), bool(found[1]), last)
            return f"(?P<{name}>.+)" if last else f"(?P<{name}>.{{1,60}}?)"

        word_end = r"(?!\w)" if self.language.spaced else ""
        pattern = self.compile(f"(?:{_SLOT.sub(group, source)}){word_end}")
        ordered = {name: slots.get(name, Slot(name)) for name in pattern.groupindex if name != "noun"}
        return Rule(pattern, ordered, **options)

    def _value_type(self, options: dict[str, Any]) -> ValueType:
        patterns = ("shape", "form", "skip", "keep", "reject", "ending", "runs_to")
        inherited = self.data["types"].get(options.get("like"), {}) | options
        inherited.pop("like", None)
        fields: dict[str, Any] = {
            name: self.compile(value) if name in patterns else _frozen(value)
            for name, value in inherited.items()
        }
        return ValueType(**fields)


def _frozen(value: Any) -> Any:
    return tuple(value) if isinstance(value, list) else value


@cache
def grammar_for(language: Language) -> Grammar:
    return Grammar(language)
