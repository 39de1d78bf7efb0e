"""Leaves audit events, in the transaction that they describe. An event never holds memory text."""

from collections.abc import Iterable
from typing import Any
from uuid import UUID

from memoryhub.core.actors import Actor
from memoryhub.core.models import AuditEvent, Memory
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
    if len(events) == 1:  # `bulk_create` would open a transaction for it
        events[0].save(force_insert=True)
    else:
        AuditEvent.objects.bulk_create(events)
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
    **detail: Any,
) -> AuditEvent:
    """`detail` takes ids, counts and words of our own. `reason` is encrypted under the person's key."""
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
    if reason and isinstance(by, Subject):
        event.sealed_reason = by.key.seal(reason.encode(), "audit.reason", _moment(event))
    return event


def record_refusal(actor: Actor, error: HubError, operation: str) -> None:
    """Doors call this once the refused call has been rolled back."""
    if error.status in (403, 422) or error.code == "legal_hold":
        record(actor, "refusal", operation=operation, code=error.code)


def reason_of(subject: Subject, event: AuditEvent) -> str:
    if event.sealed_reason is None:
        return ""
    return subject.key.unseal(event.sealed_reason, "audit.reason", _moment(event)).decode()


def _moment(event: AuditEvent) -> str:
    """Ties a sealed reason to its event. The row's id cannot, as it is unknown before the insert."""
    return f"{event.actor_id}@{event.at.timestamp():.6f}"
