"""Turns the audit chain into deliveries, sends those that are due, and decides when to try again.

Every change leaves an audit event in its own transaction, and the chain orders those with no gaps. Following
it means that no caller can forget a webhook, none is sent for a write that rolled back, and a write costs
nothing extra.
"""

import json
import random
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta
from functools import partial
from itertools import islice
from typing import Any, NamedTuple
from uuid import UUID

from django.conf import settings
from django.db import transaction
from django.db.models import Exists, Max, OuterRef, Q, QuerySet
from django.utils import timezone

from memoryhub.core import actors, audit, jobs, live
from memoryhub.core.models import AuditEvent, Job, Memory, State
from memoryhub.core.models.audit import ALERT
from memoryhub.webhooks import sender, webhooks
from memoryhub.webhooks.models import Delivery, Webhook
from memoryhub.webhooks.sender import Attempt
from memoryhub.webhooks.webhooks import Target

# Seconds before each further try: about three days in all, as Standard Webhooks suggests.
BACKOFF = (5, 30, 300, 1_800, 7_200, 18_000, 36_000, 50_400, 72_000, 86_400)
LOG_KEPT = timedelta(days=30)
_PRIORITY = 5  # after what a caller may be waiting for, and before bulk work
_AT_ONCE = 8
_TURN_SECONDS = 2
_ATTEMPTS_LOGGED = 25
_GONE = 410

MAX_IDS = 500
_EVENTS_AT_ONCE = 1_000
_CHANGES = ("write", "rewrite", "edit", "confirm", "reclassify", "redact")
_DELETIONS = ("forget", "expire")
_REQUEST_STEPS = {
    "opened": ["request.opened"],
    "closed": ["request.closed"],
    "served": ["request.opened", "request.closed"],
    "overdue": ["request.overdue"],
}
_AWAITS_ANSWER = Q(state__in=[State.PENDING, State.HIDDEN]) | Q(held_until__isnull=False)

_Notice = tuple[str, dict[str, Any]]


class Logged(NamedTuple):
    at: datetime
    status: int | None
    error: str | None
    ms: int


def sweep() -> dict[str, int]:
    """Collect new events, and give each webhook that has something due a job."""
    if not Webhook.objects.exists():  # It runs every second, and most installations have none.
        return {"deliveries": 0}
    chained = AuditEvent.objects.filter(project_id=OuterRef("project_id"), sequence__isnull=False)
    head = chained.order_by("-sequence").values("sequence")[:1]  # With EXISTS, every event would be scanned.
    behind = Webhook.objects.filter(heard__lt=head, enabled=True).values_list("id", flat=True)
    queued = sum(map(_catch_up, list(behind)))
    due = Webhook.objects.filter(Exists(_due().filter(webhook=OuterRef("id"))))
    with transaction.atomic():
        hooks = list(due.select_related("project").select_for_update(of=["self"], skip_locked=True))
        open_jobs = Job.objects.filter(kind="deliver", priority=_PRIORITY, finished_at=None)
        busy = set(open_jobs.values_list("payload__webhook", flat=True)) if hooks else set()
        for hook in hooks:
            if str(hook.id) not in busy:
                jobs.enqueue(actors.system(hook.project), "deliver", priority=_PRIORITY, webhook=str(hook.id))
    return {"deliveries": queued}


def sweep_log() -> dict[str, int]:
    return {"deliveries": Delivery.objects.filter(occurred_at__lt=timezone.now() - LOG_KEPT).delete()[0]}


def deliver(job: Job) -> None:
    """The job of one webhook. It takes short turns, so that a slow receiver cannot hold a worker."""
    deadline = time.monotonic() + _TURN_SECONDS
    while batch := _next_batch(job.payload["webhook"]):
        hook = batch[0].webhook
        with ThreadPoolExecutor(len(batch)) as threads:
            attempts = list(threads.map(partial(_send, webhooks.target_of(hook)), batch))
        _record(hook, list(zip(batch, attempts, strict=True)))
        if time.monotonic() > deadline:
            raise jobs.Defer()


def body_of(delivery: Delivery, *, indent: int | None = None) -> str:
    event = {"type": delivery.event, "timestamp": delivery.occurred_at.isoformat(), "data": delivery.data}
    return json.dumps(event, indent=indent)


def attempts_of(delivery: Delivery) -> list[Logged]:
    return [Logged(**{**each, "at": datetime.fromisoformat(each["at"])}) for each in delivery.attempts]


def _due() -> QuerySet[Delivery]:
    now = timezone.now()
    waiting = Delivery.objects.filter(status=Delivery.Status.PENDING, next_attempt_at__lte=now)
    return waiting.filter(webhook__enabled=True, webhook__resting_until__lte=now)


