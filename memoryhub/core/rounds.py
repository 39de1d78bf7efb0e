"""Runs a sweep person by person, so that one whose memory cannot be opened holds up nobody else."""

from collections import Counter
from collections.abc import Callable
from typing import Any
from uuid import UUID

from django.db import InterfaceError, OperationalError
from django.db.models import QuerySet

from memoryhub.core import people
from memoryhub.core.people import Subject
from memoryhub.errors import KeyLost, Unavailable


def over(
    due: QuerySet[Any], work: Callable[[Subject, list[Any]], object], *, counted_as: str, limit: int
) -> dict[str, int]:
    """Give `work` up to `limit` of the `due` rows, one person's at a time and under that person's lock.

    People without a key are counted. Any other fault is raised once the rest have had their turn.
    """
    done = 0
    failures: dict[UUID, Exception] = {}
    while True:
        waiting = due.exclude(person_id__in=list(failures)).values_list("person_id", flat=True)
        shares = Counter(waiting[:limit])
        for person_id, share in shares.items():
            try:
                with people.lock_for_job(person_id) as subject:
                    rows = list(due.filter(person_id=person_id)[:share])
                    if subject and rows:
                        work(subject, rows)
                done += len(rows)
            except Exception as error:
                if _is_outage(error):
                    raise
                failures[person_id] = error
        # Rows of people who failed used up part of the limit, so go round again without them.
        if shares.keys().isdisjoint(failures):
            break

    for failure in failures.values():
        if not isinstance(failure, KeyLost):
            raise failure
    if failures:
        return {counted_as: done, "people_without_a_key": len(failures)}
    return {counted_as: done}


def _is_outage(error: Exception) -> bool:
    if isinstance(error, KeyLost):
        return False
    return isinstance(error, OperationalError | InterfaceError | Unavailable)
