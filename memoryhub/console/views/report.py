"""The printable report on a period or a person."""

from datetime import date, timedelta
from typing import Any
from uuid import UUID

from django.http import HttpResponse
from django.shortcuts import redirect
from django.utils import timezone
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from memoryhub.access import keys
from memoryhub.audit import reports, status, trail
from memoryhub.audit.trail import Wanted
from memoryhub.console import review_queue
from memoryhub.console.views import events, filters, frame, periods
from memoryhub.console.views.access import REVIEWER, StaffRequest, staff_view
from memoryhub.console.views.alerts import followed
from memoryhub.console.views.events import ACTIONS, ACTOR_KINDS
from memoryhub.console.views.register import KINDS
from memoryhub.core.actors import Actor
from memoryhub.core.models.audit import ALERT
from memoryhub.rights import casework, holds
from memoryhub.staff import alerts

_MONTHS_OFFERED = 6


class ReportForm(filters.PersonFilters):
    since = filters.day_field(_("First day"), required=True)
    until = filters.day_field(_("Last day"), required=True)
    user_id = filters.user_id_field(_("User ID, for one person"), required=False)


@staff_view(REVIEWER, "GET")
def report(request: StaffRequest) -> HttpResponse:
    actor, today = request.actor, timezone.localdate()
    days = {"since": today - timedelta(days=29), "until": today}
    as_typed = {name: str(day) for name, day in days.items()}
    form = ReportForm(actor, as_typed | request.GET.dict(), initial=days)
    context = {}
    if form.is_valid():
        if user_id := form.cleaned_data["user_id"]:
            chosen = "&".join(f"{name}={form.cleaned_data[name]}" for name in days)
            return redirect(f"{request.path}?{chosen}&person_id={trail.people_called(actor, user_id)[-1]}")
        context = _report(actor, form)
    offered = [periods.recent_days()[-1], *periods.months(_MONTHS_OFFERED)]
    return frame.page(request, "audit", "console/report.html", form=form, periods=offered, **context)


def _report(actor: Actor, form: ReportForm) -> dict[str, Any]:
    first, last, person_id = (form.cleaned_data[name] for name in ("since", "until", "person_id"))
    made = reports.report(actor, first, last, person_id)
    raised = trail.matching(actor, Wanted(**form.given())).filter(ALERT)
    return {
        "made": made,
        "made_at": timezone.now(),
        "first": str(first),
        "last": str(last),
        "person_id": person_id,
        "about": events.person_called(actor, person_id),
        "chain": status.status(actor),
        "total": made.actions.total(),
        "sensitive": sum(sum(reads.levels[2:]) for reads in made.readers.values()),
        "open_alerts": alerts.not_signed_off(raised).count(),
        "actions": [(ACTIONS.get(action, action), count) for action, count in made.actions.most_common()],
        "readers": _readers(actor, made),
        "lists": _lists(actor, made),
        "requests": _requests(actor, first, last, person_id),
        **_outstanding(actor, person_id),
    }


def _requests(
    actor: Actor, first: date, last: date, person_id: UUID | None
) -> list[tuple[Any, casework.Tally]]:
    since, until = reports.bounds(first, last)
    tallies = casework.tally(actor, since, until, person_id)
    return [(KINDS[kind], tally) for kind, tally in tallies.items() if tally.received]


def _outstanding(actor: Actor, person_id: UUID | None) -> dict[str, Any]:
    """What stands open now, whatever the period."""
    backlog = None if person_id else review_queue.backlog(actor)
    return {
        "pending": casework.count(actor, casework.Wanted(person_id=person_id, pending=True)),
        "overdue": casework.count(actor, casework.Wanted(person_id=person_id, overdue=True)),
        "holds": holds.in_place(actor, person_id),
        "backlog": backlog,
        "longest_wait": timezone.now() - backlog.oldest if backlog and backlog.oldest else None,
    }


def _readers(actor: Actor, made: reports.Report) -> list[tuple[Any, str, reports.Reads]]:
    """Whoever read the most at the highest level comes first."""
    key_names = keys.names(actor)
    ranked = sorted(made.readers.items(), key=lambda each: each[1].levels[::-1], reverse=True)
    return [
        (ACTOR_KINDS.get(reader.kind, reader.kind), key_names.get(reader.key_id, reader.name), reads)
        for reader, reads in ranked
    ]


def _lists(actor: Actor, made: reports.Report) -> list[tuple[str, str, list[events.Event], bool]]:
    return [
        ("reveals", gettext("Reveals"), events.described(actor, made.reveals.entries), made.reveals.more),
        ("alerts", gettext("Alerts"), followed(actor, made.alerts.entries), made.alerts.more),
        ("erasures", gettext("Erasures"), events.described(actor, made.erasures.entries), made.erasures.more),
    ]
