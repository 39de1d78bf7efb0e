"""Chooses the turns of a working window that fit a budget, and those that go when it is over quota."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from memoryhub import shapes
from memoryhub.shapes import forms, tools

RECENT_TURNS = 4  # the exchange in progress, which a reply cannot do without
_HALF_LIFE = 6  # turns after which recency counts half
_CONSTRAINT_WORTH = (0.0, 0.35, 0.9)
_OPENING_WORTH = 0.5
_NEIGHBOUR_SHARE = 0.7  # of a relevant turn's worth, for each step away from it
REACH = range(-1, 7)  # the turns around a relevant one that are likely to be on its topic


@dataclass(frozen=True, slots=True)
class Turn:
    position: int
    fields: Mapping[str, Any]  # the message in its stored form
    tokens: int
    required: bool = False
    worth: float = 0.0
    exchange: int | None = None  # shared by the items that one reply came as
    shortened: bool = False

    @property
    def message(self) -> dict[str, Any]:
        """In the shape that it was sent in, ready for its provider."""
        return shapes.for_provider(self.fields)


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


@dataclass
class _Group:
    turns: list[Turn] = field(default_factory=list)
    awaited: list[tools.Call] = field(default_factory=list)

    def take_results(self, turn: Turn) -> bool:
        """Join `turn` if it answers a call of this group, without any results that answer none."""
        results, stray = shapes.results(turn.fields), []
        for result in results:
            if call := next(filter(result.answers, self.awaited), None):
                self.awaited.remove(call)
            else:
                stray.append(result)
        if stray == results:
            return False
        self.turns.append(replace(turn, fields=tools.without_results(turn.fields, stray)) if stray else turn)
        return True

    def goes_on_with(self, turn: Turn) -> bool:
        first = self.turns[0]
        same_reply = turn.exchange is not None and turn.exchange == first.exchange
        return same_reply and tools.may_follow_an_item(first.fields) and tools.may_follow_an_item(turn.fields)


def units(turns: Iterable[Turn]) -> list[Unit]:
    """Groups tool calls with their results. A provider refuses either alone, so then only words stay."""
    ordered = sorted(turns, key=lambda turn: turn.position)
    groups: list[_Group] = []
    broken: list[Turn] = []
    for turn in ordered:
        if shapes.results(turn.fields):
            if not any(group.take_results(turn) for group in reversed(groups) if group.awaited):
                broken.append(turn)
            continue
        if not (groups and groups[-1].goes_on_with(turn)):
            groups.append(_Group())
        groups[-1].turns.append(turn)
        groups[-1].awaited += shapes.calls(turn.fields)
    found = []
    for group in groups:
        if any(call.needs_result for call in group.awaited):
            # A call that is still running is left out whole, or the window would end with the assistant.
            running = group.turns[-1].position == ordered[-1].position
            broken += [turn for turn in group.turns if not running or turn.fields["role"] == "user"]
        elif _lacks_its_start(group.turns[0]):
            broken += group.turns
        elif whole := _without_loose_reasoning(group.turns):
            found.append(Unit(whole))
    for turn in broken:
        if words := tools.without_tools(turn.fields):
            found.append(Unit((replace(turn, fields=words, exchange=None),)))
    return sorted(found, key=lambda unit: unit.turns[0].position)


def _lacks_its_start(first: Turn) -> bool:
    """A reply's message whose reasoning has been forgotten or is withheld."""
    return forms.is_output_message(first.fields) and first.exchange not in (None, first.position)


def _without_loose_reasoning(turns: list[Turn]) -> tuple[Turn, ...]:
    """The Responses API refuses reasoning without the item that followed it."""
    while turns and tools.is_reasoning(turns[-1].fields):
        turns = turns[:-1]
    return tuple(turns)


class Window:
    """Filled in rounds, most worthwhile unit first. What is required is in from the start, at any cost."""

    def __init__(self, turns: Iterable[Turn]) -> None:
        grouped = _with_their_prompts(units(turns))
        self._kept = [unit for unit, _ in grouped if unit.required]
        optional = (each for each in grouped if not each[0].required)
        self._waiting = sorted(optional, key=lambda each: -each[0].worth)
        self._places = {unit.turns[0].position for unit in self._kept}
        self.tokens = sum(unit.tokens for unit in self._kept)
        self.whole = sum(unit.tokens for unit, _ in grouped)

    def fill(self, *, limit: int, at_least: float = 0.0) -> None:
        for unit, prompt in self._waiting:
            new = [each for each in (unit, prompt) if each and each.turns[0].position not in self._places]
            cost = sum(each.tokens for each in new)
            if unit.worth >= at_least and self.tokens + cost <= limit:
                self._kept += new
                self._places.update(each.turns[0].position for each in new)
                self.tokens += cost

    @property
    def turns(self) -> list[Turn]:
        """In order, except that results follow their call directly, as chat APIs demand."""
        ordered = sorted(self._kept, key=lambda unit: unit.turns[0].position)
        return [turn for unit in ordered for turn in unit.turns]


def _with_their_prompts(grouped: Sequence[Unit]) -> list[tuple[Unit, Unit | None]]:
    """Each unit, and the user's turn that must come with it: Gemini refuses a call that follows none."""
    paired: list[tuple[Unit, Unit | None]] = []
    prompt = None
    for unit in grouped:
        first = unit.turns[0].fields
        if first["role"] == "user":
            prompt = unit
        if not (forms.is_gemini(first) and shapes.calls(first)):
            paired.append((unit, None))
        elif prompt or unit.required:
            paired.append((unit, prompt))
    return paired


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
