"""Conversations, and the tasks that they are cut into."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from uuid import UUID

from django.db.models import Count, Q, QuerySet
from django.utils import timezone

from memoryhub import shapes
from memoryhub.core import audit, disclosure, jobs, paging, people, policy, records, session_rows, storing
from memoryhub.core.actors import Actor
from memoryhub.core.disclosure import View
from memoryhub.core.models import Job, Kind, Memory, Project, Session, Task, sql
from memoryhub.core.paging import Page, Paging
from memoryhub.core.people import Subject, Who
from memoryhub.core.records import Record
from memoryhub.core.session_rows import Which, get, get_or_404, name_of, title_of
from memoryhub.language import HAN
from memoryhub.language.terms import terms
from memoryhub.shapes import tools

_A_DAY = 86_400
_SWEPT_AT_ONCE = 500
_TURNS_CARRIED = 200  # An agent may use one session for months, and its talk must not stay live for ever.


@dataclass(frozen=True)
class SessionView:
    row: Session
    session_id: str
    messages: int


@dataclass(frozen=True)
class Ended:
    """The session's last task, and the job that writes its episode."""

    task_id: UUID | None = None
    job_id: UUID | None = None
    paused: bool = False


def find_or_create(subject: Subject, session_id: str) -> Session:
    if session := get(subject, session_id):
        return session
    session = Session(person_id=subject.id, digest=subject.key.digest("session", session_id))
    session.sealed_id = subject.key.seal(session_id.encode(), "session.id", session.id)
    sql.insert([session])
    return session


def current_task(session: Session | None) -> Task | None:
    return Task.objects.open_in(session) if session else None


def open_task(subject: Subject, session: Session) -> Task:
    """The task that a new message joins. One that has been idle too long ends first."""
    task = current_task(session)
    if task and timezone.now() - task.active_at < timedelta(seconds=subject.policy.task_idle):
        return task
    if task:
        _end_idle_task(subject, task)
    task = Task(person_id=subject.id, session=session, start=session.length)
    sql.insert([task])
    return task


def end_task(subject: Subject, task: Task, *, priority: int = 0) -> None:
    task.ended_at, task.credential_hints = timezone.now(), []
    turns = subject.all_memories.filter(task=task, kind=Kind.MESSAGE)
    lifespan = timedelta(seconds=subject.policy.tool_ttl)
    if not task.keeps_tool_results:
        storing.touch(subject, tool_traffic(subject, turns), expires_at=task.ended_at + lifespan)
        _expire_inner_results_later(subject, turns)
    unremembered = turns.filter(transient=True).values_list("id", flat=True)
    storing.touch(subject, unremembered, expires_at=task.ended_at)
    _queue_summary(subject, task, priority)


def start(actor: Actor, who: Who, session_id: str, title: str | None = None) -> tuple[Task, Ended]:
    """Begin a task. The one that was open ends."""
    actor.require("write")
    with people.lock(actor, who, create=True) as subject:
        session = find_or_create(subject, session_id)
        ended = Ended(paused=subject.person.paused)
        if current_task(session):
            ended = _end_open_task(subject, session)
        task = Task(person_id=subject.id, session=session, start=session.length)
        task.sealed_title = sealed_title(subject, task, title) if title else None
        task.save(force_insert=True)
        Session.objects.filter(id=session.id).update(closed_at=None, active_at=timezone.now(), idle_tasks=[])
        audit.record(subject, "task_start", session=str(session.id), task=str(task.id))
        return task, ended


def end(actor: Actor, who: Who, which: Which) -> Ended:
    """End the open task, if there is one. The next message begins another."""
    actor.require("write")
    with people.lock(actor, who) as subject:
        session = get_or_404(subject, which)
        audit.record(subject, "task_end", session=str(session.id))
        return _end_open_task(subject, session)


def close(actor: Actor, who: Who, which: Which) -> Ended:
    """End the open task and the session. A later message opens it again."""
    actor.require("write")
    with people.lock(actor, who) as subject:
        session = get_or_404(subject, which)
        Session.objects.filter(id=session.id).update(closed_at=timezone.now(), attested_until=None)
        audit.record(subject, "session_close", session=str(session.id))
        return _end_open_task(subject, session)


