"""Makes changes of policy again in an older database, and brings its memories into line before any is read.

Only the last policy is applied to the memories. So a change that destroyed text by mistake can be undone:
change the policy back, and then restore.
"""

from datetime import datetime
from typing import Any

from django.db.models import Max
from django.utils import timezone

from memoryhub.core import actors, jobs, ledger, vault
from memoryhub.core.models import AuditEvent, Job, Project
from memoryhub.projects import lifespans, policies
from memoryhub.worker import work

Entry = dict[str, Any]


class PolicyReplay:
    def __init__(self, entries: list[Entry]) -> None:
        self._last_entry = {entry["project"]: entry for entry in entries if entry["kind"] == "policy"}
        changes = AuditEvent.objects.filter(project_id__in=list(self._last_entry), action="policy")
        self._changed_at = {
            str(project): at for project, at in changes.values_list("project").annotate(Max("at"))
        }
        self._began = timezone.now()
        self._first_change: dict[str, datetime] = {}

    def change_again(self, entry: Entry) -> None:
        project = Project.objects.filter(id=entry["project"]).first()
        as_of = datetime.fromisoformat(entry["as_of"])
        changed_at = self._changed_at.get(entry["project"])
        if project is None or (changed_at and changed_at >= as_of):
            return
        actor = actors.system(project, "restore")
        patch = ledger.unseal(vault.project_key(project.id), entry["patch"])
        policies.change(actor, {**patch, policies.PREVIEW: policies.propose(actor, patch).token})
        since = self._first_change.setdefault(entry["project"], as_of)
        if entry is self._last_entry[entry["project"]]:
            self._bring_into_line(project, since)

    def _bring_into_line(self, project: Project, since: datetime) -> None:
        queued = Job.objects.filter(
            project=project, person=None, finished_at=None, created_at__gte=self._began
        )
        period_jobs = list(queued.filter(kind=lifespans.JOB))
        reclassifying = queued.filter(kind="reclassify").first()  # one pass does the work of all
        queued.filter(kind__in=(lifespans.JOB, "reclassify")).update(
            status=Job.Status.DONE, finished_at=timezone.now()
        )
        for job in period_jobs:
            job.created_at = since  # A longer period reaches whatever had not run out by then.
            _run_to_the_end(job)
        if reclassifying:
            _run_to_the_end(reclassifying)


def _run_to_the_end(job: Job) -> None:
    while True:
        try:
            for step in work.STEPS[job.kind]:
                step(job)
        except jobs.Defer:
            continue
        return
