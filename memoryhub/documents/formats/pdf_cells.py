"""Tells which gaps between the words of a page divide a table's cells.

A wide gap does. Where a cell is full, the gap is narrow, and the rows above and below have to show it.
"""

import re
from dataclasses import dataclass
from itertools import pairwise

from memoryhub.documents.formats.blocks import UNSPACED

CELL_GAP = " | "

# In font sizes.
_WIDE, _MOST_STRETCHED = 1.0, 3.5
_AROUND_FIGURES = 0.22  # LibreOffice leaves 0.2 between Chinese and other characters
_IN_LINE = 0.05
_MOST_IN_TWO_CELLS = 6  # words
_EVEN = 1.2  # a justified line's widest gap, against its narrowest
_UNSPACED = re.compile(UNSPACED)
_SPACE_IN_UNSPACED = re.compile(rf"(?<={UNSPACED}) (?={UNSPACED})")
# A bullet or a section's number, which a tab sets apart from its text.
_MARKER = re.compile(r"[•◦▪‣●■o–*\uf0b7\uf0a7-]|\(?\w{1,2}[.)、]|（\w{1,2}）")


@dataclass(slots=True)
class Gap:
    """Where nothing is drawn between two words, not even a space. In points from the left of the page."""

    left: float
    right: float
    divides: bool = False

    @property
    def width(self) -> float:
        return self.right - self.left

    def overlaps(self, other: "Gap", slack: float) -> bool:
        return min(self.right, other.right) - max(self.left, other.left) > slack

    def lines_up_with(self, other: "Gap", slack: float) -> bool:
        """The text before both ends at one place, or the text after both begins at one."""
        shift = min(abs(self.left - other.left), abs(self.right - other.right))
        return shift < slack and self.overlaps(other, slack)


@dataclass(frozen=True, slots=True)
class Row:
    """A line of the page. One without gaps is all in one piece."""

    words: list[str]
    gaps: list[Gap]
    size: float

    @property
    def text(self) -> str:
        if not self.gaps:
            return self.words[0]
        joints = (CELL_GAP if gap.divides else " " for gap in self.gaps)
        rest = "".join(joint + word for joint, word in zip(joints, self.words[1:], strict=True))
        return _SPACE_IN_UNSPACED.sub("", self.words[0] + rest)


def divide(rows: list[Row]) -> None:
    """Sets `divides` on the gaps of one page."""
    for row in rows:
        _divide_at_wide_gaps(row)
    for order in (rows, rows[::-1], rows):  # Any row of a table may be the one that shows a column.
        for known, row in pairwise(order):
            if _is_in_the_table(row, known):
                _divide_like(row, known)
                _divide_full_columns(row, known)


def _divide_at_wide_gaps(row: Row) -> None:
    widths = [gap.width / row.size for gap in row.gaps]
    if not widths or _is_justified(row, widths):
        return
    for gap, width in zip(row.gaps, widths, strict=True):
        gap.divides = width > _WIDE
    if _MARKER.fullmatch(row.words[0]) and not any(gap.divides for gap in row.gaps[1:]):
        row.gaps[0].divides = False


def _is_justified(row: Row, widths: list[float]) -> bool:
    text = "".join(row.words)
    is_even = max(widths) < min(_EVEN * min(widths), _MOST_STRETCHED)
    return is_even and 2 * sum(map(str.isalpha, text)) > len(text)


def _is_in_the_table(row: Row, known: Row) -> bool:
    """In a line of prose, one gap may line up with a column by chance."""
    columns, slack = [gap for gap in known.gaps if gap.divides], _IN_LINE * row.size
    if any(gap.divides and gap.overlaps(column, slack) for column in columns for gap in row.gaps):
        return True
    in_line = sum(any(gap.lines_up_with(column, slack) for gap in row.gaps) for column in columns)
    return in_line > 1 or (in_line == len(columns) == 1 and len(row.words) <= _MOST_IN_TWO_CELLS)


def _divide_like(row: Row, known: Row) -> None:
    """Of the gaps under each that divides the known row, the likeliest divides this one."""
    slack = _IN_LINE * row.size
    for column in (gap for gap in known.gaps if gap.divides):
        under = [gap for gap in row.gaps if gap.overlaps(column, slack)]
        if under and not any(gap.divides for gap in under):
            candidates = [gap for gap in under if gap.lines_up_with(column, slack)] or under
            widest = max(gap.width for gap in candidates)
            [gap for gap in candidates if gap.width > widest - slack][-1].divides = True


def _divide_full_columns(row: Row, known: Row) -> None:
    """Neither row has a wide gap there. Spaces are all of one width, and Chinese has none."""
    slack = _IN_LINE * row.size
    for gap, words in zip(row.gaps, pairwise(row.words), strict=True):
        is_no_space = gap.width > _AROUND_FIGURES * row.size and _UNSPACED.search("".join(words))
        for other in known.gaps:
            differs = abs(gap.width - other.width) > 2 * slack
            if not other.divides and gap.lines_up_with(other, slack) and (is_no_space or differs):
                gap.divides = other.divides = True
