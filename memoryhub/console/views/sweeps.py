"""Each sweep's last run, in words."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from memoryhub.core.models import Sweep
from memoryhub.serving import health

_NAMES = {
    "audit": _("Seal the audit chain"),
    "audit_check": _("Check the audit chain"),
    "audit_tally": _("Tally audit events"),
    "calibration": _("Calibrate decay"),
    "decay": _("Archive faded facts"),
    "census": _("Count memories"),
    "embedding_model": _("Fetch the embedding model"),
    "expiry": _("Delete expired memories"),
    "idle_tasks": _("End idle tasks"),
    "ledger": _("Write the ledger"),
    "lost_work": _("Pick up lost jobs"),
    "old_imports": _("Clear old imports"),
    "old_jobs": _("Clear finished jobs"),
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
        LastRun(ran.get(name) or Sweep(name), _NAMES.get(name, name), timedelta(seconds=seconds))
        for name, seconds in sorted(settings.SWEEP_SECONDS.items(), key=lambda named: named[1])
    ]


def stalled(runs: list[LastRun]) -> bool:
    latest = max((run.row.finished_at for run in runs if run.row.finished_at), default=None)
    return latest is not None and timezone.now() - latest > _STALLED_AFTER