def listing(
    actor: Actor, who: Who, page: Paging, *, since: datetime | None = None, until: datetime | None = None
) -> Page[SessionView]:
    """Newest first. With `since` or `until`, those that had begun and were not yet over in that time."""
    actor.require("read")
    subject = people.get(actor, who)
    if subject is None or (subject.person.restricted and actor.kind == "key"):
        return Page()
    within = (Q(active_at__gte=since) if since else Q()) & (Q(created_at__lt=until) if until else Q())
    found = paging.rows(Session.objects.filter(within, person_id=subject.id), ["-created_at", "-id"], page)
    messages = subject.memories.unexpired().filter(session__in=found.items, kind=Kind.MESSAGE)
    counts = dict(messages.values_list("session").annotate(Count("id")))
    audit.record(subject, "read", via="sessions")
    views = [SessionView(row, name_of(subject, row), counts.get(row.id, 0)) for row in found.items]
    return Page(views, found.cursor)


def drop_titles(subject: Subject, values: Iterable[str]) -> None:
    """Remove the task titles that contain a word of a forgotten value."""
    words = {term for value in values for term in terms(value) if not HAN.fullmatch(term) or len(value) == 1}
    titled = Task.objects.filter(person_id=subject.id, sealed_title__isnull=False) if words else ()
    naming = [task.id for task in titled if not words.isdisjoint(terms(title_of(subject, task)))]
    if naming:
        Task.objects.filter(id__in=naming).update(sealed_title=None)


def end_idle_tasks() -> dict[str, int]:
    by_patience = defaultdict(list)
    for project in Project.objects.iterator():
        by_patience[policy.resolve(project.policy).task_idle].append(project.id)
    idle = Q(pk__in=[])
    for seconds, project_ids in by_patience.items():
        idle |= Q(person__project__in=project_ids, active_at__lte=timezone.now() - timedelta(seconds=seconds))

    def end_all(subject: Subject, tasks: list[Task]) -> None:
        for task in tasks:
            _end_idle_task(subject, task)

    due = Task.objects.filter(idle, ended_at=None)
    return people.for_each(due, end_all, counted_as="tasks", limit=10 * _SWEPT_AT_ONCE)


def queue_summaries() -> dict[str, int]:
    """For tasks that were stored already ended, as imported ones are."""
    queued = 0
    due = Task.objects.filter(ended_at__isnull=False, summary_job=None)
    for person_id in set(due.values_list("person_id", flat=True)[: 10 * _SWEPT_AT_ONCE]):
        with people.lock_for_job(person_id) as subject:
            if subject is None:
                continue
            for task in due.filter(person_id=person_id).order_by("ended_at")[:_SWEPT_AT_ONCE]:
                _queue_summary(subject, task, jobs.BULK)
                queued += 1
    return {"tasks": queued}


def _end_idle_task(subject: Subject, task: Task) -> None:
    """Nobody said that the talk is over, so the tasks that hold its latest turns stay in the window."""
    end_task(subject, task)
    session = Session.objects.get(id=task.session_id)
    carried, start = [task.id], task.start
    for earlier in Task.objects.filter(id__in=session.idle_tasks).order_by("-start"):
        if session.length - start >= _TURNS_CARRIED:
            break
        carried.append(earlier.id)
        start = earlier.start
    Session.objects.filter(id=session.id).update(idle_tasks=carried, talk_start=start)


def _end_open_task(subject: Subject, session: Session) -> Ended:
    Session.objects.filter(id=session.id).update(idle_tasks=[])
    task = Task.objects.filter(session=session).order_by("-ended_at").first()  # an open one sorts first
    if task is None:
        return Ended(paused=subject.person.paused)
    if task.ended_at is None:
        end_task(subject, task)
    elif task.summary_job is None:
        _queue_summary(subject, task, 0)
    return Ended(task.id, jobs.unfinished(task.summary_job), subject.person.paused)


def _queue_summary(subject: Subject, task: Task, priority: int) -> None:
    task.summary_job = jobs.enqueue(subject, "summarise", priority=priority, task=str(task.id)).id
    task.save(update_fields=["ended_at", "credential_hints", "summary_job"])


def tool_traffic(subject: Subject, turns: QuerySet[Memory]) -> list[UUID]:
    """Results with no lifespan of their own, and the bare calls that would be left without any."""
    rows = list(turns.filter(exchange__isnull=False) | turns.filter(role="tool"))
    pinned = {row.exchange for row in rows if row.pinned}
    loose = [row for row in rows if row.ttl is None and not row.pinned and (row.exchange or 0) not in pinned]
    kept = {row.exchange for row in rows if row.role == "tool" and row.ttl}
    made = records.load(
        subject, [row for row in rows if row.role == "assistant" and row.exchange not in kept]
    )
    spoken = {each.row.id for each in made if shapes.words(each.fields["content"]).strip()}
    spoken_in = {each.row.exchange for each in made if each.row.id in spoken}
    # The reasoning before a reply's words stays with them, since the provider asks for it.
    bare = {
        each.row.id
        for each in made
        if each.row.id not in spoken and (shapes.calls(each.fields) or each.row.exchange not in spoken_in)
    }
    return [row.id for row in loose if row.role == "tool" or row.id in bare]


