"""Takes the lines of a PDF from PDFium, in the order in which the file draws them."""

import ctypes
import math
import re
import sys
from collections.abc import Iterator
from contextlib import closing

import pypdfium2
from pypdfium2 import raw

from memoryhub.documents.formats import pdf_cells, pdf_layout
from memoryhub.documents.formats.blocks import MAX_CHARACTERS, MAX_PAGES, Contents, Refused
from memoryhub.documents.formats.pdf_cells import Gap, Row
from memoryhub.documents.formats.pdf_layout import BROKEN_WORD, Line

# PDFium ends a line with a line break, or with a mark in place of the hyphen of a broken word.
_LINE = re.compile(rf"[^\s{BROKEN_WORD}][^\r\n{BROKEN_WORD}]*{BROKEN_WORD}?")
_SPACES = re.compile(r" +")
_BOLD = re.compile(rb"bold|black|heavy|cmbx|-medi\b", re.IGNORECASE)
_UNMAPPED = re.compile("[\x00\x01\x03-\x08\x0e-\x1f\ue000-\uf8ff\ufffd]")  # glyphs that name no character
_MOST_UNMAPPED = 0.3
_MOST_ON_A_SCAN = 40  # characters, as of a stamp or a page number


def read(data: bytes) -> Contents:
    with closing(_opened(data)) as document:
        if len(document) > MAX_PAGES:
            raise Refused("too_many_pages")
        pages, pictured = _pages(document)
    pages = pdf_layout.without_running_lines(pages)
    lengths = [sum(len(line.text) for line in lines) for lines in pages]
    scanned = [number for number in pictured if lengths[number - 1] <= _MOST_ON_A_SCAN]
    if scanned and max(lengths) <= _MOST_ON_A_SCAN:
        raise Refused("scanned_file")
    lines = [line for each in pages for line in each]
    if sum(len(_UNMAPPED.findall(line.text)) for line in lines) > _MOST_UNMAPPED * sum(lengths):
        raise Refused("unknown_encoding")
    return Contents("pdf", pdf_layout.blocks(lines), scanned)


def _opened(data: bytes) -> pypdfium2.PdfDocument:
    try:
        return pypdfium2.PdfDocument(data)
    except pypdfium2.PdfiumError as error:
        is_locked = error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY)
        raise Refused("encrypted_file" if is_locked else "unreadable_file") from None


def _pages(document: pypdfium2.PdfDocument) -> tuple[list[list[Line]], list[int]]:
    """The lines of each page, and the numbers of the pages that have a picture."""
    pages, pictured, characters = [], [], 0
    for number in range(1, len(document) + 1):
        with closing(document[number - 1]) as page, closing(page.get_textpage()) as text:
            characters += text.count_chars()
            if characters > 2 * MAX_CHARACTERS:  # Line breaks count here, so the exact check comes later.
                raise Refused("too_much_text")
            pages.append(list(_Page(text, number).lines()))
            if next(page.get_objects([raw.FPDF_PAGEOBJ_IMAGE]), None) is not None:
                pictured.append(number)
    return pages, pictured


def _finite(length: float) -> float:
    """One impossible number in a file should not cost its text."""
    return length if math.isfinite(length) else 0


class _Page:
    def __init__(self, page: pypdfium2.PdfTextPage, number: int) -> None:
        self._page, self._handle, self._number = page, page.raw, number
        # One by one, so that a place in the text is the index of that character on the page.
        codes = (raw.FPDFText_GetUnicode(self._handle, index) for index in range(page.count_chars()))
        self._text = "".join(chr(code) if code <= sys.maxunicode else "\ufffd" for code in codes)

    def lines(self) -> Iterator[Line]:
        spans = [
            (each.start(), each.start() + len(each[0].rstrip()) - 1) for each in _LINE.finditer(self._text)
        ]
        rows = [self._row(first, last) for first, last in spans]
        pdf_cells.divide(rows)
        for (first, last), row in zip(spans, rows, strict=True):
            left, bottom, _, _ = self._box(first)
            yield Line(
                text=row.text.encode("utf-16", "surrogatepass").decode(
                    "utf-16", "replace"
                ),  # joins surrogates
                page=self._number,
                width=self._box(last)[2] - left,
                bottom=bottom,
                size=row.size,
                bold=self._is_bold(first) and self._is_bold(last),
            )

    def _row(self, first: int, last: int) -> Row:
        """PDFium makes up a space for a gap, unless one is drawn there, as Word does at the end of a cell."""
        text, size = self._text[first : last + 1], min(self._size(first), self._size(last)) or 0.5
        ends = [first + each.end() for each in _SPACES.finditer(text)]
        if all(self._is_drawn(end - 1) for end in ends) and self._page.count_rects(first, len(text)) <= 1:
            return Row([text], [], size)
        return Row(_SPACES.split(text), [self._gap_before(end) for end in ends], size)

    def _gap_before(self, index: int) -> Gap:
        last_drawn = index - 1 if self._is_drawn(index - 1) else index - 2
        return Gap(self._box(last_drawn)[2], self._box(index)[0])

    def _is_drawn(self, index: int) -> bool:
        return not raw.FPDFText_IsGenerated(self._handle, index)

    def _box(self, index: int) -> tuple[float, float, float, float]:
        left, bottom, right, top = map(_finite, self._page.get_charbox(index, loose=True))
        return left, bottom, right, top

    def _size(self, index: int) -> float:
        """As printed, to half a point. Some producers set a small font and scale it up."""
        matrix = raw.FS_MATRIX()
        raw.FPDFText_GetMatrix(self._handle, index, matrix)
        size = abs(raw.FPDFText_GetFontSize(self._handle, index)) * math.hypot(matrix.c, matrix.d)
        return round(2 * _finite(size)) / 2

    def _is_bold(self, index: int) -> bool:
        name = ctypes.create_string_buffer(256)
        raw.FPDFText_GetFontInfo(self._handle, index, name, len(name), None)
        return _BOLD.search(name.value) is not None
