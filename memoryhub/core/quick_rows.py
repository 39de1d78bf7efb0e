"""Reads several sets of one person's memories in one statement, as a context needs before every reply."""

from collections.abc import Mapping
from functools import cache
from typing import Any

from django.utils import timezone

from memoryhub.core.models import Memory, lookup
from memoryhub.core.models.memories import UNEXPIRED_SQL
from memoryhub.core.people import Subject

_COLUMNS = lookup.Columns(
    Memory, without=("project_id", "person_id", "used_at", "reviewed_at", "version_of", "stamps", "events")
)


def fetch(subject: Subject, sets: Mapping[str, str], **values: Any) -> dict[str, list[Memory]]:
    """Each set is a constant SQL condition, perhaps with an order and a limit, over unexpired memories."""
    found: dict[str, list[Memory]] = {name: [] for name in sets}
    values |= {"person": subject.id, "now": timezone.now()}
    for name, *columns in lookup.fetch(_statement(tuple(sets.items())), values):
        found[name].append(_COLUMNS.build(columns))
    return found


def matching(subject: Subject, condition: str, **values: Any) -> list[Memory]:
    return fetch(subject, {"rows": condition}, **values)["rows"]


@cache
def _statement(sets: tuple[tuple[str, str], ...]) -> str:
    rows = f"{_COLUMNS.sql('own')} FROM memoryhub_memory own WHERE person_id = %(person)s AND {UNEXPIRED_SQL}"
    return " UNION ALL ".join(f"(SELECT '{name}', {rows} AND {condition})" for name, condition in sets)
