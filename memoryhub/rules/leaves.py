"""The pieces of text in a memory's fields, numbered so that a span can point into any of them."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import count
from typing import Any

Fields = dict[str, Any]
HISTORY = "history"  # a list of other values that the fields have had: see rules.history

# Ids and words of our own. They are encrypted with the rest, and never masked.
_STRUCTURE = frozenset(
    {
        "agent_id",
        "at",
        "external_id",
        "id",
        "language",
        "method",
        "role",
        "session_id",
        "status",
        "tool_call_id",
        "type",
    }
)
# Where an episode points at other memories.
_POINTERS = frozenset({"closed_by", "continues", "reason_sources", "sources"})
_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_TYPE_NAME = re.compile(r"[a-z_]{1,24}")
_LONG_NUMBER = 10**3


@dataclass(frozen=True)
class Leaf:
    number: int
    field: str  # the top-level field that it is in
    label: str  # the nearest member name, or "" when the leaf is itself a name
    text: str


def rewritten(fields: Fields, change: Callable[[Leaf], str]) -> Fields:
    """A copy of `fields` with each leaf passed through `change`, in order."""
    numbers = count()

    def text(value: str, field: str, label: str) -> str:
        return change(Leaf(next(numbers), field, label, value))

    def walk(value: Any, field: str, label: str, depth: int = 0) -> Any:
        if isinstance(value, str):
            return value if _is_structure(value, field, label, depth) else text(value, field, label)
        if isinstance(value, list):
            return [walk(member, field, label, depth) for member in value]
        if isinstance(value, dict):
            return _distinct(
                (text(name, field, ""), walk(part, field, name, depth + 1)) for name, part in value.items()
            )
        if isinstance(value, int | float) and (field == "metadata" or abs(value) >= _LONG_NUMBER):
            changed = text(str(value), field, label)
            return value if changed == str(value) else changed
        return value

    def members(own: Fields) -> Fields:
        return {
            name: list(map(members, value)) if name == HISTORY else walk(value, name, name)
            for name, value in own.items()
        }

    return members(fields)


def leaves(fields: Fields) -> list[Leaf]:
    found: list[Leaf] = []

    def note(leaf: Leaf) -> str:
        found.append(leaf)
        return leaf.text

    rewritten(fields, note)
    return found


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
    """A tool call's own `id` is ours to keep whole. One among its arguments may be anybody's."""
    ours = label in _STRUCTURE if depth <= 1 else label == "type" and _TYPE_NAME.fullmatch(value) is not None
    inline_file = (
        label in ("url", "data", "file_data") and value.startswith("data:") and ";base64," in value[:100]
    )
    pointer = label in _POINTERS and _UUID.fullmatch(value) is not None
    return field != "metadata" and (ours or inline_file or pointer)


def _distinct(members: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    """Two names may have the same mask, and neither member may be lost."""
    result: dict[str, Any] = {}
    for name, value in members:
        result[f"{name} ({len(result) + 1})" if name in result else name] = value
    return result
