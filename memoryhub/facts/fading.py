"""Archives implicit facts that have faded. Strength itself is computed on read, and needs no sweep."""

from collections import defaultdict
from datetime import timedelta
from uuid import UUID

from django.db.models import F
from django.utils import timezone

from memoryhub.core import audit, decay, people, policy, storing
from memoryhub.core.models import Memory, Project, State
from memoryhub.core.models.memories import FADING, MemoryQuerySet

_BATCH = 5_000


def sweep() -> dict[str, int]:
    now, archived = timezone.now(), 0
    for project in Project.objects.iterator():
        spans = policy.resolve(project.policy).decay_spans
        for name in decay.EXPONENTIAL:
            cutoff = now - timedelta(seconds=decay.fades_after(name, spans) or 0)
            archived += _archive_all(
                Memory.objects.filter(FADING, project=project, decay=name, reinforced_at__lt=cutoff)
            )
    return {"archived": archived}


def _archive_all(due: MemoryQuerySet) -> int:
    """Each batch starts where the last ended, so that the index is walked once."""
    archived, rest = 0, due
    while batch := list(
        rest.order_by("reinforced_at").values_list("person_id", "id", "reinforced_at")[:_BATCH]
    ):
        by_person = defaultdict(list)
        for person_id, fact_id, _ in batch:
            by_person[person_id].append(fact_id)
        archived += sum(_archive(person_id, due.filter(id__in=ids)) for person_id, ids in by_person.items())
        rest = due.filter(reinforced_at__gte=batch[-1][2])
    return archived


def _archive(person_id: UUID, due: MemoryQuerySet) -> int:
    """Looks again under the lock: a fact may have been restated, or taken by another worker."""
    with people.lock_for_job(person_id) as subject:
        rows = list(due.only("id", "level", "categories")) if subject else []
        if subject and rows:
            changes = {"state": State.ARCHIVED, "version": F("version") + 1, "updated_at": timezone.now()}
            storing.touch(subject, [row.id for row in rows], **changes)
            audit.record(subject, "edit", rows, fields=["archived"], cause="faded")
        return len(rows)
