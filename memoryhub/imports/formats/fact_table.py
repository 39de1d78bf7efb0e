"""Facts as CSV, the way spreadsheets save it."""

import csv
import json
import unicodedata
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice, zip_longest
from typing import IO, Any

from memoryhub.imports.formats.json_stream import bounded_lines
from memoryhub.imports.formats.owners import clues_in
from memoryhub.imports.formats.records import (
    BadRecord,
    FactRecord,
    Record,
    Remark,
    Skipped,
    UnreadableFile,
    fingerprint,
    present,
)
from memoryhub.imports.formats.times import TimeReader
from memoryhub.imports.formats.vocabulary import meaning

_DELIMITERS = ",;\t|，"
_TITLE_LINES = 30


@dataclass(frozen=True)
class Header:
    line: int
    delimiter: str
    titles: list[str]
    columns: list[str | None]


def find_header(lines: list[str]) -> Header | None:
    """The line that names the most columns, among them one for the value. Titles may stand above it."""
    found = [
        header
        for number, line in enumerate(lines[:_TITLE_LINES], 1)
        for delimiter in _DELIMITERS
        if '":' not in line and "value" in (header := _as_header(number, line[:10_000], delimiter)).columns
    ]
    return max(found, key=lambda header: len(set(header.columns) - {None}), default=None)


def read_table(stream: IO[str], header: Header, times: TimeReader) -> Iterator[Record | Remark]:
    if unknown := [
        title for title, ours in zip(header.titles, header.columns, strict=True) if title and not ours
    ]:
        yield Remark(f"These columns are kept in each fact's metadata: {', '.join(unknown)}.")
    for line, cells in _rows(stream, header):
        if any(cells) and cells != header.titles:
            try:
                yield _fact(f"line {line}", cells, header, times)
            except BadRecord as error:
                yield Skipped(f"line {line}", str(error))


def _as_header(number: int, line: str, delimiter: str) -> Header:
    titles = [
        title.strip() for title in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
    ]
    meanings = [meaning("fact_columns", title) for title in titles]
    columns: list[str | None] = [None] * len(titles)
    # Of two columns with one meaning, such as `note` and `value`, the one under our own name wins.
    for index in sorted(range(len(titles)), key=lambda index: titles[index].lower() != meanings[index]):
        if meanings[index] not in columns:
            columns[index] = meanings[index]
    return Header(number, delimiter, titles, columns)


def _rows(stream: IO[str], header: Header) -> Iterator[tuple[int, list[str]]]:
    lines = islice(bounded_lines(stream), header.line, None)
    # The reader refuses the None that stands for an overlong line.
    reader = csv.reader(lines, delimiter=header.delimiter, skipinitialspace=True, strict=True)  # type: ignore[arg-type]
    line = header.line + 1
    try:
        for cells in reader:
            yield line, [cell.strip() for cell in cells]
            line = header.line + reader.line_num + 1
    except csv.Error:
        raise UnreadableFile(
            f"The row at line {line} is not valid CSV: a quotation mark is unmatched, or a cell is too long."
        ) from None


def _fact(place: str, cells: list[str], header: Header, times: TimeReader) -> FactRecord:
    if any(cells[len(header.titles) :]):
        raise BadRecord(
            f"It has more cells than the header. Quote any value that holds {header.delimiter!r}."
        )
    named = [named for named in zip_longest(header.columns, header.titles, cells) if named[2]]
    fields = {ours: _converted(ours, cell) for ours, _, cell in named if ours}
    other = {title or "unnamed": cell for ours, title, cell in named if not ours}
    if "value" not in fields:
        raise BadRecord("It has no value.")
    if "key" not in fields:
        fields |= {"key": "note", "multi": True}
    owner = fields.pop("user_id", None)
    fields |= present(occurred_at=times.read(fields.get("occurred_at")))
    identity = fingerprint("csv", *map(fields.get, ("about", "key", "value", "context", "occurred_at")))
    metadata = other | fields.get("metadata", {})
    return FactRecord(place, identity, fields | present(metadata=metadata), owner, clues_in(metadata))


def _converted(column: str, cell: str) -> Any:
    if column not in _CONVERSIONS:
        return cell
    convert, expected = _CONVERSIONS[column]
    try:
        return convert(unicodedata.normalize("NFKC", cell) if column != "metadata" else cell)
    except (ValueError, KeyError, RecursionError):
        raise BadRecord(f"Its `{column}` is not {expected}.") from None


def _share(cell: str) -> float:
    return float(cell.rstrip("% ").replace(",", ".")) / (100 if cell.endswith("%") else 1)


def _whole_number(cell: str) -> int:
    return int(cell.removesuffix(".0").removesuffix(",0"))


def _json_object(cell: str) -> dict[str, Any]:
    value = json.loads(cell, parse_constant=lambda name: None)
    if not isinstance(value, dict):
        raise ValueError
    return value


_CONVERSIONS: dict[str, tuple[Callable[[str], Any], str]] = {
    "confidence": (_share, "a number from 0 to 1"),
    "multi": (lambda cell: {"yes": True, "no": False}[meaning("answers", cell) or ""], "yes or no"),
    "ttl": (_whole_number, "a whole number of seconds, without separators"),
    "sensitivity": (_whole_number, "a level from 0 to 3"),
    "metadata": (_json_object, "a JSON object"),
    "origin": (str.lower, "text"),
    "mention": (str.lower, "text"),
}
