"""Leaves audit events, in the transaction that they describe. An event never holds memory text."""

from collections.abc import Iterable
from typing import Any
from uuid import UUID

from memoryhub.core import vault
from memoryhub.core.actors import Actor
from memoryhub.core.models import AuditEvent, Memory, sql
from memoryhub.core.people import Subject
from memoryhub.errors import HubError
from memoryhub.runtime import trace


def record(by: Actor | Subject, action: str, memories: Iterable[Memory] = (), **more: Any) -> AuditEvent:
    """Store one event. `more` is as for `draft`."""
    event = draft(by, action, memories, **more)
    record_all([event])
    return event


def record_all(events: list[AuditEvent]) -> None:
    """Store events made by `draft`, in one statement."""
    sql.insert(events)
    for event in events:
        if event.action == "write":
            trace.note_project(event.project_id, "write")
        elif event.detail.get("via") in ("recall", "context"):
            trace.note_project(event.project_id, "recall")
        else:
            trace.note_project(event.project_id, "other")


def draft(
    by: Actor | Subject,
    action: str,
    memories: Iterable[Memory] = (),
    *,
    person_id: UUID | None = None,
    reason: str = "",
    grounds: str = "",
    **detail: Any,
) -> AuditEvent:
    """`detail` takes ids, counts and words of our own.

    A `reason` is shown to the person, and is encrypted under their key. `grounds` take its place where only
    reviewers may know. They are encrypted under the project's key, so they outlive an erasure.
    """
    actor = by.actor if isinstance(by, Subject) else by
    memories = list(memories)
    event = AuditEvent(
        project_id=actor.project_id,
        actor_kind=actor.kind,
        actor_id=actor.id,
        actor_name=actor.name,
        action=action,
        person_id=by.id if isinstance(by, Subject) else person_id or actor.person_id,
        memory_ids=[memory.id for memory in memories],
        level=max((memory.level for memory in memories), default=0),
        categories=sorted({category for memory in memories for category in memory.categories}),
        detail={name: value for name, value in detail.items() if value is not None},
    )
    if isinstance(by, Subject) and by.member:
        event.detail["member"] = str(by.member.id)
    if grounds:
        key = vault.project_key(actor.project_id)
        event.sealed_reason = key.seal(grounds.encode(), "audit.grounds", _moment(event))
        event.detail["internal"] = True
    elif reason and isinstance(by, Subject):
        event.sealed_reason = by.key.seal(reason.encode(), "audit.reason", _moment(event))
    return event


def record_refusal(actor: Actor, error: HubError, operation: str) -> None:
    """Doors call this once the refused call has been rolled back."""
    if error.status in (403, 422) or error.code == "legal_hold":
        record(actor, "refusal", operation=operation, code=error.code)


def reason_of(subject: Subject, event: AuditEvent) -> str:
    """As the person may read it. Older holds have their grounds as a reason, and those are internal too."""
    if event.action == "legal_hold" or event.detail.get("internal"):
        return ""
    return reason_for_reviewers(subject, event)


def reason_for_reviewers(subject: Subject | None, event: AuditEvent) -> str:
    """The reason or the grounds. `subject` is None once the person is erased."""
    if event.sealed_reason is None:
        return ""
    if event.detail.get("internal"):
        key = vault.project_key(event.project_id)
        return key.unseal(event.sealed_reason, "audit.grounds", _moment(event)).decode()
    if subject is None or not subject.has_key:
        return ""
    return subject.key.unseal(event.sealed_reason, "audit.reason", _moment(event)).decode()


def _moment(event: AuditEvent) -> str:
    """Ties a sealed reason to its event. The row's id cannot, as it is unknown before the insert."""
    return f"{event.actor_id}@{event.at.timestamp():.6f}"
