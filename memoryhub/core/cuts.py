"""Describes an edit by positions alone, so that what it took out can be taken out of an older copy too.

A description holds no text and no hash of any, so it cannot put in what the edit added. Texts are counted
in characters, and lists and objects in members.
"""

import json
from collections import defaultdict, deque
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import accumulate, groupby
from typing import Any, TypedDict

import regex

from memoryhub.core.bodies import GAP

# Chinese has no spaces, so each of its characters is a word.
_WORD = regex.compile(r"[^\W\p{Han}]+|.", regex.DOTALL)
_MOST_WORDS_COMPARED = 1_000  # between the first and the last change; a longer stretch counts as replaced

Run = tuple[int, int, int]  # where it began before the edit, where it begins after it, and its length


class Cut(TypedDict):
    kind: str
    sizes: tuple[int, int]  # before and after
    same: list[Run]
    changed: list[tuple[int, int, Any]]  # a member's place before and after, and its own Cut


@dataclass(frozen=True)
class _Left:
    """The positions of one value that are still there after the last edit."""

    kind: str
    size: int
    whole: set[int]
    partly: dict[int, "_Left"]


def describe(before: Any, after: Any) -> Cut | None:
    """None when nothing of `before` is left."""
    changed: list[tuple[int, int, Any]] = []
    if isinstance(before, str) and isinstance(after, str):
        same = _same_text(before, after)
    elif isinstance(before, list) and isinstance(after, list):
        same, changed = _compare(before, after, _pair_items(before, after))
    elif isinstance(before, dict) and isinstance(after, dict):
        places = {name: place for place, name in enumerate(after)}
        pairs = [(place, places[name]) for place, name in enumerate(before) if name in places]
        same, changed = _compare(list(before.values()), list(after.values()), pairs)
    else:
        return None
    return Cut(kind=type(before).__name__, sizes=(len(before), len(after)), same=same, changed=changed)


def what_is_left(value: Any, edits: Sequence[Cut | None]) -> Any:
    """`value` less all that `edits`, oldest first, took out. If they do not fit it, nothing is left."""
    *earlier, last = edits
    left = _traced_back(last, None) if last else None
    for edit in reversed(earlier):
        left = _traced_back(edit, left) if edit and left else None
    return _reduced(value, left)


def _same_text(before: str, after: str) -> list[Run]:
    old, new = _WORD.findall(before), _WORD.findall(after)
    head = _shared_start(old, new)
    tail = _shared_start(old[head:][::-1], new[head:][::-1])
    old_middle, new_middle = old[head : len(old) - tail], new[head : len(new) - tail]
    blocks = [(0, 0, head)]
    if max(len(old_middle), len(new_middle)) <= _MOST_WORDS_COMPARED:
        for start, new_start, length in SequenceMatcher(None, old_middle, new_middle).get_matching_blocks():
            if any(map(str.isalnum, old_middle[start : start + length])):  # a lone space matches by chance
                blocks.append((head + start, head + new_start, length))
    blocks.append((len(old) - tail, len(new) - tail, tail))
    old_at, new_at = (list(accumulate(map(len, words), initial=0)) for words in (old, new))
    return [
        (old_at[start], new_at[new_start], old_at[start + length] - old_at[start])
        for start, new_start, length in blocks
        if length
    ]


def _shared_start(first: list[str], second: list[str]) -> int:
    differences = (place for place, (a, b) in enumerate(zip(first, second, strict=False)) if a != b)
    return next(differences, min(len(first), len(second)))


def _pair_items(before: list[Any], after: list[Any]) -> list[tuple[int, int]]:
    """Equal items first. Of the rest, a text is taken for the earlier form of the next text like it."""
    old, new = dict(enumerate(before)), dict(enumerate(after))
    pairs = []
    for likeness in (json.dumps, _kind_of_text):
        waiting: dict[str, deque[int]] = defaultdict(deque)
        for place, item in new.items():
            waiting[likeness(item)].append(place)
        for place, item in list(old.items()):
            if (name := likeness(item)) and waiting[name]:
                pairs.append((place, waiting[name].popleft()))
                del old[place], new[pairs[-1][1]]
    return sorted(pairs)


def _kind_of_text(item: Any) -> str:
    """Empty for an image or any other item that is of no use in part."""
    if isinstance(item, dict) and ("text" in item or "content" in item):
        return f"part {item.get('type')}"
    return "string" if isinstance(item, str) else ""


def _compare(
    before: list[Any], after: list[Any], pairs: list[tuple[int, int]]
) -> tuple[list[Run], list[tuple[int, int, Any]]]:
    same: list[Run] = []
    changed = []
    for old, new in pairs:
        if before[old] == after[new]:
            start, new_start, length = same[-1] if same else (-1, -1, 0)
            if (start + length, new_start + length) == (old, new):
                same[-1] = (start, new_start, length + 1)
            else:
                same.append((old, new, 1))
        elif cut := describe(before[old], after[new]):
            changed.append((old, new, cut))
    return same, changed


def _traced_back(edit: Cut, later: _Left | None) -> _Left | None:
    """What is left of the value before `edit`, given what is left of the one after it. None there is all."""
    if later and (later.kind, later.size) != (edit["kind"], edit["sizes"][1]):
        return None
    left = _Left(edit["kind"], edit["sizes"][0], set(), {})
    for start, new_start, length in edit["same"]:
        for old, new in zip(range(start, start + length), range(new_start, new_start + length), strict=True):
            if later is None or new in later.whole:
                left.whole.add(old)
            elif new in later.partly:
                left.partly[old] = later.partly[new]
    for old, new, inner in edit["changed"]:
        if later is None or new in later.whole or new in later.partly:
            part = _traced_back(inner, later.partly.get(new) if later else None)
            if part:
                left.partly[old] = part
    return left


def _reduced(value: Any, left: _Left | None) -> Any:
    if not isinstance(value, str | list | dict):
        return None
    if left is None or (left.kind, left.size) != (type(value).__name__, len(value)):
        left = _Left("", 0, set(), {})
    if isinstance(value, str):
        stretches = groupby(range(len(value)), left.whole.__contains__)
        return "".join("".join(value[at] for at in places) if kept else GAP for kept, places in stretches)
    members = value.items() if isinstance(value, dict) else enumerate(value)
    kept_members = {}
    for place, (name, member) in enumerate(members):
        if place in left.whole:
            kept_members[name] = member
        elif place in left.partly:
            kept_members[name] = _reduced(member, left.partly[place])
    return kept_members if isinstance(value, dict) else list(kept_members.values())
