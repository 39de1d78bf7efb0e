"""A query whose SQL is written once. Compiling one through the ORM costs more than running it, and the few
that every recall makes took half of its time."""

from collections.abc import Sequence
from functools import cache
from typing import Any, Generic, TypeVar

from django.db import connection, models

Row = TypeVar("Row", bound=models.Model)


class Lookup(Generic[Row]):
    """`where` is SQL over the alias `own`. `related` names a foreign key to fetch in the same query."""

    def __init__(self, model: type[Row], where: str, *, related: str | None = None) -> None:
        self._model = model
        self._link: Any = model._meta.get_field(related) if related else None
        columns, source = _columns(model, "own"), f"{model._meta.db_table} own"
        self._width = len(columns)
        if self._link:
            other: Any = self._link.related_model
            columns += _columns(other, "other")
            source += f" JOIN {other._meta.db_table} other ON other.id = own.{related}_id"
        self._sql = f"SELECT {', '.join(columns)} FROM {source} WHERE {where}"

    def all(self, *values: Any) -> list[Row]:
        with connection.cursor() as cursor:
            cursor.execute(self._sql, values)
            return [self._joined(row) for row in cursor.fetchall()]

    def first(self, *values: Any) -> Row | None:
        return next(iter(self.all(*values)), None)

    def _joined(self, row: Sequence[Any]) -> Row:
        own = _instance(self._model, row[: self._width])
        if self._link:
            self._link.set_cached_value(own, _instance(self._link.related_model, row[self._width :]))
        return own


def _columns(model: type[models.Model], alias: str) -> list[str]:
    return [f'{alias}."{field.column}"' for field in model._meta.concrete_fields]


def _instance(model: type[Row], row: Sequence[Any]) -> Row:
    values = list(row)
    for place, field in _converted(model):
        values[place] = field.from_db_value(values[place], field, connection)
    return model.from_db(connection.alias, (), values)


@cache
def _converted(model: Any) -> list[tuple[int, Any]]:
    return [
        (n, field) for n, field in enumerate(model._meta.concrete_fields) if hasattr(field, "from_db_value")
    ]