def _next_batch(webhook_id: str) -> list[Delivery]:
    due = _due().filter(webhook_id=webhook_id).select_related("webhook__project")
    return list(due.order_by("next_attempt_at")[:_AT_ONCE])


def _send(target: Target, delivery: Delivery) -> Attempt:
    return sender.send(
        url=target.url,
        secrets=target.secrets,
        event_id=str(delivery.id),
        body=body_of(delivery),
        allowed=settings.WEBHOOK_ALLOWED_NETWORKS,
    )


@transaction.atomic
def _record(hook: Webhook, outcomes: list[tuple[Delivery, Attempt]]) -> None:
    stored = Webhook.objects.filter(id=hook.id)
    if not stored.select_for_update():
        return
    for delivery, attempt in outcomes:
        _note(delivery, attempt)
    attempts = [attempt for _, attempt in outcomes]
    if any(attempt.status == _GONE for attempt in attempts):
        stored.update(enabled=False)
        audit.record(actors.system(hook.project), "webhook_change", webhook=str(hook.id), enabled=False)
    elif all(attempt.error for attempt in attempts):
        # Resting four times as long as the try took limits the worker time that a hung receiver takes.
        rest = max(max(BACKOFF[0], 4 * attempt.seconds, attempt.retry_after or 0) for attempt in attempts)
        stored.update(resting_until=timezone.now() + timedelta(seconds=rest))
    live.changed(hook.project_id)


def _note(delivery: Delivery, attempt: Attempt) -> None:
    now = timezone.now()
    entry = {"at": now.isoformat(), "status": attempt.status, "error": attempt.error or None}
    entry["ms"] = round(attempt.seconds * 1000)
    delivery.attempts = [*delivery.attempts, entry][-_ATTEMPTS_LOGGED:]
    if not attempt.error:
        delivery.status, delivery.next_attempt_at = Delivery.Status.DELIVERED, None
    elif attempt.status == _GONE or delivery.failures >= len(BACKOFF):
        delivery.status, delivery.next_attempt_at = Delivery.Status.FAILED, None
    else:
        wait = max(BACKOFF[delivery.failures] * random.uniform(1, 1.1), attempt.retry_after or 0)
        delivery.next_attempt_at = now + timedelta(seconds=wait)
    if attempt.error:
        delivery.failures += 1
    delivery.save(update_fields=["attempts", "status", "failures", "next_attempt_at"])


@transaction.atomic
def _catch_up(webhook_id: UUID) -> int:
    """Queue a delivery of each new event that the webhook wants."""
    hook = Webhook.objects.select_for_update(skip_locked=True).filter(id=webhook_id, enabled=True).first()
    if hook is None:
        return 0
    chain = AuditEvent.objects.filter(project_id=hook.project_id, sequence__gt=hook.heard)
    head = chain.aggregate(head=Max("sequence"))["head"] or hook.heard
    told = chain.filter(
        action__in=[*_CHANGES, *_DELETIONS, "erase", "request", "job_failed"], at__gte=hook.since
    )
    events = list(told.filter(sequence__lte=head).order_by("sequence")[:_EVENTS_AT_ONCE])
    deliveries = [
        Delivery(webhook=hook, event=name, data=_origin(event) | data, occurred_at=event.at)
        for event in events
        for name, data in _notices(event, hook.events)
        if name in hook.events
    ]
    hook.heard = head
    if len(events) == _EVENTS_AT_ONCE:  # There may be more, for the next sweep.
        hook.heard = events[-1].sequence or head
    if "alert.raised" in hook.events:
        alerts = chain.filter(ALERT, sequence__lte=hook.heard, at__gte=hook.since)
        deliveries += [_alert(hook, event) for event in alerts.order_by("sequence")]
    Delivery.objects.bulk_create(deliveries, batch_size=500)
    hook.save(update_fields=["heard"])
    return len(deliveries)


def _alert(hook: Webhook, event: AuditEvent) -> Delivery:
    data = {"audit_event_id": event.id, "action": event.action, "actor_kind": event.actor_kind}
    return Delivery(webhook=hook, event="alert.raised", data=_origin(event) | data, occurred_at=event.at)


def _origin(event: AuditEvent) -> dict[str, Any]:
    return {"project_id": str(event.project_id), "person_id": event.person_id and str(event.person_id)}


def _notices(event: AuditEvent, wanted: Sequence[str]) -> Iterator[_Notice]:
    if event.action == "erase":
        yield "person.erased", {"receipt_id": event.detail["receipt"]}
    elif event.action == "request":
        told = {name: event.detail.get(name) for name in ("kind", "state", "outcome", "due_at")}
        for name in _REQUEST_STEPS.get(event.detail["step"], ()):
            yield name, {"request_id": event.detail["request"], **told}
    elif event.action == "job_failed":
        if event.detail["kind"] != "deliver":  # or each failed delivery would cause another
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
