"""The printable report of a period, or of one person."""

from datetime import timedelta
from typing import Any

from django import forms
from django.http import HttpResponse
from django.shortcuts import redirect
from django.utils import timezone
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from memoryhub.audit import reports, status, trail
from memoryhub.console.views import events, filters, frame
from memoryhub.console.views.access import REVIEWER, StaffRequest, staff_view
from memoryhub.console.views.actions import ACTIONS, ACTOR_KINDS
from memoryhub.core.actors import Actor


class ReportForm(filters.Filters):
    since = filters.day_field(_("First day"), required=True)
    until = filters.day_field(_("Last day"), required=True)
    user_id = filters.user_id_field(_("User ID, for one person"), required=False)
    person_id = forms.UUIDField(required=False, widget=forms.HiddenInput)


@staff_view(REVIEWER, "GET")
def report(request: StaffRequest) -> HttpResponse:
    today = timezone.now().date()
    month = {"since": today - timedelta(days=29), "until": today}
    form = ReportForm({**month, **request.GET.dict()}, initial=month)
    if form.is_valid() and form.cleaned_data["user_id"]:
        if known := trail.people_called(request.actor, form.cleaned_data["user_id"]):
            days = "&".join(f"{name}={form.cleaned_data[name]}" for name in ("since", "until"))
            return redirect(f"{request.path}?{days}&person_id={known[-1]}")
        form.add_error("user_id", filters.NOBODY)
    context = _report(request.actor, form.cleaned_data) if form.is_valid() else {}
    return frame.page(request, "audit", "console/report.html", form=form, **context)


def _report(actor: Actor, given: dict[str, Any]) -> dict[str, Any]:
    first, last, person_id = given["since"], given["until"], given["person_id"]
    made = reports.report(actor, first, last, person_id)
    readers = sorted(made.readers.items(), key=lambda reader: reader[1][::-1], reverse=True)
    lists = {
        gettext("Reveals"): made.reveals,
        gettext("Alerts"): made.alerts,
        gettext("Erasures"): made.erasures,
    }
    return {
        "made": made,
        "made_at": timezone.now(),
        "first": str(first),
        "last": str(last),
        "person_id": person_id,
        "about": events.person_called(actor, person_id),
        "chain": status.status(actor),
        "total": made.actions.total(),
        "sensitive": sum(sum(levels[2:]) for levels in made.readers.values()),
        "actions": [(ACTIONS.get(action, action), count) for action, count in made.actions.most_common()],
        "readers": [(ACTOR_KINDS.get(kind, kind), name, levels) for (kind, name), levels in readers],
        "lists": [(title, events.described(actor, each.entries), each.more) for title, each in lists.items()],
    }
