"""Which memories a reviewer is shown, and which of them make one item.

An item is a disclosure: the memory that made it, and those whose `repeats` names that memory.
"""

from collections.abc import Sequence
from uuid import UUID

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.db.models.functions import Greatest

from memoryhub.core.models import Kind, Link, Memory
from memoryhub.core.models.memories import UNJUDGED

SAMPLED, UNSURE = 10, 15  # in one batch of spot checks


def leading(status: Q) -> QuerySet[Memory]:
    """One memory for each item: the source, or the first repeat if the source no longer accounts for it."""
    memories = Memory.objects.unexpired()
    source = memories.alias(covers=Greatest("level", 1)).filter(
        id=OuterRef("repeats"), covers__gte=OuterRef("level"), categories__contains=OuterRef("categories")
    )
    is_earlier = Q(created_at__lt=OuterRef("created_at")) | Q(
        created_at=OuterRef("created_at"), id__lt=OuterRef("id")
    )
    earlier = memories.filter(status, is_earlier, repeats=OuterRef("repeats"))
    return memories.filter(status).filter(Q(repeats=None) | (~Exists(source) & ~Exists(earlier)))


def repeats_of(leaders: Sequence[Memory]) -> dict[UUID, list[Memory]]:
    """The rest of each one's item: messages, then facts, then episodes."""
    found = Memory.objects.unexpired().filter(repeats__in=[row.repeats or row.id for row in leaders])
    rows = sorted(found, key=lambda row: (Kind.values.index(row.kind), row.created_at))
    return {leader.id: [row for row in rows if _goes_with(row, leader)] for leader in leaders}


def members(leader: Memory, *, whole: bool) -> list[Memory]:
    """What a decision is about, with `leader` first."""
    return [leader, *repeats_of([leader])[leader.id]] if whole else [leader]


def not_drawn(rows: Sequence[Memory]) -> list[Memory]:
    """Without the facts and episodes drawn from the others, which follow a redaction or a deletion anyway."""
    drawn = set(Link.objects.filter(source__in=rows, derived__in=rows).values_list("derived", flat=True))
    return [row for row in rows if row.id not in drawn]


def sample(project_id: UUID) -> QuerySet[Memory]:
    """Ids are random, so the lowest are a fair sample, and one that stays the same until it is judged."""
    return _unjudged(project_id).order_by("id")[:SAMPLED]


def spot_checks(project_id: UUID) -> list[Memory]:
    """Newest first, so that a reviewer cannot tell the sample from those that the reader was unsure of."""
    drawn = list(sample(project_id))
    unsure = _unjudged(project_id).filter(unsure__gt=0).exclude(id__in=[row.id for row in drawn])
    rows = [*drawn, *unsure.order_by("-unsure", "id")[:UNSURE]]
    return sorted(rows, key=lambda row: row.created_at, reverse=True)


def _unjudged(project_id: UUID) -> QuerySet[Memory]:
    return Memory.objects.unexpired().filter(UNJUDGED, project_id=project_id)


def _goes_with(row: Memory, leader: Memory) -> bool:
    if row.id == leader.id or row.person_id != leader.person_id:
        return False
    if row.repeats != (leader.repeats or leader.id):
        return False
    if leader.repeats:
        return (row.reviewed_at is None) == (leader.reviewed_at is None)
    return row.level <= max(leader.level, 1) and set(row.categories) <= set(leader.categories)
