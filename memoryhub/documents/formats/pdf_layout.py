"""A PDF has only lines. This finds its headings and paragraphs, and the lines that repeat on every page."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby, pairwise

from memoryhub.documents.formats.blocks import Block, may_be_a_heading, unwrapped
from memoryhub.documents.formats.pdf_cells import CELL_GAP

BROKEN_WORD = "\x02"

_OUTERMOST = 2  # lines at the top of a page, and at its bottom, that may be running ones
_LEAST_REPEATS = 3
_LARGER = 1.12  # than the body's font, for a heading
_FULL = 0.75  # of its column's width, for a line that was wrapped
_NARROWEST_COLUMN = 11  # in font sizes
_PARAGRAPH_GAP = 1.25  # times the usual step from one line to the next
_NUMBER = re.compile(r"\d{1,5}")
_WORD = re.compile(r"[^\W\d_]+")
_BREAK = re.compile(rf"([^\W\d_]{{0,40}}){BROKEN_WORD}\n?([^\W\d_]*)")
_HYPHEN_AT_THE_END = re.compile(r"(?<=\w-)\n")
_LEADER = re.compile(r"(?:\.[ |]{0,3}){6,}")  # the dots of a table of contents
_ITEM = re.compile(r"[•◦▪‣●■\uf0b7\uf0a7]|[–*-] |\d{1,2}[.)] |\d{1,2}、")
_SENTENCE_END = re.compile(r"""[.!?:。！？：]["'”’）)]?$""")


@dataclass(frozen=True, slots=True)
class Line:
    """Lengths are in points, and `bottom` is the height on the page."""

    text: str
    page: int
    width: float
    bottom: float
    size: float
    bold: bool


def without_running_lines(pages: list[list[Line]]) -> list[list[Line]]:
    """Drops headers, footers and page numbers: outermost lines that recur at the same height."""
    body_size = _body_size([line for lines in pages for line in lines])
    outermost = [line for lines in pages for line in _outermost(lines) if line.size < body_size * _LARGER]
    repeats = Counter(likeness for line in outermost for likeness in _likenesses(line))
    needed = max(2, min(_LEAST_REPEATS, len(pages)))
    running = {line for line in outermost if any(repeats[each] >= needed for each in _likenesses(line))}
    kept = [[line for line in lines if line not in running] for lines in pages]
    return kept if any(kept) else pages


def _outermost(lines: list[Line]) -> set[Line]:
    by_height = sorted(lines, key=lambda line: line.bottom)
    return {*by_height[:_OUTERMOST], *by_height[-_OUTERMOST:]}


def _likenesses(line: Line) -> set[tuple[int, str]]:
    """Its text as it is, and with each number taken for a page number. Rows of figures have none alike."""
    text, texts = line.text, {line.text}
    for number in _NUMBER.finditer(text):
        texts.add(f"{text[: number.start()]}\0{int(number[0]) - line.page}\0{text[number.end() :]}")
    return {(round(line.bottom / 3), each) for each in texts}


def _body_size(lines: list[Line]) -> float:
    sizes: Counter[float] = Counter()
    for line in lines:
        sizes[line.size] += len(line.text)
    return max(sizes, key=sizes.__getitem__, default=0)


def _heads_the_columns(line: Line, row: Line) -> bool:
    """A table's header fills its cells, so it may show no gaps. It is as wide as the row below it."""
    cells = row.text.count(CELL_GAP) + 1
    return 1 < cells <= len(line.text.split()) and _FULL * row.width <= line.width <= row.width / _FULL


def blocks(lines: list[Line]) -> list[Block]:
    layout = _Layout(lines)
    return [
        Block(layout.joined(group), level, (group[0].page, group[-1].page))
        for level, group in layout.groups()
    ]


class _Layout:
    def __init__(self, lines: list[Line]) -> None:
        self._lines = lines
        self._body_size = _body_size(lines)
        larger = {line.size for line in lines if line.size >= self._body_size * _LARGER}
        self._levels = {size: level for level, size in enumerate(sorted(larger, reverse=True), 1)}
        self._step = self._usual_step()
        self._words = {word for line in lines for word in _WORD.findall(line.text.lower())[1:-1]}

    def groups(self) -> Iterator[tuple[int, list[Line]]]:
        """The lines of each heading with its level, and those of each paragraph with 0."""
        for level, places in groupby(range(len(self._lines)), self._level):
            group: list[Line] = []
            for place in places:
                if group and not self._carries_on(place, is_heading=level > 0):
                    yield level, group
                    group = []
                group.append(self._lines[place])
            yield level, group

    def joined(self, lines: list[Line]) -> str:
        text = _BREAK.sub(self._mended, "\n".join(line.text for line in lines))
        return unwrapped(_LEADER.sub(" … ", _HYPHEN_AT_THE_END.sub("", text)))

    def _mended(self, broken: re.Match[str]) -> str:
        """The hyphen stays between two words that the file also uses apart, as in "part-time"."""
        head, tail = broken[1], broken[2]
        are_words = not self._words.isdisjoint({head.lower(), tail.lower()}) and min(len(head), len(tail)) > 3
        is_compound = not tail[:1].islower() or (are_words and (head + tail).lower() not in self._words)
        return f"{head}-{tail}" if is_compound else head + tail

    def _usual_step(self) -> float:
        steps = Counter(
            round(above.bottom - below.bottom)
            for above, below in pairwise(self._lines)
            if above.size == below.size == self._body_size and above.bottom > below.bottom
        )
        return max(steps, key=steps.__getitem__, default=0)

    def _level(self, place: int) -> int:
        line = self._lines[place]
        if not any(map(str.isalpha, line.text)):
            return 0
        if line.size in self._levels:
            return self._levels[line.size]
        return len(self._levels) + 1 if self._is_a_bold_heading(place) else 0

    def _is_a_bold_heading(self, place: int) -> bool:
        line = self._lines[place]
        if not line.bold or line.size < self._body_size or CELL_GAP in line.text:
            return False
        if any(_heads_the_columns(line, row) for row in self._lines[place + 1 : place + 2]):
            return False
        is_alone = not any(
            each.bold and each.size == line.size for each in self._lines[place + 1 : place + 2]
        )
        return (
            is_alone
            and may_be_a_heading(line.text)
            and not (place and self._carries_on(place, is_heading=False))
        )

    def _carries_on(self, place: int, *, is_heading: bool) -> bool:
        """Whether the line belongs with the one before it."""
        before, line = self._lines[place - 1], self._lines[place]
        step = before.bottom - line.bottom
        is_below = before.page == line.page and step > 0
        if is_heading:
            return is_below and step < 1.7 * line.size
        if before.text.endswith(BROKEN_WORD):
            return True
        if CELL_GAP in before.text or CELL_GAP in line.text or _ITEM.match(line.text):
            return False
        if abs(before.size - line.size) > 1 or not self._is_full(place - 1):
            return False
        if is_below:
            return step <= _PARAGRAPH_GAP * self._step
        return not _SENTENCE_END.search(before.text)  # It heads the next column or page.

    def _is_full(self, place: int) -> bool:
        """Whether the line fills its column, which is as wide as the lines around it."""
        line, following = self._lines[place : place + 2]
        widths = [following.width, _NARROWEST_COLUMN * line.size]
        if place and _SENTENCE_END.search(line.text):
            widths.append(self._lines[place - 1].width)
        return line.width >= _FULL * max(widths)
