"""A project's jobs, and each sweep's last run."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Any
from uuid import UUID

from django.conf import settings
from django.http import HttpResponse
from django.utils import timezone
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy

from memoryhub.console.views import filters, frame
from memoryhub.console.views.access import ADMIN, StaffRequest, staff_view
from memoryhub.core import jobs
from memoryhub.core.models import Sweep
from memoryhub.pages import replies
from memoryhub.pages.fields import paging
from memoryhub.serving import health

_SWEEP_NAMES = {
    "audit": _("Seal the audit chain"),
    "audit_check": _("Check the audit chain"),
    "audit_archive": _("Archive old audit events"),
    "invitations": _("Clear expired invitations"),
    "audit_tally": _("Tally audit events"),
    "calibration": _("Calibrate decay"),
    "decay": _("Archive faded facts"),
    "census": _("Count memories"),
    "embedding_model": _("Fetch the embedding model"),
    "expiry": _("Delete expired memories"),
    "idle_tasks": _("End idle tasks"),
    "index_blocks": _("Pack search indexes"),
    "ledger": _("Write the ledger"),
    "lost_work": _("Pick up lost jobs"),
    "old_imports": _("Clear old imports"),
    "old_jobs": _("Clear finished jobs"),
    "overdue_requests": _("Announce overdue requests"),
    "portal_tokens": _("Clear portal links"),
    "retention": _("Apply people's own limits"),
    "staff_sessions": _("Clear staff sessions"),
    "stored_replies": _("Clear stored replies"),
    "summaries": _("Queue missing episodes"),
    "tombstones": _("Clear old tombstones"),
    "usage": _("Clear old request counts"),
    "vectors": _("Queue missing vectors"),
    "webhook_log": _("Clear the webhook log"),
    "webhooks": _("Queue webhooks"),
}
_STALLED_AFTER = timedelta(minutes=2)
STATUSES = {
    "failed": pgettext_lazy("job", "Failed"),
    "pending": pgettext_lazy("job", "Waiting"),
    "running": pgettext_lazy("job", "Running"),
    "done": pgettext_lazy("job", "Done"),
}
JOB_NAMES = {
    "summarise": _("Write an episode"),
    "embed": _("Make vectors"),
    "embed_written": _("Make vectors"),
    "extract": _("Extract facts"),
    "notice": _("Notice implicit facts"),
    "rebuild": _("Rebuild implicit facts"),
    "expire_results": _("Remove expired tool results"),
    "import": _("Import a file"),
    "deliver": _("Deliver a webhook"),
    "share_metadata": _("Update episodes' metadata"),
    "reread": _("Read stored memories for restricted topics"),
    "reclassify": _("Apply a policy change"),
    "count_losses": _("Count what a policy change would destroy"),
    "apply_periods": _("Apply a change of retention"),
    "verify_audit": _("Check the audit chain"),
}


@dataclass(frozen=True)
class LastRun:
    """Sweeps serve every project, so their counts are not shown in any one."""

    row: Sweep
    name: Any
    every: timedelta

    @property
    def milliseconds(self) -> int:
        started, finished = self.row.started_at, self.row.finished_at
        return (finished - started) // timedelta(milliseconds=1) if started and finished else 0


def last_runs() -> list[LastRun]:
    ran = {row.name: row for row in health.sweeps()}
    return [
        LastRun(ran.get(name) or Sweep(name), _SWEEP_NAMES.get(name, name), timedelta(seconds=seconds))
        for name, seconds in sorted(settings.SWEEP_SECONDS.items(), key=lambda named: named[1])
    ]


def stalled(runs: list[LastRun]) -> bool:
    latest = max((run.row.finished_at for run in runs if run.row.finished_at), default=None)
    return latest is not None and timezone.now() - latest > _STALLED_AFTER


@staff_view(ADMIN, "GET")
def listing(request: StaffRequest) -> HttpResponse:
    status, counts, runs = filters.chosen(request, STATUSES), jobs.counts(request.actor), last_runs()
    found = jobs.listing(request.actor, status, paging(request, 10))
    context = {
        "tabs": [(name, label, counts.get(name)) for name, label in STATUSES.items()],
        "show": status,
        "jobs": [(job, JOB_NAMES.get(job.kind, job.kind)) for job in found.items],
        "next": found.cursor,
        "sweeps": runs,
        "stalled": stalled(runs),
    }
    return frame.page(request, "jobs", "console/jobs.html", **context)


@staff_view(ADMIN, "POST")
def retry(request: StaffRequest, job_id: UUID) -> HttpResponse:
    jobs.retry(request.actor, job_id)
    return replies.done(request, _("Queued again."))


@staff_view(ADMIN, "POST")
def retry_all(request: StaffRequest) -> HttpResponse:
    jobs.retry_failed(request.actor)
    return replies.done(request, _("Queued again."))
