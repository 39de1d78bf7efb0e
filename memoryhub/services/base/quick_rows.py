"""Reads several sets of one person's memories in one statement.

A context needs about eighty rows from four sets before every reply. Through the ORM, building the
queries and the model objects cost as much as a whole recall.
"""

from collections.abc import Mapping
from functools import cache
from typing import Any

from django.db import DEFAULT_DB_ALIAS, connection, models
from django.db.models.base import ModelState
from django.utils import timezone

from memoryhub.models import Memory
from memoryhub.services.base.people import Subject

# Left deferred: reading one of them later still works, at the cost of a query.
_UNREAD = frozenset({"project_id", "person_id", "used_at", "reviewed_at", "version_of"})
_COLUMNS = [
    field.attname
    for field in Memory._meta.concrete_fields
    if field.attname not in _UNREAD and not isinstance(field, models.JSONField)
]
_ALIVE = (
    "FROM memoryhub_memory WHERE person_id = %(person)s AND state <> 'marker'"
    " AND (expires_at IS NULL OR expires_at > %(now)s)"
)


def fetch(subject: Subject, sets: Mapping[str, str], **values: Any) -> dict[str, list[Memory]]:
    """Each set is a constant SQL condition, perhaps with an order and a limit, over unexpired memories."""
    found: dict[str, list[Memory]] = {name: [] for name in sets}
    with connection.cursor() as cursor:
        cursor.execute(
            _statement(tuple(sets.items())), {"person": subject.id, "now": timezone.now(), **values}
        )
        for name, *columns in cursor.fetchall():
            found[name].append(_row(columns))
    return found


def matching(subject: Subject, condition: str, **values: Any) -> list[Memory]:
    return fetch(subject, {"rows": condition}, **values)["rows"]


@cache
def _statement(sets: tuple[tuple[str, str], ...]) -> str:
    columns = ", ".join(f'"{name}"' for name in _COLUMNS)
    return " UNION ALL ".join(
        f"(SELECT '{name}', {columns} {_ALIVE} AND {condition})" for name, condition in sets
    )


def _row(columns: list[Any]) -> Memory:
    row = Memory.__new__(Memory)
    row.__dict__.update(zip(_COLUMNS, columns, strict=True))
    row._state = ModelState()
    row._state.adding, row._state.db = False, DEFAULT_DB_ALIAS
    return row
