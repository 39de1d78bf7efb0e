"""Writes the audit trail as JSON Lines or CSV, a batch at a time, so that any size takes the same memory."""

import csv
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from io import StringIO
from typing import Any

from django.db.models import QuerySet

from memoryhub.audit import chain, trail
from memoryhub.audit.trail import ExplainedEvent, Wanted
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
_BATCH = 1_000


def as_json_lines(actor: Actor, wanted: Wanted) -> Iterator[str]:
    """Each line has all that its hash covers, so the chain can be checked from the file alone."""
    return ("".join(map(_line, batch)) for batch in begin(actor, wanted, "jsonl"))


def begin(actor: Actor, wanted: Wanted, form: str) -> Iterator[list[ExplainedEvent]]:
    """Checked and recorded before the first byte. Events that come later are left out."""
    actor.require("review")
    events = trail.matching(actor, wanted)
    filters = sorted(wanted.model_dump(exclude_none=True))
    own = audit.record(actor, "audit_export", format=form, filters=filters or None)
    return _batches(actor, events.filter(id__lt=own.id))


def _batches(actor: Actor, events: QuerySet[AuditEvent]) -> Iterator[list[ExplainedEvent]]:
    cursor = None
    while True:
        page = paging.rows(events, ["at", "id"], Paging(limit=_BATCH, cursor=cursor))
        yield trail.with_reasons(actor, page.items)
        if not (cursor := page.cursor):
            return


def _line(entry: ExplainedEvent) -> str:
    event = entry.event
    digest = event.hash and bytes(event.hash).hex()
    row = {"format": FORMAT, **chain.content(event), "reason": entry.reason or None, "hash": digest}
    return f"{as_json(row)}\n"


def as_json(value: Any) -> str:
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
