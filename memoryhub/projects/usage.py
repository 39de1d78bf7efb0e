"""Requests per project over time, from the same meter that feeds /metrics."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from django.db import connection, transaction
from django.db.models import Q
from django.utils import timezone

from memoryhub.core import live
from memoryhub.core.actors import Actor
from memoryhub.projects.models import Usage
from memoryhub.runtime import meter

MINUTE, HOUR = 60, 3_600
_KEPT = {MINUTE: timedelta(hours=3), HOUR: timedelta(days=35)}
# The seconds in one point of a chart, and the number of points.
PERIODS = {"hour": (MINUTE, 60), "day": (HOUR, 24), "week": (6 * HOUR, 28), "month": (24 * HOUR, 30)}

_ADD = """
INSERT INTO memoryhub_usage AS kept (project_id, seconds, start, operation, errors, buckets)
SELECT id, %s, %s, %s, %s, %s::bigint[] FROM memoryhub_project WHERE id = %s
ON CONFLICT (project_id, seconds, start, operation) DO UPDATE SET
    errors = kept.errors + excluded.errors,
    buckets = ARRAY(SELECT a + b FROM unnest(kept.buckets, excluded.buckets) AS pair(a, b))
"""


@dataclass
class Traffic:
    errors: int = 0
    buckets: list[int] = field(default_factory=lambda: [0] * (len(meter.BUCKETS) + 1))

    @property
    def count(self) -> int:
        return sum(self.buckets)

    @property
    def p95_ms(self) -> float | None:
        seconds = meter.percentile(self.buckets, 0.95)
        return None if seconds is None else seconds * 1_000

    def add(self, errors: int, buckets: list[int]) -> None:
        self.errors += errors
        self.buckets = [mine + theirs for mine, theirs in zip(self.buckets, buckets, strict=True)]


@dataclass(frozen=True)
class History:
    starts: list[datetime]
    points: dict[str, list[Traffic]]  # by operation: write, recall or other
    totals: dict[str, Traffic]


@transaction.atomic
def record(samples: Iterable[meter.Sample]) -> None:
    """Rows are locked in one order, since every web process adds to the same ones."""
    additions = [
        (seconds, start, each.operation, each.errors, each.buckets, each.project_id)
        for each in samples
        for seconds, start in ((MINUTE, each.minute), (HOUR, each.minute.replace(minute=0)))
    ]
    additions.sort(key=lambda addition: (*addition[:3], addition[-1]))
    with connection.cursor() as cursor:
        cursor.executemany(_ADD, additions)
    for project_id in {addition[-1] for addition in additions}:
        live.changed(project_id)


def history(actor: Actor, period: str) -> History:
    actor.require("admin", "review")
    seconds, count = PERIODS[period]
    step = timedelta(seconds=seconds)
    first = _current_start(seconds) - (count - 1) * step
    points = {operation: [Traffic() for _ in range(count)] for operation in ("write", "recall", "other")}
    totals: dict[str, Traffic] = defaultdict(Traffic)
    rows = Usage.objects.filter(
        project_id=actor.project_id,
        seconds=min(seconds, HOUR),
        start__gte=first,
        start__lt=first + count * step,
    )
    for operation, start, errors, buckets in rows.values_list("operation", "start", "errors", "buckets"):
        points[operation][(start - first) // step].add(errors, buckets)
        totals[operation].add(errors, buckets)
    return History([first + place * step for place in range(count)], points, totals)


def has_recalled(actor: Actor) -> bool:
    return Usage.objects.filter(project_id=actor.project_id, operation="recall").exists()


def sweep() -> dict[str, int]:
    old = Q()
    for seconds, kept in _KEPT.items():
        old |= Q(seconds=seconds, start__lt=timezone.now() - kept)
    return {"rows": Usage.objects.filter(old).delete()[0]}


def _current_start(seconds: int) -> datetime:
    """Days begin at the reader's midnight, to the whole hour."""
    now = timezone.now().replace(microsecond=0)
    offset = (timezone.localtime(now).utcoffset() or timedelta()) // timedelta(hours=1) * HOUR
    return now - timedelta(seconds=(now.timestamp() + offset) % seconds)
