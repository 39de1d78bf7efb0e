"""Recall against latency, as an SVG."""

import math
from collections.abc import Iterator, Mapping
from html import escape

_WIDTH, _HEIGHT = 720, 420
_LEFT, _RIGHT, _TOP, _BOTTOM = 64, 690, 24, 360
_MILLISECONDS = (3, 10, 30, 100, 300, 1_000, 3_000, 10_000)
_RECALLS = (0.2, 0.4, 0.6, 0.8, 1.0)
_COLOURS = {"MemoryHub": "#1f6f5c", "mem0": "#9a5b13", "Hindsight": "#4a55a2"}


def svg(points: Mapping[str, tuple[float, float]]) -> str:
    """`points` gives each system's median latency in milliseconds, and its recall."""
    head = (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {_WIDTH} {_HEIGHT}" role="img" '
        'font-family="system-ui, sans-serif" font-size="13" fill="#333">'
        "<title>Evidence recall@10 against median latency</title>"
        f'<rect width="{_WIDTH}" height="{_HEIGHT}" fill="#fff"/>'
    )
    marks = (_mark(name, *point) for name, point in points.items())
    return "\n".join([head, *_axes(), *marks, "</svg>\n"])


def _x(milliseconds: float) -> int:
    low, high = _MILLISECONDS[0], _MILLISECONDS[-1]
    return round(_LEFT + (_RIGHT - _LEFT) * math.log(milliseconds / low) / math.log(high / low))


def _y(recall: float) -> int:
    return round(_BOTTOM - (_BOTTOM - _TOP) * (recall - _RECALLS[0]) / (_RECALLS[-1] - _RECALLS[0]))


def _axes() -> Iterator[str]:
    for tick in _MILLISECONDS:
        yield f'<path d="M{_x(tick)} {_TOP}V{_BOTTOM}" stroke="#e6e6e6"/>'
        yield f'<text x="{_x(tick)}" y="{_BOTTOM + 20}" text-anchor="middle">{tick:,}</text>'
    for recall in _RECALLS:
        yield f'<path d="M{_LEFT} {_y(recall)}H{_RIGHT}" stroke="#e6e6e6"/>'
        yield f'<text x="{_LEFT - 8}" y="{_y(recall) + 4}" text-anchor="end">{recall}</text>'
    across, up = f"translate({_WIDTH // 2} {_HEIGHT - 14})", f"translate(18 {_BOTTOM // 2}) rotate(-90)"
    yield f'<text transform="{across}" text-anchor="middle">Median latency in ms (log scale)</text>'
    yield f'<text transform="{up}" text-anchor="middle">Evidence recall@10</text>'


def _mark(name: str, milliseconds: float, recall: float) -> str:
    x, y, colour = _x(milliseconds), _y(recall), _COLOURS[name.partition(",")[0]]
    place = f'x="{x + 10}" y="{y + 4}"' if x < _WIDTH - 200 else f'x="{x}" y="{y - 11}" text-anchor="middle"'
    label = f'<text {place} fill="{colour}">{escape(name)}</text>'
    return f'<circle cx="{x}" cy="{y}" r="6" fill="{colour}"/>{label}'
