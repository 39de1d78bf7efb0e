"""Turns the audit chain into deliveries.

Every change leaves an audit event in its own transaction, and the chain gives those an order with no gaps.
Following it means that no door can forget a webhook, none is sent for a write that rolled back, and a write
costs nothing extra.
"""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import Exists, Max, OuterRef, Q

from memoryhub.core.models import AuditEvent, Memory, State
from memoryhub.webhooks.models import Delivery, Webhook

MAX_IDS = 500
_EVENTS_AT_ONCE = 1_000
_CHANGES = ("write", "rewrite", "edit", "confirm", "reclassify", "redact")
_DELETIONS = ("forget", "expire")
_AWAITS_ANSWER = Q(state__in=[State.PENDING, State.HIDDEN]) | Q(held_until__isnull=False)

_Notice = tuple[str, dict[str, Any]]


def collect() -> int:
    """Queue a delivery of each new event for each webhook that wants it."""
    news = AuditEvent.objects.filter(project_id=OuterRef("project_id"), sequence__gt=OuterRef("heard"))
    behind = Webhook.objects.filter(Exists(news), enabled=True).values_list("id", flat=True)
    return sum(map(_catch_up, list(behind)))


@transaction.atomic
def _catch_up(webhook_id: UUID) -> int:
    hook = Webhook.objects.select_for_update(skip_locked=True).filter(id=webhook_id, enabled=True).first()
    if hook is None:
        return 0
    chain = AuditEvent.objects.filter(project_id=hook.project_id, sequence__gt=hook.heard)
    head = chain.aggregate(head=Max("sequence"))["head"] or hook.heard
    told = chain.filter(action__in=[*_CHANGES, *_DELETIONS, "erase", "job_failed"], at__gte=hook.since)
    events = list(told.filter(sequence__lte=head).order_by("sequence")[:_EVENTS_AT_ONCE])
    deliveries = [
        Delivery(webhook=hook, event=name, data=_origin(event) | data, occurred_at=event.at)
        for event in events
        for name, data in _notices(event, hook.events)
        if name in hook.events
    ]
    Delivery.objects.bulk_create(deliveries, batch_size=500)
    hook.heard = (events[-1].sequence or head) if len(events) == _EVENTS_AT_ONCE else head
    hook.save(update_fields=["heard"])
    return len(deliveries)


def _origin(event: AuditEvent) -> dict[str, Any]:
    return {"project_id": str(event.project_id), "person_id": event.person_id and str(event.person_id)}


def _notices(event: AuditEvent, wanted: Sequence[str]) -> Iterator[_Notice]:
    if event.action == "erase":
        yield "person.erased", {"receipt_id": event.detail["receipt"]}
    elif event.action == "job_failed":
        if event.detail["kind"] != "deliver":  # or a fault in sending would feed itself
            yield "job.failed", {"job_id": event.detail["job"]}
    elif event.action in _CHANGES:
        yield from _changes(event, wanted)
    elif event.detail.get("scope") == "everything":
        yield "memory.deleted", {"memory_ids": [], "everything": True}
    else:
        yield from _about("memory.deleted", event.memory_ids)


def _changes(event: AuditEvent, wanted: Sequence[str]) -> Iterator[_Notice]:
    yield from _about("memory.changed", event.memory_ids)
    memories = Memory.objects.filter(id__in=event.memory_ids).values_list("id", flat=True)
    if "confirmation.pending" in wanted:
        yield from _about("confirmation.pending", list(memories.filter(_AWAITS_ANSWER)))
    if "sensitive.stored" in wanted and event.level >= 2:
        yield from _about("sensitive.stored", list(memories.filter(level__gte=2, reviewed_at=None)))


def _about(name: str, memory_ids: Sequence[UUID]) -> Iterator[_Notice]:
    ids = map(str, memory_ids)
    while some := list(islice(ids, MAX_IDS)):
        yield name, {"memory_ids": some}
