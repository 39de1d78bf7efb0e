"""Queries whose SQL is written once, for the paths that every turn of a conversation takes.

Compiling a query through the ORM, and building its model objects, cost more than running it.
"""

from collections.abc import Collection, Sequence
from functools import cache
from typing import Any, Generic, TypeVar

import psycopg
from django.db import DEFAULT_DB_ALIAS, connection, models
from django.db.models.base import ModelState

Row = TypeVar("Row", bound=models.Model)

# Django's loader of times is written in Python. The driver's own gives the same, as sessions are in UTC.
_TIME = psycopg.adapters.types["timestamptz"].oid
_TIME_LOADER = psycopg.adapters.get_loader(_TIME, psycopg.pq.Format.TEXT)


class Columns(Generic[Row]):
    """A model's columns, and the way back from their values to an object.

    Those named in `without` are left deferred: reading one later still works, at the cost of a query.
    """

    def __init__(self, model: type[Row], *, without: Collection[str] = ()) -> None:
        fields: list[Any] = [field for field in model._meta.concrete_fields if field.attname not in without]
        self._model = model
        self._converted = [field for field in fields if hasattr(field, "from_db_value")]
        self.names = [field.attname for field in fields]

    def sql(self, alias: str) -> str:
        return ", ".join(f'{alias}."{name}"' for name in self.names)

    def build(self, values: Sequence[Any]) -> Row:
        row = self._model.__new__(self._model)
        stored = row.__dict__
        stored.update(zip(self.names, values, strict=True))
        for field in self._converted:
            stored[field.attname] = field.from_db_value(stored[field.attname], field, connection)
        row._state = ModelState()
        row._state.adding, row._state.db = False, DEFAULT_DB_ALIAS
        return row


class Lookup(Generic[Row]):
    """`where` is SQL over the alias `own`, and may end in an order, a limit or a lock.

    `related` names a foreign key to fetch in the same query, under the alias `other`.
    """

    def __init__(self, model: type[Row], where: str, *, related: str | None = None) -> None:
        self._own = Columns(model)
        self._link: Any = model._meta.get_field(related) if related else None
        columns, source = self._own.sql("own"), f"{model._meta.db_table} own"
        if self._link:
            other: Any = self._link.related_model
            self._other = Columns(other)
            columns += f", {self._other.sql('other')}"
            source += f" JOIN {other._meta.db_table} other ON other.id = own.{related}_id"
        self._sql = f"SELECT {columns} FROM {source} WHERE {where}"

    def all(self, *values: Any, **named: Any) -> list[Row]:
        return [self._joined(row) for row in fetch(self._sql, named or values)]

    def first(self, *values: Any, **named: Any) -> Row | None:
        return next(iter(self.all(*values, **named)), None)

    def _joined(self, values: Sequence[Any]) -> Row:
        width = len(self._own.names)
        own = self._own.build(values[:width])
        if self._link:
            self._link.set_cached_value(own, self._other.build(values[width:]))
        return own


def fetch(sql: str, values: Any) -> list[tuple[Any, ...]]:
    with connection.cursor() as cursor:
        cursor.adapters.register_loader(_TIME, _TIME_LOADER)
        cursor.execute(sql, values)
        return cursor.fetchall()


def insert(row: models.Model) -> None:
    """Save a new row whose id the database gives."""
    fields, sql = _insertion(type(row))
    values = [field.get_db_prep_save(getattr(row, field.attname), connection) for field in fields]
    ((row.pk,),) = fetch(sql, values)
    row._state.adding, row._state.db = False, DEFAULT_DB_ALIAS


@cache
def _insertion(model: Any) -> tuple[list[Any], str]:
    fields = [field for field in model._meta.concrete_fields if not field.primary_key]
    columns, places = ", ".join(f'"{field.column}"' for field in fields), ", ".join(["%s"] * len(fields))
    return fields, f"INSERT INTO {model._meta.db_table} ({columns}) VALUES ({places}) RETURNING id"
