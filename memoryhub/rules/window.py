"""Chooses the turns of a working window that fit a budget, and those that go when it is over quota."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

STANDING = 3  # the salience of a system message; 1 and 2 are strengths of constraint
RECENT_TURNS = 4  # the exchange in progress, which a reply cannot do without
_HALF_LIFE = 6  # turns after which recency counts half
_CONSTRAINT_WORTH = (0.0, 0.35, 0.9)
_OPENING_WORTH = 0.5
_NEIGHBOUR_SHARE = 0.7  # of a relevant turn's worth, for each step away from it
REACH = range(-1, 7)  # the turns around a relevant one that are likely to be on its topic


@dataclass(frozen=True, slots=True)
class Turn:
    position: int
    message: Mapping[str, Any]  # in the shape of a chat API
    tokens: int
    required: bool = False
    worth: float = 0.0


@dataclass(frozen=True, slots=True)
class Unit:
    """Turns that stay or go together: one message, or a tool call with all its results."""

    turns: tuple[Turn, ...]

    @property
    def tokens(self) -> int:
        return sum(turn.tokens for turn in self.turns)

    @property
    def required(self) -> bool:
        return any(turn.required for turn in self.turns)

    @property
    def worth(self) -> float:
        return max(turn.worth for turn in self.turns)


def nearby(position: int, relevance: Mapping[int, float]) -> float:
    """Details follow the turn that raises a topic, and seldom name it again."""
    return max(relevance.get(position - step, 0.0) * _NEIGHBOUR_SHARE ** abs(step) for step in REACH)


def worth(*, age: int, topical: float, constraint: int, opening: bool) -> float:
    """How much a turn matters to the reply. `age` is in turns.

    The opening of a task says what it is for, so it counts even when it shares no word with the query.
    """
    recency = 2.0 if age < RECENT_TURNS else 0.0
    recency += 0.5 * math.pow(0.5, age / _HALF_LIFE)
    return recency + topical + _CONSTRAINT_WORTH[constraint] * (1 + topical) + _OPENING_WORTH * opening


def units(turns: Iterable[Turn]) -> list[Unit]:
    """Groups tool calls with their results. A chat API refuses either alone, so those are left out."""
    groups: list[list[Turn]] = []
    awaited: dict[Any, list[Turn]] = {}
    for turn in sorted(turns, key=lambda turn: turn.position):
        if turn.message["role"] != "tool":
            groups.append([turn])
            awaited |= dict.fromkeys(call_ids(turn.message), groups[-1])
        elif group := awaited.pop(turn.message.get("tool_call_id"), None):
            group.append(turn)
    return [Unit(tuple(group)) for group in groups if len(group) == 1 + len(call_ids(group[0].message))]


def call_ids(message: Mapping[str, Any]) -> list[str]:
    return [str(call.get("id")) for call in message.get("tool_calls") or ()]


class Window:
    """Filled in rounds, most worthwhile unit first. What is required is in from the start, at any cost."""

    def __init__(self, turns: Iterable[Turn]) -> None:
        grouped = units(turns)
        self._kept = [unit for unit in grouped if unit.required]
        self._waiting = sorted((unit for unit in grouped if not unit.required), key=lambda unit: -unit.worth)
        self.tokens = sum(unit.tokens for unit in self._kept)
        self.whole = sum(unit.tokens for unit in grouped)

    def fill(self, *, limit: int, at_least: float = 0.0) -> None:
        waiting, self._waiting = self._waiting, []
        for unit in waiting:
            if unit.worth >= at_least and self.tokens + unit.tokens <= limit:
                self._kept.append(unit)
                self.tokens += unit.tokens
            else:
                self._waiting.append(unit)

    @property
    def turns(self) -> list[Turn]:
        """In order, except that results follow their call directly, as chat APIs demand."""
        ordered = sorted(self._kept, key=lambda unit: unit.turns[0].position)
        return [turn for unit in ordered for turn in unit.turns]


@dataclass(frozen=True, slots=True)
class Resident:
    """What eviction knows of a turn. Turns of one tool exchange share `group`."""

    position: int
    group: int
    size: int
    level: int
    used: float
    expired: bool = False
    protected: bool = False


def evictions(residents: Sequence[Resident], excess: int, *, slack: int = 0) -> list[Resident]:
    """The turns that free `excess` bytes: expired ones, then by rising level, least recently used first.

    Up to `slack` more bytes go, so that the next write need not evict again, but never from a higher level.
    """
    groups: dict[int, list[Resident]] = {}
    for resident in residents:
        groups.setdefault(resident.group, []).append(resident)
    chosen: list[Resident] = []
    reached = None
    for group in sorted(filter(_evictable, groups.values()), key=_eviction_order):
        rank, size = _eviction_order(group)[:2], sum(resident.size for resident in group)
        if excess <= 0 and (rank != reached or size > slack + excess):
            break
        reached = rank
        chosen += group
        excess -= size
    return chosen


def _evictable(group: list[Resident]) -> bool:
    return any(turn.expired for turn in group) or not any(turn.protected for turn in group)


def _eviction_order(group: list[Resident]) -> tuple[bool, int, float, int]:
    # A call is only the label on its results, so the exchange has their level.
    level = max(turn.level for turn in [turn for turn in group if turn.position != turn.group] or group)
    return not any(turn.expired for turn in group), level, max(turn.used for turn in group), group[0].group
