"""Stretches of text, and how overlapping ones become one."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from memoryhub.sensitivity.categories import is_certain_secret


@dataclass(frozen=True)
class Span:
    """A category found from `start` up to `end`, counted in code points."""

    type: str
    start: int
    end: int


def merge(spans: Iterable[Span], strictness: Callable[[str], int]) -> tuple[Span, ...]:
    """Join overlapping spans. The strictest names the result, then the longest, then the first given.

    A certain secret is destroyed, so it never grows by what else overlaps it.
    """
    given = list(spans)
    secrets = _joined((span for span in given if is_certain_secret(span.type)), strictness)
    ends = [secret.end for secret in secrets]
    return _joined((part for span in given for part in _cut_around(span, secrets, ends)), strictness)


def _cut_around(span: Span, secrets: tuple[Span, ...], ends: list[int]) -> Iterator[Span]:
    """`span`, in pieces that each lie wholly inside one of the secrets or outside all of them."""
    start = span.start
    for number in range(bisect_right(ends, start), len(secrets)):
        secret = secrets[number]
        if secret.start >= span.end:
            break
        for edge in (secret.start, secret.end):
            if start < edge < span.end:
                yield Span(span.type, start, edge)
                start = edge
    yield Span(span.type, start, span.end)


def _joined(spans: Iterable[Span], strictness: Callable[[str], int]) -> tuple[Span, ...]:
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