def sealed_title(subject: Subject, task: Task, title: str) -> bytes | None:
    """A title has no level of its own, so only what any key may read is kept."""
    record = records.draft(subject, Kind.EPISODE, {"title": title})
    if subject.person.paused or record.row.floor > 1 or record.row.held_until:
        return None
    return subject.key.seal(record.body.masked(lambda mark: True)["title"].encode(), "task.title", task.id)


@dataclass
class Branch:
    task: Task
    title: str = ""
    episode: View | None = None
    turns: list[View] = field(default_factory=list)


def tree(
    actor: Actor, who: Who, which: session_rows.Which, page: Paging, *, tag: str | None = None
) -> Page[Branch]:
    """Paged by turns, so a long task goes on over several pages. `tag` also matches those below it: "a/b"."""
    actor.require("read")
    subject = people.get_or_404(actor, who)
    session = session_rows.get_or_404(subject, which)
    reader = disclosure.reader_for(subject, session)
    stored = subject.memories.unexpired().filter(session=session, kind=Kind.MESSAGE)
    keep = (lambda fields: _branch_has(fields.get("tags", ()), tag)) if tag else None
    turns = paging.memories(subject, stored, ["position"], page, "tree", reader=reader, keep=keep)
    ids = {view.row.task_id for view in turns.items}
    if not (turns.cursor or tag or subject.person.restricted):
        ids.add(reader.live_task)  # It may have no turn yet.
    branches = {
        task.id: Branch(task)
        for task in Task.objects.filter(id__in=list(filter(None, ids))).order_by("started_at")
    }
    for view in turns.items:
        if view.row.task_id in branches:
            branches[view.row.task_id].turns.append(view)
    _name_branches(subject, list(branches.values()))
    return Page(list(branches.values()), turns.cursor, turns.withheld)


def _branch_has(tags: list[str], wanted: str) -> bool:
    return any(tag == wanted or tag.startswith(f"{wanted}/") for tag in tags)


def _name_branches(subject: Subject, branches: list[Branch]) -> None:
    rows = list(subject.memories.unexpired().filter(id__in=[each.task.episode_id for each in branches]))
    episodes = {view.id: view for view in disclosure.show(subject, rows, "tree").views} if rows else {}
    for branch in branches:
        branch.episode = episodes.get(branch.task.episode_id)  # type: ignore[arg-type]
        given = session_rows.title_of(subject, branch.task) if subject.actor.clearance >= 1 else ""
        branch.title = given or (branch.episode.as_episode.title if branch.episode else "")


def _expire_inner_results_later(subject: Subject, turns: QuerySet[Memory]) -> None:
    """Call as the task of `turns` ends."""
    if ids := [str(record.row.id) for record in _holding_results(subject, turns)]:
        jobs.enqueue(subject, "expire_results", delay=subject.policy.tool_ttl, ids=ids)


def expire_inner_results(job: Job) -> None:
    """Remove tool results from messages that also hold words, as Anthropic, Gemini and the AI SDK allow."""
    with people.lock_for_job(job.person_id) as subject:
        if subject is None:
            return
        if subject.is_held:
            raise jobs.Defer(_A_DAY)
        turns = subject.memories.unexpired().filter(id__in=job.payload["ids"], kind=Kind.MESSAGE)
        found = list(_holding_results(subject, turns))
        for record in found:
            record.fields["content"] = tools.without_inner_results(record.fields["content"])
            record.body.drop_unused()
            records.grade(subject, record, refuse=False)
        if found:
            storing.save(subject, found)
            storing.drop_stored_replies(subject, [record.row.id for record in found])
            rows = [record.row for record in found]
            audit.record(subject, "edit", rows, fields=["content"], cause="lifespan")


def _holding_results(subject: Subject, turns: QuerySet[Memory]) -> Iterable[Record]:
    """Messages with both words and results. One with a pin or a `ttl` is kept whole, as the caller chose."""
    rows = turns.filter(exchange__isnull=False, role__in=("user", "assistant"), pinned=False, ttl=None)
    for record in records.load(subject, rows):
        content = record.fields["content"]
        if shapes.words(content).strip() and tools.without_inner_results(content) != content:
            yield record
