"""Audit events as CSV or JSON Lines, a batch at a time, so that any size takes the same memory."""

import csv
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from io import StringIO
from typing import Any

from django.db.models import QuerySet

from memoryhub.audit import chain, trail
from memoryhub.audit.trail import Wanted
from memoryhub.core import audit, paging
from memoryhub.core.actors import Actor
from memoryhub.core.models import AuditEvent
from memoryhub.core.paging import Paging

# Without a byte-order mark, Excel reads the file in the system's code page and garbles Chinese.
_MARK = "\ufeff"
# Full-width signs start a formula too where Excel runs in Chinese or Japanese. Where it splits at
# semicolons it ignores the quoting, so what follows one, a tab or a line break may begin a cell.
_FORMULA = re.compile(r"""(?:^|(?<=[;\t\r\n]))(?=[\s"\ufeff\u200b]*[=+\-@＝＋－＠])|^(?=[\t\r\n])""")
_SPLITS = re.compile(r"[;\t\r\n]")


FORMAT = 1
COLUMNS = (
    *("sequence", "at", "action", "actor_kind", "actor_name", "actor_id", "person_id"),
    *("level", "categories", "reason", "memory_ids", "detail", "id", "hash"),
)
_BATCH = 1_000

Row = dict[str, Any]


def as_csv(actor: Actor, wanted: Wanted) -> Iterator[str]:
    return csv_chunks(COLUMNS, map(_cells, _begin(actor, wanted, "csv")))


def as_json_lines(actor: Actor, wanted: Wanted) -> Iterator[str]:
    """Each line has all that its hash covers, so the chain can be checked from the file alone."""
    batches = _begin(actor, wanted, "jsonl")
    return ("".join(f"{_json({'format': FORMAT, **row})}\n" for row in batch) for batch in batches)


def _begin(actor: Actor, wanted: Wanted, form: str) -> Iterator[list[Row]]:
    """Checked and recorded before the first byte. Events that come later are left out."""
    actor.require("review")
    events = trail.matching(actor, wanted)
    filters = sorted(wanted.model_dump(exclude_none=True))
    own = audit.record(actor, "audit_export", format=form, filters=filters or None)
    return _batches(actor, events.filter(id__lt=own.id))


def _batches(actor: Actor, events: QuerySet[AuditEvent]) -> Iterator[list[Row]]:
    cursor = None
    while True:
        page = paging.rows(events, ["at", "id"], Paging(limit=_BATCH, cursor=cursor))
        yield [_row(entry) for entry in trail.with_reasons(actor, page.items)]
        if not (cursor := page.cursor):
            return


def _row(entry: trail.ExplainedEvent) -> Row:
    event = entry.event
    digest = event.hash and bytes(event.hash).hex()
    return {**chain.content(event), "reason": entry.reason or None, "hash": digest}


def _cells(batch: list[Row]) -> list[list[Any]]:
    return [[_cell(row[column]) for column in COLUMNS] for row in batch]


def _cell(value: Any) -> Any:
    if isinstance(value, list):
        return " ".join(value)
    return _json(value) if isinstance(value, dict) else value


def _json(value: Any) -> str:
    """Some readers split lines at these three as well."""
    text = json.dumps(value, ensure_ascii=False)
    return text.replace("\u2028", "\\u2028").replace("\u2029", "\\u2029").replace("\x85", "\\u0085")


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
