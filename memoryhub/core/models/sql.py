"""Hand-written SQL, for the few manager methods that every recall and context calls.

MEASURED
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


class Columns(Generic[Row]):
    """A model's columns as a select list. One that is left out is deferred, and costs a query if read."""

    def __init__(self, model: type[Row], *, without: Sequence[str] = ()) -> None:
        fields: list[Any] = [field for field in model._meta.concrete_fields if field.attname not in without]
        self._model = model
        self._converted = [field for field in fields if hasattr(field, "from_db_value")]
        self.names: Any = dict.fromkeys(field.attname for field in fields)  # ordered, and quick to search
        self.sql = ", ".join(f'{model._meta.db_table}."{name}"' for name in self.names)

    def build(self, values: Sequence[Any]) -> Row:
        row = self._model.from_db("default", self.names, values)
        for field in self._converted:
            setattr(row, field.attname, field.from_db_value(getattr(row, field.attname), field, connection))
        return row

    def first(self, condition: str, *values: Any) -> Row | None:
        found = fetch(f"SELECT {self.sql} FROM {self._model._meta.db_table} WHERE {condition}", values)
        return self.build(found[0]) if found else None
