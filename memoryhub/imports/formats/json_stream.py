"""Reads JSON of any size one record at a time.

Each record goes through the standard decoder. Streaming parsers built on YAJL fail on, or garble,
the half emoji that chat exports hold where a reply was cut short.
"""

import json
import re
from collections.abc import Iterator
from typing import IO, Any

from memoryhub.imports.formats.records import Parsed, Skipped, UnreadableFile

MAX_RECORD_CHARACTERS = 24_000_000
_BLOCK = 1 << 20
_TOO_LONG = f"It is longer than {MAX_RECORD_CHARACTERS:,} characters, the limit for one record."
_DECODER = json.JSONDecoder(strict=False, parse_constant=lambda name: None)
_VISIBLE = re.compile(r"\S")
_STRUCTURE = re.compile(r'\\.?|["\[\]{}]', re.DOTALL)
_OVERSIZED = object()


def document_entries(stream: IO[str]) -> Iterator[Parsed | Skipped]:
    """The items of a top-level array; or the members of a top-level object, arrays item by item."""
    cursor = _Cursor(stream)
    while opening := cursor.peek():
        yield from _items(cursor, None) if opening == "[" else _members(cursor)


def line_entries(stream: IO[str], *, first_line: int = 1) -> Iterator[Parsed | Skipped]:
    for number, line in enumerate(bounded_lines(stream), first_line):
        if line is None:
            yield Skipped(f"line {number}", _TOO_LONG)
        elif line := line.strip().lstrip("\ufeff"):
            yield line_entry(f"line {number}", line)


def line_entry(place: str, line: str) -> Parsed | Skipped:
    try:
        return Parsed(place, _DECODER.decode(line.rstrip(",")))
    except (ValueError, RecursionError):
        return Skipped(place, "It is not valid JSON.")


def bounded_lines(stream: IO[str]) -> Iterator[str | None]:
    """Each line, or None for one that is too long to hold."""
    while line := stream.readline(MAX_RECORD_CHARACTERS):
        if len(line) < MAX_RECORD_CHARACTERS:
            yield line
            continue
        while line and not line.endswith("\n"):
            line = stream.readline(_BLOCK)
        yield None


def _items(cursor: "_Cursor", section: str | None) -> Iterator[Parsed | Skipped]:
    for number in cursor.sequence("[", "]"):
        yield _entry(f"{section or 'record'} {number}", cursor.value(), section)


def _members(cursor: "_Cursor") -> Iterator[Parsed | Skipped]:
    for _ in cursor.sequence("{", "}"):
        if cursor.peek() != '"':
            raise cursor.broken()
        section = str(cursor.value())[:80]
        cursor.take(":")
        if cursor.peek() == "[":
            yield from _items(cursor, section)
        else:
            yield _entry(section, cursor.value(), section)


def _entry(place: str, value: Any, section: str | None) -> Parsed | Skipped:
    return Skipped(place, _TOO_LONG) if value is _OVERSIZED else Parsed(place, value, section)


class _Cursor:
    """A position in a stream, with only the text after it in memory."""

    def __init__(self, stream: IO[str]) -> None:
        self._stream = stream
        self._text = ""
        self._at = 0
        self._lines_passed = 0

    def peek(self) -> str:
        """The next character that is not white space, or nothing at the end."""
        while not (match := _VISIBLE.search(self._text, self._at)):
            self._at = len(self._text)
            if not self._read_more():
                return ""
        self._at = match.start()
        return match[0]

    def take(self, expected: str) -> None:
        if self.peek() != expected:
            raise self.broken()
        self._at += 1

    def sequence(self, opening: str, closing: str) -> Iterator[int]:
        """Stops before each element, for the caller to read it."""
        self.take(opening)
        number = 0
        while self.peek() != closing:
            number += 1
            yield number
            if self.peek() != closing:
                self.take(",")
        self.take(closing)

    def value(self) -> Any:
        self.peek()
        while len(self._text) - self._at < MAX_RECORD_CHARACTERS:
            try:
                value, end = _DECODER.raw_decode(self._text, self._at)
            except json.JSONDecodeError as error:
                cut_short = error.pos > len(self._text) - 16 or error.msg.startswith("Unterminated")
                if not (cut_short and self._read_more()):
                    self._at = len(self._text) if cut_short else error.pos
                    raise self.broken() from None
            except (RecursionError, ValueError):
                raise self.broken() from None
            else:
                # A number at the very end of the text may go on in the next block.
                if end < len(self._text) - 2 or not self._read_more():
                    self._at = end
                    return value
        self._pass_value()
        return _OVERSIZED

    def broken(self) -> UnreadableFile:
        if not self.peek():
            return UnreadableFile("The JSON ends too early: the file is incomplete. Download it again.")
        line = self._lines_passed + self._text.count("\n", 0, self._at) + 1
        return UnreadableFile(f"The file is not valid JSON: see line {line}.")

    def _read_more(self) -> bool:
        held = len(self._text) - self._at
        block = self._stream.read(max(1, min(max(_BLOCK, held), MAX_RECORD_CHARACTERS - held)))
        if block:
            self._lines_passed += self._text.count("\n", 0, self._at)
            self._text, self._at = self._text[self._at :] + block, 0
        return bool(block)

    def _pass_value(self) -> None:
        depth, quoted = 0, False
        for mark in self._marks():
            if mark == '"':
                quoted = not quoted
            elif not quoted:
                depth += (mark in "[{") - (mark in "]}")
            if depth == 0 and not quoted:
                return
        raise self.broken()

    def _marks(self) -> Iterator[str]:
        while True:
            match = _STRUCTURE.search(self._text, self._at)
            if match and match[0] != "\\":
                self._at = match.end()
                yield match[0]
                continue
            self._at = match.start() if match else len(self._text)
            if not self._read_more():
                return
