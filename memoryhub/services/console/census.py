"""How many people and memories a project holds. A sweep counts large projects; a page, small ones."""

import time
from collections import Counter
from dataclasses import dataclass
from datetime import datetime, timedelta
from uuid import UUID

from django.db.models import Count
from django.utils import timezone

from memoryhub.models import Census, Memory, Person
from memoryhub.notify import live
from memoryhub.services.base.actors import Actor

_SMALL = 5_000
_REST = 100  # times the length of a count, before the next


@dataclass(frozen=True)
class Totals:
    people: int
    by_kind: Counter[str]
    by_level: Counter[int]
    taken_at: datetime

    @property
    def memories(self) -> int:
        return self.by_kind.total()


def totals(actor: Actor) -> Totals:
    actor.require("admin", "review")
    census = Census.objects.filter(project_id=actor.project_id).first()
    if census is None or census.people + sum(count for _, _, count in census.memories) < _SMALL:
        census = _take(actor.project_id)
    elif not census.wanted:
        Census.objects.filter(project_id=actor.project_id).update(wanted=True)
    found = Totals(census.people, Counter(), Counter(), census.taken_at)
    for kind, level, count in census.memories:
        found.by_kind[kind] += count
        found.by_level[level] += count
    return found


def sweep() -> dict[str, int]:
    """Counts only projects whose overview someone has looked at since their last count."""
    due = list(Census.objects.filter(wanted=True, due_at__lte=timezone.now()))
    for last in due:
        fresh = _take(last.project_id)
        if (fresh.people, fresh.memories) != (last.people, last.memories):
            live.changed(last.project_id)
    return {"projects": len(due)}


def _take(project_id: UUID) -> Census:
    began = time.monotonic()
    everyone = Person.objects.filter(project_id=project_id)
    held = Memory.objects.unexpired().filter(person__in=everyone)  # memories are indexed by person
    rows = held.values_list("kind", "level").annotate(count=Count("*")).order_by("kind", "level")
    census = Census(
        project_id=project_id,
        people=everyone.count(),
        memories=[list(row) for row in rows],
        taken_at=timezone.now(),
    )
    census.due_at = census.taken_at + timedelta(seconds=_REST * (time.monotonic() - began))
    changing = ["people", "memories", "taken_at", "due_at", "wanted"]
    Census.objects.bulk_create(
        [census], update_conflicts=True, unique_fields=["project"], update_fields=changing
    )
    return census
