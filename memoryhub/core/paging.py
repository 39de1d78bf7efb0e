"""Pages by the last row seen rather than by offset, so that a page costs the same at any depth."""

import base64
import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any, Generic, TypeVar

from django.core.exceptions import ValidationError
from django.db.models import Model, Q, QuerySet
from pydantic import Field

from memoryhub.core import disclosure
from memoryhub.core.access import Reader, Verdict
from memoryhub.core.disclosure import View
from memoryhub.core.filters import Filter
from memoryhub.core.models import Memory
from memoryhub.core.people import Subject
from memoryhub.errors import Invalid
from memoryhub.inputs import Identifier, Input

Item = TypeVar("Item")
Row = TypeVar("Row", bound=Model)


class Paging(Input):
    limit: Annotated[int, Field(ge=1, le=1_000)] = 100
    cursor: Identifier | None = None


@dataclass
class Page(Generic[Item]):
    items: list[Item] = field(default_factory=list)
    cursor: str | None = None  # None on the last page
    withheld: int = 0


def rows(query: QuerySet[Row], order: Sequence[str], paging: Paging) -> Page[Row]:
    """`order` must end in a unique column. A leading "-" reverses one."""
    found = list(_after(query, order, paging.cursor)[: paging.limit + 1])
    if len(found) <= paging.limit:
        return Page(found)
    return Page(found[:-1], _cursor(found[-2], order))


def memories(
    subject: Subject,
    query: QuerySet[Memory],
    order: Sequence[str],
    paging: Paging,
    via: str,
    *,
    reader: Reader | None = None,
    keep: Filter | None = None,
) -> Page[View]:
    """A full page of what the reader may see and `keep` accepts, recorded as one read."""
    reader = reader or disclosure.reader_for(subject)
    blanks = subject.actor.kind == "staff" and keep is None
    page: Page[View] = Page(cursor=paging.cursor)
    while len(page.items) < paging.limit:
        batch = rows(query, order, Paging(limit=1_000 if keep else paging.limit, cursor=page.cursor))
        views = {view.id: view for view in disclosure.sift(subject, reader, batch.items, blanks=blanks).views}
        page.cursor = batch.cursor
        for row in batch.items:
            page.withheld += reader.verdict(row) is Verdict.WITHHELD
            if row.id in views and (keep is None or keep(views[row.id].filterable)):
                page.items.append(views[row.id])
            if len(page.items) == paging.limit and row is not batch.items[-1]:
                page.cursor = _cursor(row, order)
                break
        if page.cursor is None:
            break
    disclosure.record_read(subject, page.items, via, withheld=page.withheld)
    return page


def _cursor(row: Model, order: Sequence[str]) -> str:
    values = [str(getattr(row, column.lstrip("-"))) for column in order]
    return base64.urlsafe_b64encode(json.dumps(values).encode()).decode().rstrip("=")


def _after(query: QuerySet[Row], order: Sequence[str], cursor: str | None) -> QuerySet[Row]:
    query = query.order_by(*order)
    if cursor is None:
        return query
    try:
        values = json.loads(base64.urlsafe_b64decode(cursor + "=="))
        if not all(isinstance(value, str) and value.isprintable() for value in values):
            raise ValueError
        return query.filter(_beyond(order, values))
    except (ValueError, TypeError, ValidationError, OverflowError):
        raise Invalid("cursor is not one that this list gave.", field="cursor") from None


def _beyond(order: Sequence[str], values: list[Any]) -> Q:
    beyond, equal = Q(), Q()
    for column, value in zip(order, values, strict=True):
        name, direction = column.lstrip("-"), "lt" if column.startswith("-") else "gt"
        beyond |= equal & Q(**{f"{name}__{direction}": value})
        equal &= Q(**{name: value})
    # This bound is redundant, but only in this form can PostgreSQL start the index scan from it.
    start = {f"{order[0].lstrip('-')}__{'lte' if order[0].startswith('-') else 'gte'}": values[0]}
    return beyond & Q(**start)
