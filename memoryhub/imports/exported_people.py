"""Restores the parts of an export that are not memories: the person's choices, and their sessions."""

from uuid import UUID

from memoryhub.conversation import sessions
from memoryhub.core import audit, session_rows
from memoryhub.core.models import Person, Session, Task
from memoryhub.core.people import Subject
from memoryhub.imports import exported_shapes
from memoryhub.imports.batches import Batch
from memoryhub.imports.exported_ids import Ids
from memoryhub.rights import controls

_CHOICES = ("consents", "restricted", "guesses", "keep_days", "keep_count")
_SUMMARISED_ELSEWHERE = UUID(int=0)  # in place of a job: the export has the episode, unless it was forgotten


def speaks_for_the_person(subject: Subject) -> bool:
    """An agent's key must not gain, through a file, what only the person may decide."""
    return subject.actor.can("portal") and subject.actor.kind != "staff"


def restore_standing(batch: Batch, given: exported_shapes.Standing) -> None:
    """Only into an empty person: an old export must not undo a withdrawal, nor its limits delete anything."""
    subject, person = batch.subject, batch.subject.person
    differing = {
        name: getattr(given, name) for name in _CHOICES if getattr(given, name) != getattr(person, name)
    }
    is_empty = person.standing_at is None and not subject.memories.exists()
    if (differing or given.paused) and not (is_empty and speaks_for_the_person(subject)):
        batch.remark(
            "The person's consents and controls were left as they are. They are restored only for someone "
            "with no memory yet, and not by a key that lacks the scope 'portal'."
        )
    elif is_empty and not batch.options.dry_run:
        Person.objects.filter(id=person.id).update(created_at=min(person.created_at, given.created_at))
        batch.notes.pause = given.paused
        if differing:
            controls.set_standing(subject, **differing)
            audit.record(subject, "controls", cause="import", **differing)


def restore_session(batch: Batch, ids: Ids, given: exported_shapes.Session) -> None:
    if batch.options.dry_run:
        return
    subject = batch.subject
    if not (session := session_rows.get(subject, given.session_id)):
        session = sessions.find_or_create(subject, given.session_id)
        Session.objects.filter(id=session.id).update(
            **given.model_dump(include={"created_at", "active_at", "closed_at"})
        )
    for task in given.tasks:
        if not Task.objects.filter(id=ids.task(task.id)).exists():
            _restore_task(subject, session, ids.task(task.id), task, given)


def _restore_task(
    subject: Subject,
    session: Session,
    task_id: UUID,
    given: exported_shapes.Task,
    of: exported_shapes.Session,
) -> None:
    task = Task(
        id=task_id,
        person_id=subject.id,
        session_id=session.id,
        start=session.length,
        started_at=given.started_at,
    )
    task.active_at, task.ended_at = given.ended_at or of.active_at, given.ended_at
    if given.ended_at or sessions.current_task(session):
        task.ended_at, task.summary_job = task.active_at, _SUMMARISED_ELSEWHERE
    task.sealed_title = sessions.sealed_title(subject, task, given.title) if given.title else None
    task.save(force_insert=True)
