"""Keeps the expiry of stored memories in step with their pins and with the periods of the project's policy.

A memory with a `ttl` of its own follows that alone, and so does one said while its person was paused.
"""

from collections import defaultdict
from collections.abc import Collection, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple
from uuid import UUID

from django.db.models import Case, CharField, F, Min, Q, QuerySet, Value, When
from django.db.models.functions import Concat
from django.utils import timezone

from memoryhub.conversation import sessions
from memoryhub.core import jobs, people, records, storing
from memoryhub.core.models import Job, Kind, Link, Memory, Person, State, Task
from memoryhub.core.models.memories import MemoryQuerySet
from memoryhub.core.people import Subject
from memoryhub.core.policy import Policy
from memoryhub.language.gate import SHORT_LIFE

JOB = "apply_periods"
_BATCH = 1_000
_PEOPLE_A_TURN = 50
_TIME_TO_UNDO = timedelta(days=1)

# The period of the policy that a row follows, or "", for counting. A tool call with no text counts as a
# message here, since only its sealed body tells it from one.
PERIOD = Case(
    When(Q(ttl__isnull=False) | Q(pinned=True) | Q(transient=True), then=Value("")),
    When(
        role="tool",
        task__keeps_tool_results=False,
        created_at__lte=F("task__ended_at"),
        then=Value("tool_ttl"),
    ),
    default=Concat("kind", Value("_ttl")),
    output_field=CharField(),
)


class _End(NamedTuple):
    period: str  # the setting that decides it
    at: datetime | None


def overdue(project_id: UUID, policy: Policy, periods: Collection[str], moment: datetime) -> dict[str, int]:
    """How many memories of each kind are, at `moment`, older than these periods of `policy` allow."""
    too_old = Q(pk__in=[])
    for period in periods:
        if seconds := getattr(policy, period):
            start = "task__ended_at" if period == "tool_ttl" else "created_at"
            too_old |= Q(period=period, **{f"{start}__lte": moment - timedelta(seconds=seconds)})
    everyone = Person.objects.filter(project_id=project_id)  # memories are indexed by person
    stored = Memory.objects.unexpired().filter(person__in=everyone)
    return stored.alias(period=PERIOD).filter(too_old).counts()


def changing_projects() -> QuerySet[Job, UUID]:
    """The projects whose stored memories are still being given a new period."""
    return Job.objects.filter(kind=JOB, finished_at=None).values_list("project_id", flat=True)


def apply_periods(job: Job) -> None:
    """A job step, for the `periods` in its payload. With `only_longer`, nothing expires any sooner."""
    remaining = Person.objects.filter(project_id=job.project_id).order_by("id")
    if last := job.payload.get("person"):
        remaining = remaining.filter(id__gte=last)
        if not job.payload["after"]:  # That person is done.
            remaining = remaining.exclude(id=last)
    person_ids = list(remaining.values_list("id", flat=True)[:_PEOPLE_A_TURN])
    for person_id in person_ids:
        after = _apply_to_batch(job, person_id)
        job.payload |= {"person": str(person_id), "after": after}
        if after:
            raise jobs.Defer
    if len(person_ids) == _PEOPLE_A_TURN:
        raise jobs.Defer


def follow_edit(subject: Subject, row: Memory) -> None:
    """Call once a change to the row's pin or `ttl` has been saved.

    What is overdue as a result gets one more day, so that taking a pin off by mistake can be undone.
    """
    rows = [row] if row.ttl is None and not row.transient else []
    others = _following_policy(subject).unexpired().exclude(id=row.id)
    if row.exchange is not None:  # a tool call and its results stay or go together
        rows += others.filter(session=row.session_id, exchange=row.exchange)
    if row.kind == Kind.MESSAGE:
        rows += others.filter(kind=Kind.EPISODE, source_links__source=row)
    ends, now = _ends(subject, rows), timezone.now()
    moved: dict[Memory, datetime | None] = {}
    for each in rows:
        end = ends[each.id].at
        if end and end <= now:
            end = each.expires_at or now + _TIME_TO_UNDO
        if end != each.expires_at:
            moved[each] = end
    _move(subject, moved)


def on_import(policy: Policy, row: Memory) -> datetime | None:
    """The expiry of a memory out of an export. This project's period replaces the exporting project's."""
    given = row.expires_at
    if row.ttl or row.transient:
        return given
    by_policy = records.end_of_period(policy, row)
    # A period ends a whole number of seconds after receipt. Any other end is a task's or a source's.
    was_a_period = given is not None and (given - row.created_at).microseconds == 0
    if was_a_period or (row.pinned and row.kind == Kind.MESSAGE):
        return by_policy
    return _earliest(given, by_policy)


