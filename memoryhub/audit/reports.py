"""A summary of the audit trail for some days or one person. A sweep keeps daily tallies for it."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, time, timedelta
from typing import Any
from uuid import UUID

from django.db import connection, transaction
from django.db.models import Count, Q, QuerySet, Sum

from memoryhub.audit import chain, trail
from memoryhub.audit.models import AuditState, AuditTally
from memoryhub.audit.trail import ExplainedEvent, Wanted
from memoryhub.core import audit
from memoryhub.core.actors import Actor
from memoryhub.core.models import AuditEvent, Project
from memoryhub.core.models.audit import ALERT, READS

LISTED = 50  # events in each list of a report
_BATCH = 200_000
_GROUP = ("action", "actor_kind", "actor_name", "level")
_TALLY = """
INSERT INTO memoryhub_audittally AS kept (project_id, day, action, actor_kind, actor_name, level, count)
SELECT project_id, (at AT TIME ZONE 'UTC')::date, action, actor_kind, actor_name, level, count(*)
FROM memoryhub_auditevent WHERE project_id = %s AND sequence > %s AND sequence <= %s
GROUP BY 1, 2, 3, 4, 5, 6
ON CONFLICT (project_id, day, action, actor_kind, actor_name, level)
DO UPDATE SET count = kept.count + excluded.count
"""


@dataclass(frozen=True)
class Listed:
    entries: list[ExplainedEvent]
    more: bool


@dataclass
class Report:
    reveals: Listed
    alerts: Listed
    erasures: Listed
    actions: Counter[str] = field(default_factory=Counter)
    # Reads, reveals and exports: by the kind and name of the actor, then by the highest level in each.
    readers: dict[tuple[str, str], list[int]] = field(default_factory=dict)


def report(actor: Actor, first: date, last: date, person_id: UUID | None = None) -> Report:
    actor.require("review")
    since = datetime.combine(first, time(), UTC)
    until = datetime.combine(last + timedelta(days=1), time(), UTC)  # the last day is included
    events = trail.matching(actor, Wanted(person_id=person_id, since=since, until=until))
    made = Report(
        reveals=_listed(actor, events.filter(action="reveal")),
        alerts=_listed(actor, events.filter(ALERT)),
        erasures=_listed(actor, events.filter(action="erase")),
    )
    counts = _counted(events) if person_id else _tallied(actor, events, first, last)
    for action, kind, name, level, count in counts:
        made.actions[action] += count
        if action in READS:
            made.readers.setdefault((kind, name), [0] * 4)[level] += count
    audit.record(actor, "audit_export", person_id=person_id, format="report")
    return made


def sweep() -> dict[str, int]:
    """Follows each chain, since an event's place in it is given once and in order."""
    tallied = Project.objects.values_list("id", "auditstate__tallied")
    behind = [project_id for project_id, mark in tallied if chain.head(project_id)[0] > (mark or 0)]
    return {"events": sum(map(_tally, behind))}


@transaction.atomic
def _tally(project_id: UUID) -> int:
    state = _locked_state(project_id)
    reached = max(state.tallied, min(chain.head(project_id)[0], state.tallied + _BATCH))
    with connection.cursor() as cursor:
        cursor.execute(_TALLY, [project_id, state.tallied, reached])
    AuditState.objects.filter(project_id=project_id).update(tallied=reached)
    return reached - state.tallied


@transaction.atomic
def _tallied(actor: Actor, events: QuerySet[AuditEvent], first: date, last: date) -> list[Any]:
    """The daily tallies plus the events not yet tallied. The lock stops an event from counting twice."""
    mark = _locked_state(actor.project_id).tallied
    days = AuditTally.objects.filter(project_id=actor.project_id, day__range=(first, last))
    newer = events.filter(Q(sequence=None) | Q(sequence__gt=mark))
    return [*days.values_list(*_GROUP).annotate(Sum("count")), *_counted(newer)]


def _counted(events: QuerySet[AuditEvent]) -> list[Any]:
    return list(events.values_list(*_GROUP).annotate(count=Count("*")))


def _locked_state(project_id: UUID) -> AuditState:
    return AuditState.objects.select_for_update().get_or_create(project_id=project_id)[0]


def _listed(actor: Actor, events: QuerySet[AuditEvent]) -> Listed:
    found = list(events.order_by("-at", "-id")[: LISTED + 1])
    return Listed(trail.with_reasons(actor, found[:LISTED]), len(found) > LISTED)
