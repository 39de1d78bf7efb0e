"""Keeps sensitive spans in one piece while sentences are cut, since half a number escapes its mask."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

from memoryhub.core.outline import Item, Outline, Said
from memoryhub.episodes.summarising.extractive import summarise

_STAND_INS = range(0xF0000, 0xFFFFE)  # a private-use plane
_STAND_IN = re.compile("[\U000f0000-\U000ffffd]")


def summarise_around(said: Sequence[Said], spans: Iterable[str]) -> Outline | None:
    """`summarise`, with each of `spans` either quoted whole or not at all."""
    longest_first = sorted(set(filter(None, spans)), key=len, reverse=True)
    stand_ins = dict(zip(longest_first, map(chr, _STAND_INS), strict=False))
    if not stand_ins:
        return summarise(said)
    pattern = re.compile("|".join(map(re.escape, stand_ins)))
    originals = {ord(stand_in): span for span, stand_in in stand_ins.items()}

    def sheltered(turn: Said) -> Said:
        return replace(
            turn, text=pattern.sub(lambda found: stand_ins[found[0]], _STAND_IN.sub("", turn.text))
        )

    def restored(item: Item) -> Item:
        return replace(item, text=item.text.translate(originals), reason=item.reason.translate(originals))

    outline = summarise([sheltered(turn) for turn in said])
    return outline.mapped(restored) if outline else None
