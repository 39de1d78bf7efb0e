"""Charts as SVG paths in a 100 by 100 box. The box stretches and the labels are HTML, so text never does."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from memoryhub.pages import wording


@dataclass(frozen=True)
class Series:
    name: str
    values: Sequence[float | None]  # None leaves a gap
    tone: str = ""  # `level-0` to `level-3`; by default the next of the four series colours


@dataclass(frozen=True)
class Shape:
    css: str
    path: str
    title: str = ""


@dataclass(frozen=True)
class Chart:
    label: str
    shapes: Sequence[Shape]
    legend: Sequence[Series]
    x_ticks: Sequence[str] = ()
    y_ticks: Sequence[str] = ()


def lines(
    label: str,
    xs: Sequence[str],
    series: Sequence[Series],
    *,
    top: float | None = None,
    write: Callable[[float], str] = wording.compact,
    mark: int | None = None,
) -> Chart:
    """One value of each series for each label in `xs`. `mark` singles out one point of the first series."""
    series = _toned(series)
    top = top or round_up(max((value or 0 for one in series for value in one.values), default=0))
    step = 100 / max(len(xs) - 1, 1)
    shapes = [shape for one in series for shape in _line(one, step, top)]
    if mark is not None:
        x, y = mark * step, _height(series[0].values[mark] or 0, top)
        shapes += [Shape("mark", f"M{x:.2f} 0V100"), Shape("dot", f"M{x:.2f} {y:.2f}h0")]
    shapes += _hovers(xs, series, step, -step / 2, write)
    return Chart(label, shapes, series, _ends_and_middle(xs), [write(top * part) for part in (0, 0.5, 1)])


def bars(
    label: str,
    xs: Sequence[str],
    series: Sequence[Series],
    *,
    write: Callable[[float], str] = wording.compact,
) -> Chart:
    """Stacked columns, one for each label in `xs`."""
    series = _toned(series)
    columns = [[one.values[index] or 0 for one in series] for index in range(len(xs))]
    top = round_up(max(map(sum, columns), default=0))
    step = 100 / max(len(xs), 1)
    shapes = []
    for place, one in enumerate(series):
        boxes = [
            _box((index + 0.15) * step, (index + 0.85) * step, *_slice(column, place, top))
            for index, column in enumerate(columns)
        ]
        shapes.append(Shape(f"bar {one.tone}", "".join(boxes)))
    shapes += _hovers(xs, series, step, 0, write)
    return Chart(label, shapes, series, _ends_and_middle(xs), [write(top * part) for part in (0, 0.5, 1)])


def shares(label: str, series: Sequence[Series]) -> Chart:
    """One bar split by the first value of each series, for components/shares.html."""
    series = _toned(series)
    amounts = [one.values[0] or 0 for one in series]
    edges = [100 * sum(amounts[:index]) / (sum(amounts) or 1) for index in range(len(series) + 1)]
    shapes = [
        Shape(f"bar {one.tone}", _box(edges[index], edges[index + 1]), one.name)
        for index, one in enumerate(series)
    ]
    return Chart(label, shapes, series)


def round_up(value: float) -> float:
    """A top for the axis whose half is a round number too."""
    if value <= 0:
        return 2
    unit = 10 ** math.floor(math.log10(value))
    top = next(unit * factor for factor in (1, 2, 4, 6, 8, 10, 20) if unit * factor >= value)
    return 2 if top == 1 else top  # half a write would be an odd label


def _toned(series: Sequence[Series]) -> list[Series]:
    return [replace(one, tone=one.tone or f"series-{index % 4 + 1}") for index, one in enumerate(series)]


def _height(value: float, top: float) -> float:
    return 100 - 100 * value / top


def _slice(column: Sequence[float], place: int, top: float) -> tuple[float, float]:
    return _height(sum(column[: place + 1]), top), _height(sum(column[:place]), top)


def _box(left: float, right: float, upper: float = 0, lower: float = 100) -> str:
    return f"M{left:.2f} {upper:.2f}H{right:.2f}V{lower:.2f}H{left:.2f}Z"


def _line(series: Series, step: float, top: float) -> list[Shape]:
    runs: list[list[tuple[float, float]]] = [[]]
    for index, value in enumerate(series.values):
        if value is None:
            runs.append([])
        else:
            runs[-1].append((index * step, _height(value, top)))
    stroke = area = lone = ""
    for run in filter(None, runs):
        path = "M" + "L".join(f"{x:.2f} {y:.2f}" for x, y in run)
        stroke += f"{path}h0"
        lone += f"{path}h0" if len(run) == 1 else ""
        area += f"{path}V100H{run[0][0]:.2f}Z"
    paths = {"area": area, "stroke": stroke, "point": lone}
    return [Shape(f"{css} {series.tone}", path) for css, path in paths.items() if path]


def _hovers(
    xs: Sequence[str], series: Sequence[Series], step: float, start: float, write: Callable[[float], str]
) -> list[Shape]:
    shapes = []
    for index, x in enumerate(xs):
        values = [f"{one.name}: {write(value)}" for one in series if (value := one.values[index]) is not None]
        left = start + index * step
        shapes.append(Shape("hover", _box(max(left, 0), min(left + step, 100)), "\n".join([x, *values])))
    return shapes


def _ends_and_middle(xs: Sequence[str]) -> Sequence[str]:
    return xs if len(xs) < 3 else [xs[0], xs[len(xs) // 2], xs[-1]]
