"""The audit trail for a spreadsheet: each event in the reader's words and zone, and then as it is stored."""

from collections.abc import Iterator
from datetime import tzinfo
from typing import Any

from django.utils import timezone, translation
from django.utils.translation import gettext

from memoryhub.audit import exports
from memoryhub.audit.trail import ExplainedEvent, Wanted
from memoryhub.console.views import events
from memoryhub.console.views.events import Event
from memoryhub.core.actors import Actor
from memoryhub.pages import wording
from memoryhub.projects.redaction import short_id

COLUMNS = (
    *("sequence", "time", "time_zone", "what", "who", "person", "sensitivity", "topics", "summary", "reason"),
    *("at", "action", "actor_kind", "actor_name", "actor_id", "person_id"),
    *("level", "categories", "memory_ids", "detail", "id", "hash"),
)
_LISTED = 100  # ids in a cell
_LONGEST = 8_000  # characters in a cell. Excel breaks the row at 32,767.
_NAMES_KEPT = 20_000


def chunks(actor: Actor, wanted: Wanted) -> Iterator[str]:
    """The file is written after the view has returned, so it takes the language and zone along."""
    batches = exports.begin(actor, wanted, "csv")
    rows = _rows(actor, batches, translation.get_language(), timezone.get_current_timezone())
    return exports.csv_chunks(COLUMNS, rows)


def _rows(
    actor: Actor, batches: Iterator[list[ExplainedEvent]], language: str | None, zone: tzinfo
) -> Iterator[list[list[Any]]]:
    names: dict[Any, str] = {}
    for batch in batches:
        if len(names) > _NAMES_KEPT:
            names.clear()
        with translation.override(language):
            rows = [_cells(event, zone) for event in events.described(actor, batch, names)]
        yield rows


def _cells(event: Event, zone: tzinfo) -> list[Any]:
    row, at = event.row, event.row.at.astimezone(zone)
    cells = {
        "sequence": row.sequence,
        "time": f"{at:%Y-%m-%d %H:%M:%S}",
        "time_zone": str(zone),
        "what": str(event.action),
        "who": " · ".join(filter(None, [event.actor_name, str(event.actor_kind)])),
        "person": _person(event),
        "sensitivity": str(wording.LEVELS[row.level]) if row.memory_ids else "",
        "topics": ", ".join(event.categories),
        "summary": event.summary,
        "reason": event.reason,
        "at": at.isoformat(),
        "action": row.action,
        "actor_kind": row.actor_kind,
        "actor_name": row.actor_name,
        "actor_id": row.actor_id,
        "person_id": row.person_id,
        "level": row.level,
        "categories": " ".join(row.categories),
        "memory_ids": " ".join(map(str, _shortened(row.memory_ids))),
        "detail": exports.as_json({name: _shortened(value) for name, value in row.detail.items()}),
        "id": row.id,
        "hash": row.hash and bytes(row.hash).hex(),
    }
    return [_fitted(cells[column]) for column in COLUMNS]


def _person(event: Event) -> str:
    """A spreadsheet would turn an id such as 007 or 3-1 into a number or a date, so ours is added to it."""
    name, person_id = event.person_name, event.row.person_id
    if person_id and name[0].isdigit() and not name.endswith(short_id(person_id)):
        return f"{name} {short_id(person_id)}"
    return name


def _shortened(value: Any) -> Any:
    if not isinstance(value, list) or len(value) <= _LISTED:
        return value
    return [*value[:_LISTED], gettext("… and %(count)s more") % {"count": len(value) - _LISTED}]


def _fitted(cell: Any) -> Any:
    if isinstance(cell, str) and len(cell) > _LONGEST:
        return f"{cell[:_LONGEST]}…"
    return cell
