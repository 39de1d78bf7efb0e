"""Holds a session's working memory to its quota. Evicted turns stay stored and searchable."""

from collections.abc import Sequence
from uuid import UUID

from django.db.models import F
from django.db.models.functions import Coalesce
from django.utils import timezone
from pydantic import BaseModel, Field

from memoryhub.conversation.window import Resident, evictions
from memoryhub.core import audit, records
from memoryhub.core.models import Kind, Memory, Task, sql
from memoryhub.core.people import Subject
from memoryhub.episodes import episode_store
from memoryhub.episodes.summarising import revising

_SLACK = 0.02  # of the quota


class Evicted(BaseModel):
    """Turns that left the working window to keep it within its quota. They stay stored and searchable."""

    message_ids: list[UUID] = Field(description="In the order of eviction.")
    freed: int = Field(description="Bytes.")
    used: int = Field(description="Over `quota` only if turns that may not be evicted fill it.")
    quota: int
    episode_id: UUID | None = Field(description="Where they were summarised.")


def admit(subject: Subject, task: Task, added: Sequence[Memory]) -> Evicted | None:
    """Count new turns against the quota, inside `people.lock`, and make room for them."""
    task.size += sum(row.size for row in added)
    is_over = task.size > subject.policy.session_quota and not subject.is_space  # A space has no window.
    eviction = _make_room(subject, task) if is_over else None
    sql.update(Task, {"id": task.id}, size=task.size, active_at=timezone.now())
    return eviction


def _make_room(subject: Subject, task: Task) -> Evicted | None:
    quota = subject.policy.session_quota
    residents = _residents(subject, task)
    task.size = sum(each.size for each in residents)  # the running count misses deletions
    if task.size <= quota:
        return None
    leaving = evictions(residents, task.size - quota, slack=int(quota * _SLACK))
    places = [each.position for each in leaving]
    chosen = subject.memories.filter(session=task.session_id, kind=Kind.MESSAGE, position__in=places)
    by_place = {row.position: row for row in chosen}
    rows = [by_place[place] for place in places]
    _summarise(subject, task, [by_place[each.position] for each in leaving if not each.expired])
    chosen.update(evicted=True)
    freed = sum(each.size for each in leaving)
    task.size -= freed
    if rows:
        audit.record(subject, "evict", rows, session=str(task.session_id), bytes=freed)
    ids = [row.id for row in rows]
    return Evicted(message_ids=ids, freed=freed, used=task.size, quota=quota, episode_id=task.episode_id)


def _residents(subject: Subject, task: Task) -> list[Resident]:
    window = subject.memories.filter(task=task, kind=Kind.MESSAGE, evicted=False).order_by("position")
    group, last_used = Coalesce("exchange", "position"), Coalesce("used_at", F("created_at"))
    found = list(
        window.values_list("position", group, "size", "level", last_used, "expires_at", "pinned", "role")
    )
    latest_user = max((row[0] for row in found if row[-1] == "user"), default=None)
    now = timezone.now()
    return [
        Resident(
            position,
            group,
            size,
            level,
            used.timestamp(),
            expired=expires_at is not None and expires_at <= now,
            protected=pinned or role == "system" or position == latest_user,
        )
        for position, group, size, level, used, expires_at, pinned, role in found
    ]


def _summarise(subject: Subject, task: Task, leaving: Sequence[Memory]) -> None:
    """By rules, so that a write never waits for an LLM. The task's end rewrites it from every turn."""
    turns = [] if subject.person.paused else records.load(subject, episode_store.usable(leaving))
    if outline := episode_store.extract(turns):
        if earlier := episode_store.of_task(subject, task):
            outline = revising.extended(earlier.outline, outline)
        episode_store.write(subject, task, outline, turns)
