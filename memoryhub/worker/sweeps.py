"""Periodic work. A sweep is claimed through its row, so any number of workers may ask what is due."""

import logging
from collections.abc import Callable
from datetime import timedelta

from django.db import InterfaceError, OperationalError
from django.utils import timezone

from memoryhub.access import portal_links
from memoryhub.audit import chain, reports, status
from memoryhub.conversation import sessions
from memoryhub.core import idempotency, ledger
from memoryhub.core.models import Job, Sweep
from memoryhub.facts import calibration, fading
from memoryhub.imports import imports
from memoryhub.projects import statistics, usage
from memoryhub.rights import expiry
from memoryhub.search import vectors
from memoryhub.staff import staff
from memoryhub.sync import feed
from memoryhub.webhooks import deliveries
from memoryhub.worker import work

Counts = dict[str, int]
_JOBS_KEPT = timedelta(days=7)
_BATCH = 2_000
logger = logging.getLogger(__name__)


def _lost_work() -> Counts:
    """Jobs whose wake-up message was lost, or whose worker died."""
    return {"jobs": work.drain(seconds=2)}


def _old_jobs() -> Counts:
    done = Job.objects.filter(status=Job.Status.DONE, finished_at__lt=timezone.now() - _JOBS_KEPT)
    deleted = 0
    while ids := list(done.values_list("id", flat=True)[:_BATCH]):  # Django loads each job that it deletes
        deleted += Job.objects.filter(id__in=ids).delete()[0]
    return {"jobs": deleted}


# Seconds between runs, and the sweep. Each works in batches and is safe to run twice at once.
SWEEPS: dict[str, tuple[float, Callable[[], Counts]]] = {
    "audit": (1, chain.seal),
    "ledger": (30, ledger.flush),
    "idle_tasks": (30, sessions.end_idle_tasks),
    "summaries": (30, sessions.queue_summaries),
    "expiry": (60, expiry.sweep),
    "decay": (600, fading.sweep),
    "calibration": (86_400, calibration.sweep),
    "retention": (3_600, expiry.sweep_retention),
    "stored_replies": (3_600, idempotency.sweep),
    "portal_tokens": (3_600, portal_links.sweep),
    "tombstones": (3_600, feed.sweep),
    "old_jobs": (3_600, _old_jobs),
    "webhooks": (1, deliveries.sweep),
    "old_imports": (3_600, imports.sweep),
    "webhook_log": (3_600, deliveries.sweep_log),
    "vectors": (10, vectors.sweep),
    "embedding_model": (300, vectors.fetch_model),
    "census": (2, statistics.sweep),
    "audit_tally": (30, reports.sweep),
    "audit_check": (3_600, status.sweep),
    "usage": (3_600, usage.sweep),
    "staff_sessions": (3_600, staff.sweep_sessions),
    "lost_work": (1, _lost_work),
}


def run_due() -> None:
    now = timezone.now()
    due_at = dict(Sweep.objects.values_list("name", "due_at"))
    Sweep.objects.bulk_create(
        [Sweep(name, now) for name in SWEEPS if name not in due_at], ignore_conflicts=True
    )
    for name, (seconds, _) in SWEEPS.items():
        last, interval = due_at.get(name, now), timedelta(seconds=seconds)
        is_due = not now < last <= now + 2 * interval  # a clock that stepped back must not stall it
        if is_due and Sweep.objects.filter(name=name, due_at=last).update(due_at=timezone.now() + interval):
            run(name)


def run(name: str) -> Sweep:
    """Run one sweep now, and record its counts or its error."""
    sweep = Sweep(name, started_at=timezone.now())
    try:
        sweep.counts = SWEEPS[name][1]()
    except (OperationalError, InterfaceError):
        raise
    except Exception as error:  # One broken sweep must not stop the others.
        logger.exception("Sweep %s raised", name)
        sweep.error = f"An internal error ({type(error).__name__}). The log has the traceback."
    sweep.finished_at = timezone.now()
    outcome = ["started_at", "finished_at", "counts", "error"]
    Sweep.objects.bulk_create([sweep], update_conflicts=True, unique_fields=["name"], update_fields=outcome)
    return sweep
