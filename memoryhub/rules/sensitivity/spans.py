"""Stretches of text, and how overlapping ones become one."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass


@dataclass(frozen=True)
class Span:
    """A category found from `start` up to `end`, counted in code points."""

    type: str
    start: int
    end: int


def merge(spans: Iterable[Span], strictness: Callable[[str], int]) -> tuple[Span, ...]:
    """Join overlapping spans. The strictest names the result, then the longest, then the first given."""
    ranked = [((strictness(span.type), span.end - span.start, -n), span) for n, span in enumerate(spans)]
    merged: list[Span] = []
    best = (0, 0, 0)
    for rank, span in sorted(ranked, key=lambda pair: pair[1].start):
        if merged and span.start < merged[-1].end:
            last = merged[-1]
            merged[-1] = Span(span.type if rank > best else last.type, last.start, max(last.end, span.end))
            best = max(best, rank)
        else:
            merged.append(span)
            best = rank
    return tuple(merged)
