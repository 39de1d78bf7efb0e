"""Cuts a memory into the sentences that are judged, destroyed or hidden one by one."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from memoryhub.core.bodies import has_words
from memoryhub.core.leaves import Leaf, leaves
from memoryhub.core.models import Kind
from memoryhub.core.records import Record
from memoryhub.language import language_of, sentences
from memoryhub.language.clauses import clauses
from memoryhub.language.cues import load_cues
from memoryhub.language.terms import terms

_LABELS = ("key", "about")
_PROSE = ("content", "text", "title", "goal", "reason", "value", "clause", "wording")
_JSON_VALUE = re.compile(r'"((?:[^"\\]|\\.)*)"(\s*:)?|(-?\d+(?:\.\d+)?)')
_INITIALS = re.compile(r"[b-df-hj-np-tv-xz]{2,}")
_JSON_LINE = re.compile(r"(?:[^\\]|\\[^n])+|\\n")


@dataclass(frozen=True, eq=False)
class Passage:
    """A sentence, a clause, or one value in a tool's JSON."""

    record: Record
    field: str
    stored: str  # exactly as the memory has it
    text: str  # as it reads
    label: str = ""  # the name that a value has, if it is not prose

    @cached_property
    def terms(self) -> frozenset[str]:
        """The stemmer leaves the plural of initials alone, so "RPG" and "RPGs" each count as both."""
        own = terms(self.text)
        initials = [term.removesuffix("s") for term in own if _INITIALS.fullmatch(term)]
        return frozenset([*own, *initials, *(f"{term}s" for term in initials)])

    @property
    def reading(self) -> str:
        return f"{self.label}: {self.text}" if self.label else self.text

    @property
    def elaborates(self) -> bool:
        """Whether it is a clause such as "especially sushi", which only says more of the one before it."""
        return bool(load_cues("statements", language_of(self.text))["elaborates"].search(self.text))

    def said_of_the_listener(self) -> list["Passage"]:
        """What follows "you" or "your" in each clause."""
        listener = load_cues("statements", language_of(self.text))["the_person"]
        found = (listener.search(self.text[start:end]) for start, end in clauses(self.text))
        rests = (each.string[each.end() :] for each in found if each)
        return [Passage(self.record, self.field, rest, rest, self.label) for rest in rests]

    def clauses(self) -> list["Passage"]:
        if self.stored != self.text or self.field in ("value", "wording"):
            return [self]
        parts = (self.text[start:end] for start, end in clauses(self.text))
        return [Passage(self.record, self.field, part, part, self.label) for part in parts]


def of(record: Record) -> list[Passage]:
    found = (each for leaf in leaves(record.fields) for each in _of_leaf(record, leaf))
    return list({(each.field, each.stored): each for each in found if has_words(each.text)}.values())


def stands_alone(record: Record) -> bool:
    """Whether it is a fact that is more than a copy of a sentence, or a guess from several."""
    return record.row.kind == Kind.FACT and not (record.row.is_note or record.row.implicit)


def _of_leaf(record: Record, leaf: Leaf) -> Iterator[Passage]:
    if not leaf.label or (record.row.kind == Kind.FACT and leaf.field in _LABELS):
        return
    if leaf.field == "name" or (leaf.field, leaf.label) == ("tool_calls", "name"):
        return  # of the speaker or the tool
    if leaf.field != "value" and _is_json(leaf.text):
        yield from _of_json(record, leaf)
        return
    label = "" if leaf.label in _PROSE else leaf.label
    for start, end in sentences(leaf.text):
        yield Passage(record, leaf.field, leaf.text[start:end], leaf.text[start:end], label)


def _is_json(text: str) -> bool:
    if text.lstrip().startswith(("{", "[")):
        with suppress(ValueError, RecursionError):
            json.loads(text)
            return True
    return False


def _of_json(record: Record, leaf: Leaf) -> Iterator[Passage]:
    """Only what lies inside a value is ever cut, so that a tool's arguments stay JSON."""
    label = ""
    for match in _JSON_VALUE.finditer(leaf.text):
        string, is_name, number = match.groups()
        if is_name:
            label = "" if string in _PROSE else string
            continue
        for line in _JSON_LINE.findall(number or string):
            if "\\" in line:
                yield Passage(record, leaf.field, line, json.loads(f'"{line}"'), label)
            else:
                yield from (
                    Passage(record, leaf.field, line[a:b], line[a:b], label) for a, b in sentences(line)
                )
