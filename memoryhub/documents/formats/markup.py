"""HTML, and Markdown by way of it. Only what a browser would show is read, and nothing is fetched."""

import re

from lxml import etree, html
from lxml.html import HtmlElement
from markdown_it import MarkdownIt

from memoryhub.documents.formats.blocks import Block, Refused, may_be_a_heading, unwrapped

_HEADINGS = {f"h{level}": level for level in range(1, 7)}
_BELOW_ALL_HEADINGS = 7
_UNSEEN = {"title", "script", "style", "template", "noscript", "svg", "nav", "select", "iframe", "rt", "rp"}
_STRUCK_OUT = {"s", "del", "strike"}
_BLOCKS = {
    *("address", "article", "aside", "blockquote", "caption", "dd", "details", "div", "dl", "dt"),
    *("fieldset", "figcaption", "figure", "footer", "form", "header", "hr", "li", "main", "ol", "p"),
    *("section", "summary", "table", "td", "th", "tr", "ul"),
}
_HIDING_STYLE = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden", re.IGNORECASE)
_FRONT_MATTER = re.compile(r"---[ \t]*\n(\w[\w -]*:.*?)\n---[ \t]*\n", re.DOTALL)
_LINE_BREAK = "\0"  # stands for <br> until white space has been collapsed
_WIDEST_CELL = 100  # columns


def read_markdown(text: str) -> list[Block]:
    opening = []
    if front_matter := _FRONT_MATTER.match(text):  # Its closing line would make a heading of it.
        opening, text = [Block(front_matter[1])], text[front_matter.end() :]
    parser = MarkdownIt("commonmark", {"maxNesting": 100}).enable(["table", "strikethrough"])
    return opening + read_html(parser.render(text))


def read_html(text: str) -> list[Block]:
    parser = html.HTMLParser(encoding="utf-8", huge_tree=True, remove_comments=True, remove_pis=True)
    root = etree.fromstring(text.encode(errors="replace"), parser) if text.strip() else None
    if parser.error_log.filter_from_fatals():  # The parser gave up, and the rest of the text is missing.
        raise Refused("too_complex")
    if root is None:
        return []
    return _blocks_in(root)


def _blocks_in(element: HtmlElement) -> list[Block]:
    walk = _Walk()
    walk.inside(element)
    walk.end_block()
    return walk.blocks


def _line_of(element: HtmlElement) -> str:
    return unwrapped("\n".join(block.text for block in _blocks_in(element)))


class _Walk:
    def __init__(self) -> None:
        self.blocks: list[Block] = []
        self._pieces: list[str] = []
        self._marker = ""  # of the list item whose first words are still to come

    def inside(self, element: HtmlElement) -> None:
        self._pieces.append(element.text or "")
        start = element.get("start", "")
        number = int(start) if start.isdecimal() and len(start) < 10 else 1
        for child in element:
            if child.tag == "li":
                self.end_block()
                self._marker = f"{number}. " if element.tag == "ol" else "- "
                number += 1
            if not _is_unseen(child):
                self._visit(child)
            if child.tag == "li":
                self._marker = ""
            self._pieces.append(child.tail or "")

    def end_block(self) -> None:
        lines = map(unwrapped, "".join(self._pieces).split(_LINE_BREAK))
        self._pieces = []
        if text := "\n".join(filter(None, lines)):
            self.blocks.append(Block(self._marker + text))
            self._marker = ""

    def _visit(self, element: HtmlElement) -> None:
        tag = element.tag
        if tag == "br":
            self._pieces.append(_LINE_BREAK)
        elif tag in _HEADINGS:
            self._add([Block(_line_of(element).rstrip("¶ "), _HEADINGS[tag])])
        elif tag == "p" and not self._marker and _is_a_bold_heading(element):
            self._add([Block(_line_of(element), _BELOW_ALL_HEADINGS)])
        elif tag == "pre":
            self._add([Block(element.text_content())])
        elif tag == "table" and not _is_for_layout(element):
            self._add(_table(element))
        elif tag in _BLOCKS:
            self.end_block()
            self.inside(element)
            self.end_block()
        elif tag in _STRUCK_OUT:  # Without a sign of it, what was withdrawn would read as valid.
            self._pieces.append(f"~~{_line_of(element)}~~")
        else:
            self.inside(element)

    def _add(self, blocks: list[Block]) -> None:
        self.end_block()
        self.blocks += blocks


def _is_unseen(element: HtmlElement) -> bool:
    return (
        element.tag in _UNSEEN
        or element.get("hidden") is not None
        or element.get("role") == "navigation"
        or _HIDING_STYLE.search(element.get("style", "")) is not None
    )


def _is_for_layout(table: HtmlElement) -> bool:
    has_rows = next(table.iter("tr"), None) is not None
    return not has_rows or next(table.iterdescendants("table", *_HEADINGS), None) is not None


def _table(table: HtmlElement) -> list[Block]:
    """Under a header, each value is named by its column, so that a row can be read in any passage."""
    rows = [row for row in table.iter("tr") if not _is_unseen(row)]
    grid = _grid(rows)
    lines = [_line_of(caption) for caption in table.iter("caption")]
    if len(grid) > 1 and _is_a_header(rows[0], rows[1]):
        names, *grid = grid
        grid = [_named(names, cells) for cells in grid]
    lines += [" | ".join(filter(None, cells)) for cells in grid]
    return [Block(line) for line in lines]


def _is_a_header(row: HtmlElement, below: HtmlElement) -> bool:
    """Most people only make it bold."""
    return row.find("td") is None or (len(row) > 1 and _is_bold(row) and not _is_bold(below))


def _is_a_bold_heading(paragraph: HtmlElement) -> bool:
    """Many people use no heading styles."""
    return _is_bold(paragraph) and may_be_a_heading(_line_of(paragraph))


def _is_bold(element: HtmlElement) -> bool:
    return not element.xpath(".//text()[normalize-space()][not(ancestor::b or ancestor::strong)]")


def _named(names: list[str], cells: list[str]) -> list[str]:
    padded = names + [""] * len(cells)
    return [f"{name}: {cell}" if name and cell else cell for name, cell in zip(padded, cells, strict=False)]


def _grid(rows: list[HtmlElement]) -> list[list[str]]:
    """A cell that spans rows is repeated in each. One that spans columns stands in the first."""
    grid: list[dict[int, str]] = [{} for _ in rows]
    for number, row in enumerate(rows):
        column = 0
        for cell in row.iterchildren("td", "th"):
            while column in grid[number]:
                column += 1
            text = "" if _is_unseen(cell) else _line_of(cell)
            width = min(_span(cell, "colspan"), _WIDEST_CELL)
            for covered in grid[number : number + _span(cell, "rowspan")]:
                covered |= dict.fromkeys(range(column, column + width), "") | {column: text}
    return [[cells.get(column, "") for column in range(max(cells, default=-1) + 1)] for cells in grid]


def _span(cell: HtmlElement, name: str) -> int:
    given = cell.get(name, "")
    return max(1, int(given[:6])) if given.isdecimal() else 1
