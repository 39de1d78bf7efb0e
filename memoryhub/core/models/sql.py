"""Hand-written SQL, for the few manager methods that every recall and context calls.

Building a queryset and its rows costs more than running these statements. Measured alternately in one
process: a request's key, person, session and open task take 2.8 times as long through querysets, and
a context's 65 memories 2.8 times too (2.6 through `raw()`).
"""

from collections.abc import Sequence
from typing import Any, Generic, TypeVar

import psycopg
from django.db import connection, models

Row = TypeVar("Row", bound=models.Model)

# Django's loader of times is written in Python. The driver's own gives the same, as sessions are in UTC.
_TIME = psycopg.adapters.types["timestamptz"].oid
_TIME_LOADER = psycopg.adapters.get_loader(_TIME, psycopg.pq.Format.TEXT)


def fetch(statement: str, values: Any) -> list[tuple[Any, ...]]:
    with connection.cursor() as cursor:
        cursor.adapters.register_loader(_TIME, _TIME_LOADER)
        cursor.execute(statement, values)
        return cursor.fetchall()


def fetch_binary(statement: str, values: Any) -> list[tuple[Any, ...]]:
    """For bulky bytes, which Django's cursor would send and receive as hexadecimal text."""
    connection.ensure_connection()
    with connection.wrap_database_errors, psycopg.Cursor(connection.connection) as cursor:
        return cursor.execute(statement, values, binary=True).fetchall()


def fetch_often(statement: str, values: Any) -> list[tuple[Any, ...]]:
    """The server may keep one plan for all values. Planning a read of memories costs more than running it."""
    with connection.binding_cursor() as cursor:  # type: ignore[attr-defined]
        cursor.adapters.register_loader(_TIME, _TIME_LOADER)
        cursor.execute(statement, values)
        return cursor.fetchall()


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

    def first(self, condition: str, *values: Any) -> Row | None:
        found = fetch_often(f"SELECT {self.sql} FROM {self._model._meta.db_table} WHERE {condition}", values)
        return self.build(found[0]) if found else None
