"""Plain text: paragraphs between empty lines, and headings that are underlined, marked or numbered."""

import re
from collections.abc import Iterator
from itertools import groupby

from memoryhub.documents.formats.blocks import MAX_CHARACTERS, Block, Refused, may_be_a_heading
from memoryhub.language.genres import opens_a_chapter

_UNDERLINED = re.compile(r"(.+)\n[ \t]*([=-])\2{2,}(?:\n|$)")
_MARKED = re.compile(r"(#{1,6}) (.+)")


def read(text: str) -> list[Block]:
    if len(text) > 2 * MAX_CHARACTERS:  # White space does not count, so the exact check comes later.
        raise Refused("too_much_text")
    lines = "\n".join(line.rstrip() for line in text.split("\n"))
    blocks = []
    for paragraph in re.split(r"\n{2,}", lines.strip()):
        if underlined := _UNDERLINED.match(paragraph):
            blocks.append(Block(underlined[1], 1 if underlined[2] == "=" else 2))
            blocks.append(Block(paragraph[underlined.end() :]))
        else:
            blocks += _cut_at_headings(paragraph.split("\n"))
    return blocks


def _cut_at_headings(lines: list[str]) -> Iterator[Block]:
    """Several such lines in a row are a comment in code, or a table of contents."""
    for is_marked, group in groupby(lines, lambda line: _heading(line) is not None):
        run = list(group)
        heading = _heading(run[0]) if is_marked and len(run) == 1 else None
        yield heading or Block("\n".join(run))


def _heading(line: str) -> Block | None:
    if marked := _MARKED.fullmatch(line):
        return Block(marked[2], len(marked[1]))
    if may_be_a_heading(line) and opens_a_chapter(line.strip()):
        return Block(line, 1)
    return None