def _apply_to_batch(job: Job, person_id: UUID) -> str | None:
    """The id to go on from, if the person has more memories."""
    with people.lock_for_job(person_id) as subject:
        if subject is None:
            return None
        # What has run out only while this job waited is still in time for a longer period.
        in_time = Q(expires_at__gt=job.created_at) & ~Q(state=State.PENDING)
        following = _following_policy(subject)
        batch = following.unexpired() | following.filter(in_time)
        if not subject.has_key:  # Only its sealed body tells whether a call is tool traffic.
            batch = batch.filter(exchange=None).exclude(role="tool")
        if job.payload.get("person") == str(person_id):
            batch = batch.filter(id__gt=job.payload["after"])
        rows = list(batch.order_by("id").defer("sealed", "events", "stamps")[:_BATCH])
        ends = _ends(subject, rows)
        moved = {row: ends[row.id].at for row in rows if _is_to_move(job, row, ends[row.id])}
        _move(subject, moved)
    return str(rows[-1].id) if len(rows) == _BATCH else None


def _is_to_move(job: Job, row: Memory, end: _End) -> bool:
    if end.period not in job.payload["periods"]:
        return False
    if not job.payload.get("only_longer"):
        return end.at != row.expires_at
    if row.pinned:
        return True  # A migration may have taken its expiry away, and devices have yet to hear of that.
    return row.expires_at is not None and (end.at is None or end.at > row.expires_at)


def _following_policy(subject: Subject) -> MemoryQuerySet:
    return subject.memories.filter(ttl=None, transient=False).exclude(state__in=(State.MARKER, State.EXPIRED))


def _ends(subject: Subject, rows: Sequence[Memory]) -> dict[UUID, _End]:
    tool_ends = _tool_ends(subject, rows)
    source_ends = _source_ends([row.id for row in rows if row.kind == Kind.EPISODE])
    ends = {}
    for row in rows:
        if row.id in tool_ends:
            ends[row.id] = _End("tool_ttl", tool_ends[row.id])
        else:
            by_policy = records.end_of_period(subject.policy, row)
            ends[row.id] = _End(f"{row.kind}_ttl", _earliest(by_policy, source_ends.get(row.id)))
    return ends


def _tool_ends(subject: Subject, rows: Sequence[Memory]) -> dict[UUID, datetime]:
    """Of the tool traffic whose task has ended. An imported task had ended before its turns were stored."""
    with_tools = {row.task_id for row in rows if row.role == "tool" or row.exchange is not None}
    lifespan = timedelta(seconds=subject.policy.tool_ttl)
    ends: dict[UUID, datetime] = {}
    tasks = Task.objects.filter(id__in=list(filter(None, with_tools)), keeps_tool_results=False)
    for task_id, ended_at in tasks.values_list("id", "ended_at"):
        if ended_at:
            turns = subject.memories.filter(task=task_id, kind=Kind.MESSAGE, created_at__lte=ended_at)
            ends |= dict.fromkeys(sessions.tool_traffic(subject, turns), ended_at + lifespan)
    return ends


def _source_ends(episode_ids: list[UUID]) -> dict[UUID, datetime]:
    """An episode outlives no `ttl` of a turn that it quotes."""
    links = Link.objects.filter(derived__in=episode_ids, source__ttl__isnull=False)
    links = links.exclude(source__role="tool")
    return dict(links.values_list("derived").annotate(end=Min("source__expires_at")))


def _move(subject: Subject, ends: dict[Memory, datetime | None]) -> None:
    """What was short-lived has no vector, so it is indexed again."""
    short = timedelta(seconds=SHORT_LIFE)
    short_lived = [row.id for row in ends if row.expires_at and row.expires_at - row.created_at <= short]
    by_lifespan = defaultdict(list)  # Most rows share one, and so one statement.
    for row, end in ends.items():
        row.expires_at = end
        by_lifespan[end - row.created_at if end else None].append(row.id)
    for lifespan, ids in by_lifespan.items():
        expires_at = None if lifespan is None else F("created_at") + lifespan
        Memory.objects.filter(id__in=ids).update(expires_at=expires_at)
    storing.touch(subject, [row.id for row in ends])
    if short_lived and subject.has_key:
        alive = subject.memories.unexpired().filter(id__in=short_lived)
        storing.save(subject, records.load(subject, alive), edited=False)


def _earliest(*ends: datetime | None) -> datetime | None:
    return min(filter(None, ends), default=None)
