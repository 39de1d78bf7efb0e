"""Finds a person's session, and opens the names that callers gave to sessions and tasks."""

from uuid import UUID

from memoryhub.core.models import Session, Task
from memoryhub.core.people import Subject
from memoryhub.errors import NotFound

# A caller's `session_id`, or the internal id that pages use.
Which = str | UUID


def get(subject: Subject, which: Which | None) -> Session | None:
    if which is None:
        return None
    if isinstance(which, str):
        return Session.objects.by_digest(subject.id, subject.key.digest("session", which))
    return Session.objects.filter(person_id=subject.id, id=which).first()


def get_or_404(subject: Subject, which: Which) -> Session:
    session = get(subject, which)
    if session is None:
        raise NotFound("There is no such session.", field="session_id")
    return session


def name_of(subject: Subject, session: Session) -> str:
    return subject.key.unseal(session.sealed_id, "session.id", session.id).decode()


def title_of(subject: Subject, task: Task) -> str:
    """The title that the agent gave, until the episode takes it over. It was masked before storing."""
    return subject.key.unseal(task.sealed_title, "task.title", task.id).decode() if task.sealed_title else ""
