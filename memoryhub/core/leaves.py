"""The pieces of text in a memory's fields, numbered so that a span can point into any of them.

Stored spans hold these numbers, so what counts as a leaf, and in which order, must never change.
Opaque data keeps its number, and shows no text: see shapes.opaque.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import count
from typing import Any

from memoryhub.shapes.opaque import FIGURES, Place, Readable, is_name, is_opaque

Fields = dict[str, Any]
HISTORY = "history"  # a list of other values that the fields have had: see bodies.extended_history

# Ids and words of our own. They are encrypted with the rest, and never masked.
_CALLERS_IDS = frozenset({"agent_id", "at", "external_id", "session_id", "tool_call_id"})
_STRUCTURE = _CALLERS_IDS | {"id", "language", "method", "role", "status", "type"}
# Where an episode points at other memories.
_POINTERS = frozenset({"closed_by", "continues", "reason_sources", "sources"})
_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_TYPE_NAME = re.compile(r"[a-z_]{1,24}")
_LONG_NUMBER = 10**3
_SHORTEST_WITH_A_FILE = 28


@dataclass(frozen=True)
class Leaf:
    number: int
    field: str  # the top-level field that it is in
    label: str  # the nearest member name, or "" when the leaf is itself a name
    text: str  # with one stand-in character for each file in it
    readable: Readable | None = None  # set if it has any


def rewritten(fields: Fields, change: Callable[[Leaf], str]) -> Fields:
    """A copy of `fields` with each leaf passed through `change`. Opaque data comes through unchanged."""
    return _Walk(fields, change).members(fields)


def leaves(fields: Fields) -> list[Leaf]:
    """In the order of their numbers."""
    found: list[Leaf] = []

    def note(leaf: Leaf) -> str:
        found.append(leaf)
        return leaf.text

    rewritten(fields, note)
    return sorted(found, key=lambda leaf: leaf.number)


class _Walk:
    def __init__(self, fields: Fields, change: Callable[[Leaf], str], *, counting: bool = False) -> None:
        self._fields, self._change, self._counting = fields, change, counting
        self._is_message = "role" in fields
        self._numbers = count()
        self._late_numbers: Iterator[int] | None = None

    def members(self, own: Fields) -> Fields:
        top = Place(free=not self._is_message)
        changed = {}
        for name, value in own.items():
            if name == HISTORY:
                changed[name] = [self.members(entry) for entry in value]
            elif name == "sent_as":
                changed[name] = value
            else:
                changed[name] = self._value(value, name, top.member(own, name), 0)
        return changed

    def _value(self, value: Any, field: str, place: Place, depth: int) -> Any:
        if isinstance(value, str):
            return self._string(value, field, place, depth)
        if isinstance(value, list):
            return [self._value(member, field, place, depth) for member in value]
        if isinstance(value, dict):
            return _distinct(
                (
                    self._text(next(self._numbers), field, "", name),
                    self._value(member, field, place.member(value, name), depth + 1),
                )
                for name, member in value.items()
            )
        if isinstance(value, int | float) and (field == "metadata" or abs(value) >= _LONG_NUMBER):
            text = "" if field in FIGURES else str(value)
            changed = self._text(next(self._numbers), field, place.label, text)
            return value if changed == text else changed
        return value

    def _string(self, value: str, field: str, place: Place, depth: int) -> str:
        if not _is_structure(value, field, place.label, depth):
            number = next(self._numbers)
        elif self._is_message and not self._counting and _may_hide_text(value, field, place.label):
            number = self._late_number()
        else:
            return value
        if is_opaque(value, place):
            self._change(Leaf(number, field, place.label, ""))
            return value
        return self._text(number, field, place.label, value)

    def _text(self, number: int, field: str, label: str, value: str) -> str:
        if len(value) < _SHORTEST_WITH_A_FILE:
            return self._change(Leaf(number, field, label, value))
        readable = Readable(value)
        if readable.text == value:
            return self._change(Leaf(number, field, label, value))
        changed = self._change(Leaf(number, field, label, readable.text, readable))
        return value if changed == readable.text else readable.restored(changed)

    def _late_number(self) -> int:
        """Text in the place of an id or a file is numbered after all the other leaves, so that none moves."""
        if self._late_numbers is None:
            others = _Walk(self._fields, lambda leaf: leaf.text, counting=True)
            others.members(self._fields)
            self._late_numbers = others._numbers
        return next(self._late_numbers)


def spliced(text: str, changes: Iterable[tuple[int, int, str]]) -> str:
    """Replace stretches of `text`. Where two overlap, the one that starts first swallows the other."""
    parts, done = [], 0
    for start, end, replacement in sorted(changes, key=lambda change: (change[0], -change[1])):
        if start >= done:
            parts += [text[done:start], replacement]
        done = max(done, end)
    return "".join(parts) + text[done:]


def occurrences(needle: str, text: str) -> Iterator[tuple[int, int]]:
    start = text.find(needle) if needle else -1
    while start >= 0:
        yield start, start + len(needle)
        start = text.find(needle, start + len(needle))


def whole_words(needle: str, text: str) -> list[tuple[int, int]]:
    """Occurrences that are not part of a longer word or number: "20" is not in "2026"."""

    def joined(left: str, right: str) -> bool:
        pair = left + right
        return len(pair) == 2 and pair.isascii() and (pair.isalpha() or pair.isdigit())

    return [
        (start, end)
        for start, end in occurrences(needle, text)
        if not joined(text[start - 1 : start], needle[0]) and not joined(needle[-1], text[end : end + 1])
    ]


def _is_structure(value: str, field: str, label: str, depth: int) -> bool:
    """Whether a value is an id or the like, and so is never masked.

    A tool call's own `id` is one. An `id` deeper down, among its arguments, may be personal data.
    """
    ours = label in _STRUCTURE if depth <= 1 else label == "type" and _TYPE_NAME.fullmatch(value) is not None
    inline_file = (
        label in ("url", "data", "file_data") and value.startswith("data:") and ";base64," in value[:100]
    )
    pointer = label in _POINTERS and _UUID.fullmatch(value) is not None
    return field != "metadata" and (ours or inline_file or pointer)


def _may_hide_text(value: str, field: str, label: str) -> bool:
    """Whether a value that `_is_structure` passes over is something else than its name says."""
    if field in _CALLERS_IDS or (field, label) == ("tool_calls", "id"):
        return False
    if value.startswith("data:"):
        return len(Readable(value).text) > 1
    return not is_name(value)


def _distinct(members: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    """Two names may have the same mask, and neither member may be lost."""
    result: dict[str, Any] = {}
    for name, value in members:
        result[f"{name} ({len(result) + 1})" if name in result else name] = value
    return result
