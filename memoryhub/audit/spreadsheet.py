"""CSV that a spreadsheet opens as it was written."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from io import StringIO
from typing import Any

# Without a byte-order mark, Excel reads the file in the system's code page and garbles Chinese.
_MARK = "\ufeff"
# Full-width signs start a formula too where Excel runs in Chinese or Japanese. Where it splits at
# semicolons it ignores the quoting, so what follows one, a tab or a line break may begin a cell.
_FORMULA = re.compile(r"""(?:^|(?<=[;\t\r\n]))(?=[\s"\ufeff\u200b]*[=+\-@＝＋－＠])|^(?=[\t\r\n])""")
_SPLITS = re.compile(r"[;\t\r\n]")


def as_text(cell: Any) -> Any:
    """An apostrophe goes before whatever would be run as a formula."""
    if not isinstance(cell, str) or (cell[:1].isalnum() and not _SPLITS.search(cell)):
        return cell
    return _FORMULA.sub("'", cell)


def csv_chunks(header: Sequence[str], batches: Iterable[Iterable[Sequence[Any]]]) -> Iterator[str]:
    yield _MARK + _lines([header])
    yield from map(_lines, batches)


def _lines(rows: Iterable[Sequence[Any]]) -> str:
    buffer = StringIO()
    csv.writer(buffer).writerows(map(as_text, row) for row in rows)
    return buffer.getvalue()
