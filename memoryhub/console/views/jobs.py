"""A project's jobs, with the sweeps below them."""

from uuid import UUID

from django.http import HttpResponse
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy

from memoryhub.console.views import filters, frame, sweeps
from memoryhub.console.views.access import ADMIN, StaffRequest, staff_view
from memoryhub.core import jobs
from memoryhub.pages import replies

STATUSES = {
    "failed": pgettext_lazy("job", "Failed"),
    "pending": pgettext_lazy("job", "Waiting"),
    "running": pgettext_lazy("job", "Running"),
    "done": pgettext_lazy("job", "Done"),
}
_NAMES = {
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
    "reclassify": _("Apply a policy change"),
    "apply_periods": _("Apply a change of retention"),
    "verify_audit": _("Check the audit chain"),
}


@staff_view(ADMIN, "GET")
def listing(request: StaffRequest) -> HttpResponse:
    status, counts, runs = filters.chosen(request, STATUSES), jobs.counts(request.actor), sweeps.last_runs()
    found = jobs.listing(request.actor, status, filters.paging(request, 10))
    context = {
        "tabs": [(name, label, counts.get(name)) for name, label in STATUSES.items()],
        "show": status,
        "jobs": [(job, _NAMES.get(job.kind, job.kind)) for job in found.items],
        "next": found.cursor,
        "sweeps": runs,
        "stalled": sweeps.stalled(runs),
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
