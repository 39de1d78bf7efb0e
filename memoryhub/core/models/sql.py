"""Hand-written SQL, for the statements that every recall, context, write and job makes.

Building a queryset and its rows costs more than running these statements. Measured alternately in one
process: a request's key, person, session and open task take 2.8 times as long through querysets, and
a context's 65 memories 2.8 times too (2.6 through `raw()`).
"""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any, Generic, TypeVar

import psycopg
from django.db import connection, connections, models

Row = TypeVar("Row", bound=models.Model)

# Django's loader of times is written in Python. The driver's own gives the same, as sessions are in UTC.
_TIME = psycopg.adapters.types["timestamptz"].oid
_TIME_LOADER = psycopg.adapters.get_loader(_TIME, psycopg.pq.Format.TEXT)
_ROWS_A_STATEMENT = 500
_FEW_ROWS = 4


def fetch(statement: str, values: Any) -> list[tuple[Any, ...]]:
    return _rows(connection.cursor(), statement, values)


def fetch_often(statement: str, values: Any) -> list[tuple[Any, ...]]:
    """The server keeps one plan for all values. Planning a read of memories costs more than running it."""
    return _rows(connection.binding_cursor(), statement, values)  # type: ignore[attr-defined]


def _rows(cursor: Any, statement: str, values: Any) -> list[tuple[Any, ...]]:
    with cursor:
        cursor.adapters.register_loader(_TIME, _TIME_LOADER)
        cursor.execute(statement, values)
        return cursor.fetchall() if cursor.rownumber is not None else []


def insert(rows: Sequence[models.Model], *, ignore_conflicts: bool = False) -> None:
    """`bulk_create` for rows of one model."""
    if not rows:
        return
    opening, fields = _insertion(type(rows[0]))
    places = f"({', '.join(['%s'] * len(fields))})"
    ending = " ON CONFLICT DO NOTHING RETURNING id" if ignore_conflicts else " RETURNING id"
    run = fetch_often if len(rows) <= _FEW_ROWS else fetch
    for start in range(0, len(rows), _ROWS_A_STATEMENT):
        batch = rows[start : start + _ROWS_A_STATEMENT]
        values = _for_the_driver([(field, getattr(row, field.attname)) for row in batch for field in fields])
        stored = run(opening + ", ".join([places] * len(batch)) + ending, values)
        if not ignore_conflicts:
            for row, (row_id,) in zip(batch, stored, strict=True):
                row.pk = row_id
    for row in rows:
        row._state.adding, row._state.db = False, "default"


def update(model: type[models.Model], where: Mapping[str, Any], **columns: Any) -> int:
    """`filter(**where).update(**columns)`, for plain values. None in `where` matches no row."""
    named = [*columns.items(), *where.items()]
    pairs: list[tuple[Any, Any]] = [(model._meta.get_field(name), value) for name, value in named]
    terms = [f'"{field.column}" = %s' for field, _ in pairs]
    changes, condition = ", ".join(terms[: len(columns)]), " AND ".join(terms[len(columns) :])
    statement = f"UPDATE {model._meta.db_table} SET {changes} WHERE {condition} RETURNING 1"
    return len(fetch_often(statement, _for_the_driver(pairs)))


@cache
def _insertion(model: type[models.Model]) -> tuple[str, list[Any]]:
    fields = [field for field in model._meta.concrete_fields if field is not model._meta.auto_field]
    names = ", ".join(f'"{field.column}"' for field in fields)
    return f"INSERT INTO {model._meta.db_table} ({names}) VALUES ", fields


def _for_the_driver(pairs: Sequence[tuple[Any, Any]]) -> list[Any]:
    database = connections["default"]  # `connection` would look it up again at each use
    return [None if value is None else field.get_db_prep_save(value, database) for field, value in pairs]


def fetch_binary(statement: str, values: Any) -> list[tuple[Any, ...]]:
    """For bulky bytes, which Django's cursor would send and receive as hexadecimal text."""
    connection.ensure_connection()
    with connection.wrap_database_errors, psycopg.Cursor(connection.connection) as cursor:
        return cursor.execute(statement, values, binary=True).fetchall()


class Columns(Generic[Row]):
    """A model's columns as a select list. One that is left out is deferred, and costs a query if read."""

    def __init__(self, model: type[Row], *, without: Sequence[str] = ()) -> None:
        fields: list[Any] = list(model._meta.concrete_fields)
        read = [field for field in fields if field.attname not in without]
        self._model = model
        self._all_names = [field.attname for field in fields]
        self._deferred_at = sorted(map(self._all_names.index, without))
        self._converted = [field for field in read if hasattr(field, "from_db_value")]
        self.count = len(read)
        self.sql = ", ".join(f'{model._meta.db_table}."{field.column}"' for field in read)

    def build(self, values: Sequence[Any]) -> Row:
        values = list(values)
        for place in self._deferred_at:
            values.insert(place, models.DEFERRED)
        row = self._model.from_db("default", self._all_names, values)
        for field in self._converted:
            setattr(row, field.attname, field.from_db_value(getattr(row, field.attname), field, connection))
        return row

    def where(self, condition: str, values: Any) -> list[Row]:
        found = fetch_often(f"SELECT {self.sql} FROM {self._model._meta.db_table} WHERE {condition}", values)
        return [self.build(columns) for columns in found]

    def first(self, condition: str, *values: Any) -> Row | None:
        return next(iter(self.where(condition, values)), None)
