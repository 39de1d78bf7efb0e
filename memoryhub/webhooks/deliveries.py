"""Sends the deliveries that are due, and decides when one that failed is tried again."""

import json
import random
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta
from functools import partial
from typing import NamedTuple

from django.conf import settings
from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet
from django.utils import timezone

from memoryhub.core import actors, audit, jobs, live
from memoryhub.core.models import Job
from memoryhub.webhooks import events, sender, webhooks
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


class Logged(NamedTuple):
    at: datetime
    status: int | None
    error: str | None
    ms: int


def sweep() -> dict[str, int]:
    """Collect new events, and give each webhook that has something due a job."""
    queued = events.collect()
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
        # A receiver that hangs gets a small share of a worker, however much is waiting for it.
        rest = max(max(BACKOFF[0], 4 * attempt.seconds, attempt.retry_after or 0) for attempt in attempts)
        stored.update(resting_until=timezone.now() + timedelta(seconds=rest))
    live.changed(hook.project_id)


def _note(delivery: Delivery, attempt: Attempt) -> None:
    now = timezone.now()
    entry = {"at": now.isoformat(), "status": attempt.status, "error": attempt.error or None}
    delivery.attempts = [
        *delivery.attempts[1 - _ATTEMPTS_LOGGED :],
        entry | {"ms": round(attempt.seconds * 1000)},
    ]
    if not attempt.error:
        delivery.status, delivery.next_attempt_at = Delivery.Status.DELIVERED, None
    elif attempt.status == _GONE or delivery.failures >= len(BACKOFF):
        delivery.status, delivery.next_attempt_at = Delivery.Status.FAILED, None
    else:
        wait = max(BACKOFF[delivery.failures] * random.uniform(1, 1.1), attempt.retry_after or 0)
        delivery.next_attempt_at = now + timedelta(seconds=wait)
    delivery.failures += bool(attempt.error)
    delivery.save(update_fields=["attempts", "status", "failures", "next_attempt_at"])
