"""Conversations, and the tasks that they are cut into."""

from dataclasses import dataclass
from datetime import timedelta
from uuid import UUID

from django.db.models import Count, Q
from django.utils import timezone

from memoryhub.errors import NotFound
from memoryhub.models import Kind, Project, Session, Task
from memoryhub.rules import policy
from memoryhub.services import audit, paging, people, storing
from memoryhub.services.actors import Actor
from memoryhub.services.paging import Page, Paging
from memoryhub.services.people import Subject, Who

# A caller's `session_id`, or the internal id that pages use.
Which = str | UUID


@dataclass(frozen=True)
class SessionView:
    row: Session
    session_id: str
    messages: int


def find(subject: Subject, which: Which | None) -> Session | None:
    if which is None:
        return None
    named = {"digest": subject.key.digest("session", which)} if isinstance(which, str) else {"id": which}
    return next(iter(Session.objects.filter(person_id=subject.id, **named)), None)


def access(subject: Subject, which: Which) -> Session:
    session = find(subject, which)
    if session is None:
        raise NotFound("There is no such session.", field="session_id")
    return session


def name_of(subject: Subject, session: Session) -> str:
    return subject.key.unseal(session.sealed_id, "session.id", session.id).decode()


def find_or_create(subject: Subject, session_id: str) -> Session:
    if session := find(subject, session_id):
        return session
    session = Session(person_id=subject.id, digest=subject.key.digest("session", session_id))
    session.sealed_id = subject.key.seal(session_id.encode(), "session.id", session.id)
    session.save(force_insert=True)
    return session


def open_task(subject: Subject, session: Session) -> Task:
    """The task that a new message joins. One that has been idle too long ends first."""
    now = timezone.now()
    task = Task.objects.filter(session=session, ended_at=None).first()
    if task and now - task.active_at < timedelta(seconds=subject.policy.task_idle):
        Task.objects.filter(id=task.id).update(active_at=now)
        return task
    if task:
        end_task(subject, task)
    return Task.objects.create(person_id=subject.id, session=session)


def end_task(subject: Subject, task: Task) -> None:
    task.ended_at = timezone.now()
    task.save(update_fields=["ended_at"])
    turns = subject.memories.filter(task=task, kind=Kind.MESSAGE)
    results = turns.filter(role="tool", ttl=None, pinned=False).values_list("id", flat=True)
    storing.touch(subject, results, expires_at=task.ended_at + timedelta(seconds=subject.policy.tool_ttl))
    storing.touch(
        subject, turns.filter(transient=True).values_list("id", flat=True), expires_at=task.ended_at
    )


def close(actor: Actor, who: Who, which: Which) -> None:
    """End the open task and the session. A later message opens it again."""
    actor.require("write")
    with people.writing(actor, who) as subject:
        session = access(subject, which)
        for task in Task.objects.filter(session=session, ended_at=None):
            end_task(subject, task)
        Session.objects.filter(id=session.id).update(closed_at=timezone.now(), attested_until=None)
        audit.record(subject, "session_close", session=str(session.id))


def listing(actor: Actor, who: Who, page: Paging) -> Page[SessionView]:
    """Newest first."""
    actor.require("read")
    subject = people.find(actor, who)
    if subject is None or (subject.person.restricted and actor.kind == "key"):
        return Page()
    found = paging.rows(Session.objects.filter(person_id=subject.id), ["-created_at", "-id"], page)
    messages = subject.memories.unexpired().filter(session__in=found.items, kind=Kind.MESSAGE)
    counts = dict(messages.values_list("session").annotate(Count("id")))
    audit.record(subject, "read", via="sessions")
    views = [SessionView(row, name_of(subject, row), counts.get(row.id, 0)) for row in found.items]
    return Page(views, found.cursor)


def end_idle_tasks() -> dict[str, int]:
    ended = 0
    for project in Project.objects.iterator():
        cutoff = timezone.now() - timedelta(seconds=policy.resolve(project.policy).task_idle)
        idle = Task.objects.filter(Q(ended_at=None, active_at__lte=cutoff), person__project=project)
        for person_id in list(idle.values_list("person_id", flat=True).distinct()):
            with people.working_on(person_id) as subject:
                for task in idle.filter(person_id=person_id) if subject else ():
                    end_task(subject, task)  # type: ignore[arg-type]
                    ended += 1
    return {"tasks": ended}
