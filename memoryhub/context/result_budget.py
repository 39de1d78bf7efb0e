"""Shortens the tool results that are too large for a window, so that they can stay with their calls."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from memoryhub import shapes
from memoryhub.conversation.window import Turn, Unit, units
from memoryhub.language import tokens
from memoryhub.language.tokens import Counter
from memoryhub.shapes import opaque, tools
from memoryhub.shapes.parts import Part, kind_of, text_of
from memoryhub.shapes.reading import part_text
from memoryhub.shapes.shortening import shortened

SMALLEST_RESULT = 120  # tokens; with fewer, too little of a result is left to be of use
_SHARE = 0.75  # of the room, when results must be cut anyway. Memory and earlier turns have the rest
_TRIES = 4
_CHARACTERS_A_TOKEN = 12  # no text packs more


def fitted(turns: Sequence[Turn], budget: int, count: Counter, query: str) -> list[Turn]:
    """The turns that a provider would accept, with large results shortened.

    The latest tool exchange since the person spoke is made required, and so are as many of those before
    it as fit. Older results are shortened to what is left, and compete with the other turns.
    """
    grouped = units(turns)
    exchanges = [each for unit in grouped if (each := _Exchange.of(unit, bounded(count, budget)))]
    if not exchanges:
        return list(turns)
    with_tools = {id(each.unit) for each in exchanges}
    talk = [unit for unit in grouped if id(unit) not in with_tools]
    room = budget - sum(unit.tokens for unit in talk if unit.required)

    current = _in_progress(exchanges, turns)
    needed = [each for each in exchanges if each.unit.required or each in current[-1:]]
    steps = [each for each in reversed(current) if each not in needed]
    kept = _share(needed, steps, room, count, query)
    room -= sum(unit.tokens for unit in kept.values())
    made = [replace(turn, required=True) for unit in kept.values() for turn in unit.turns]

    older = sorted((each for each in exchanges if each not in kept), key=lambda each: -each.unit.worth)
    room -= min(room // 2, sum(unit.tokens for unit in talk if not unit.required))
    cut = _share([], older, room, count, query)
    made += [turn for each in older for turn in cut.get(each, each.unit).turns]
    made += [turn for unit in talk for turn in unit.turns]
    return sorted(made, key=lambda turn: turn.position)


def bounded(count: Counter, budget: int) -> Counter:
    """A counter that only guesses at a text which cannot fit, since counting a long one is slow."""
    return lambda text: tokens.rough(text) if len(text) > budget * _CHARACTERS_A_TOKEN else count(text)


@dataclass(frozen=True, eq=False)
class _Exchange:
    unit: Unit
    sizes: list[int]  # the tokens of each thing that a tool returned
    fixed: int  # the tokens of all else: the calls, and what is round the results

    @classmethod
    def of(cls, unit: Unit, count: Counter) -> "_Exchange | None":
        sizes = [_size(output, count) for turn in unit.turns for output in tools.outputs(turn.fields)]
        has_results = any(shapes.results(turn.fields) for turn in unit.turns)
        if not sizes and not has_results:
            return None
        emptied = (
            tools.with_outputs(turn.fields, lambda output: _with_text(output, "")) for turn in unit.turns
        )
        return cls(unit, sizes, sum(shapes.message_tokens(fields, count) for fields in emptied))

    def cost(self, cap: int) -> int:
        """Roughly, if no result had more than `cap` tokens."""
        return self.fixed + sum(min(size, cap) for size in self.sizes)

    def capped(self, cap: int, count: Counter, query: str) -> Unit:
        sizes = iter(self.sizes)
        turns = []

        def cut(output: Any) -> Any:
            return output if next(sizes) <= cap else _shortened_output(output, query, cap, count)

        for turn in self.unit.turns:
            fields = tools.with_outputs(turn.fields, cut)
            if fields != turn.fields:
                turn = replace(
                    turn, fields=fields, tokens=shapes.message_tokens(fields, count), shortened=True
                )
            turns.append(turn)
        return Unit(tuple(turns))


def _in_progress(exchanges: Sequence[_Exchange], turns: Sequence[Turn]) -> list[_Exchange]:
    """Those since the person last spoke, unless the assistant has answered since."""
    spoken = [turn.position for turn in turns if shapes.role_of(turn.fields) == "user"]
    since = [each for each in exchanges if each.unit.turns[-1].position >= max(spoken, default=0)]
    end = since[-1].unit.turns[-1].position if since else 0
    replies = (turn.fields for turn in turns if turn.position > end and turn.fields["role"] == "assistant")
    answered = any(shapes.words(reply.get("content")) and not shapes.calls(reply) for reply in replies)
    return [] if answered else since


def _share(
    needed: Sequence[_Exchange], wanted: Sequence[_Exchange], room: int, count: Counter, query: str
) -> dict[_Exchange, Unit]:
    """All of `needed` and the first of `wanted`, with results cut to one size that lets them fit."""
    if sum(each.unit.tokens for each in (*needed, *wanted)) <= room:
        return {each: each.unit for each in (*needed, *wanted)}
    chosen = list(needed)
    least = sum(each.cost(SMALLEST_RESULT) for each in needed)
    target = max(int(room * _SHARE), min(room, least))
    # The result that the model is about to read is not cut to make room for earlier ones.
    whole = sum(each.unit.tokens for each in needed)
    if needed and whole <= room and (whole <= room // 2 or not wanted):
        rest = _share([], wanted, room - whole, count, query)
        return {each: each.unit for each in needed} | rest
    for each in wanted:
        if least + each.cost(SMALLEST_RESULT) <= target:
            chosen.append(each)
            least += each.cost(SMALLEST_RESULT)
    aim = target
    for _ in range(_TRIES):  # Results cost more once they are inside a provider's JSON.
        cap = _largest_cap(chosen, aim)
        cut = {each: each.capped(cap, count, query) for each in chosen}
        excess = sum(unit.tokens for unit in cut.values()) - target
        if excess <= 0 or cap == 0:
            break
        aim -= excess + len(chosen)
    return cut


def _largest_cap(exchanges: Sequence[_Exchange], room: int) -> int:
    low, high = 0, max(0, room)
    while low < high:
        middle = (low + high + 1) // 2
        if sum(each.cost(middle) for each in exchanges) <= room:
            low = middle
        else:
            high = middle - 1
    return low


def _size(output: Any, count: Counter) -> int:
    text = _text(output)
    return shapes.message_tokens({"content": text}, count) - tokens.MESSAGE_OVERHEAD


def _text(output: Any) -> str:
    if isinstance(output, str):
        return output
    if isinstance(output, list):
        return "\n".join(_part_text(part) for part in output if not _is_file(part))
    return json.dumps(output, ensure_ascii=False)


def _part_text(part: Any) -> str:
    return text_of(part) if kind_of(part) is Part.TEXT else part_text(part)


def _is_file(part: Any) -> bool:
    return kind_of(part) is Part.ATTACHMENT and not part_text(part)


def _shortened_output(output: Any, query: str, limit: int, count: Counter) -> Any:
    text = shortened(_text(output), query, limit, count)
    if len(opaque.without_files(text, "")) >= len(opaque.without_files(_text(output), "")):
        return output  # It is shorter than the mark would be.
    return _with_text(output, text)


def _with_text(output: Any, text: str) -> Any:
    return [text, *filter(_is_file, output)] if isinstance(output, list) else text
