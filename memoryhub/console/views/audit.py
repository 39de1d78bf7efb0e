"""The audit trail: its events, its chain, its exports, the printable report, and reviewers' alerts."""

from datetime import timedelta
from typing import Any

from django import forms
from django.http import HttpResponse, StreamingHttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from memoryhub.audit import exports, reports, status, trail
from memoryhub.audit.trail import ExplainedEvent, Wanted
from memoryhub.console.views import events, filters, frame
from memoryhub.console.views.access import REVIEWER, StaffRequest, staff_view
from memoryhub.console.views.events import ACTIONS, ACTOR_KINDS
from memoryhub.core.actors import Actor
from memoryhub.core.paging import Page, Paging
from memoryhub.errors import Invalid, NotFound
from memoryhub.pages import replies
from memoryhub.pages.fields import paging, required
from memoryhub.staff import alerts, staff

_EXPORTS = {
    "csv": (exports.as_csv, "text/csv; charset=utf-8"),
    "jsonl": (exports.as_json_lines, "application/jsonl; charset=utf-8"),
}
_ALERTS = {
    "": filters.ALL,
    "keys": _("Keys"),
    "portal": _("Portal access"),
    "roles": _("Roles"),
    "policy": _("Policy"),
    "exports": _("Exports"),
}


class AuditFilters(filters.Filters):
    user_id = filters.user_id_field(required=False)
    action = forms.ChoiceField(
        label=_("Action"),
        choices=[filters.ANY, (trail.ANY_READING, _("Any reading")), *ACTIONS.items()],
        required=False,
    )
    actor_id = forms.ChoiceField(label=_("Actor"), required=False)
    category = forms.ChoiceField(label=_("Category"), required=False)
    min_level = filters.level_field(_("Level, at least"))
    since = filters.day_field(_("First day"))
    until = filters.day_field(_("Last day"))
    person_id = forms.UUIDField(required=False, widget=forms.HiddenInput)
    memory_id = forms.UUIDField(required=False, widget=forms.HiddenInput)

    def __init__(self, actor: Actor, data: Any) -> None:
        super().__init__(data)
        self.offer("actor_id", _actor_choices(actor, data.get("actor_id", "")))
        self.offer("category", filters.category_choices(actor))


@staff_view(REVIEWER, "GET")
def listing(request: StaffRequest) -> HttpResponse:
    actor, form = request.actor, AuditFilters(request.actor, request.GET)
    found: Page[ExplainedEvent] = Page()
    if form.is_valid():
        if hidden := _without_user_id(request, form.cleaned_data["user_id"]):
            return hidden
        found = trail.listing(actor, Wanted(**form.given()), paging(request))
    context = {
        "form": form,
        "about": events.person_called(actor, form.cleaned_data.get("person_id")),
        "events": events.described(actor, found.items),
        "next": found.cursor,
        "chain": status.status(actor),
        "periods": _periods(),
    }
    return frame.page(request, "audit", "console/audit.html", **context)


@staff_view(REVIEWER, "GET")
def event(request: StaffRequest, event_id: int) -> HttpResponse:
    (found,) = events.described(request.actor, [trail.get(request.actor, event_id)])
    return render(request, "console/dialogs/event.html", {"event": found})


@staff_view(REVIEWER, "GET")
def export(request: StaffRequest, extension: str) -> StreamingHttpResponse:
    if extension not in _EXPORTS:
        raise NotFound("An export is csv or jsonl.")
    form = AuditFilters(request.actor, request.GET)
    if unknown := set(request.GET) - set(form.fields):
        raise Invalid("That is not a filter of the audit trail.", field=min(unknown))
    required(form)
    write, content_type = _EXPORTS[extension]
    name = f"audit-{timezone.localdate()}.{extension}"
    chunks = write(request.actor, Wanted(**form.given()))
    return StreamingHttpResponse(
        chunks, content_type, headers={"Content-Disposition": f'attachment; filename="{name}"'}
    )


@staff_view(REVIEWER, "GET", "POST")
def chain(request: StaffRequest) -> HttpResponse:
    """The chain's card alone. A POST starts a full check, and the card asks again until that ends."""
    if request.method == "POST":
        status.start_check(request.actor)
    return render(request, "console/parts/chain.html", {"chain": status.status(request.actor)})


def _actor_choices(actor: Actor, named: str) -> list[Any]:
    """Someone who has left is no longer offered, and a link from one of their events still finds the rest."""
    members = staff.listing(actor, Paging(limit=1_000)).items
    known = [(str(each.account_id), each.account.username) for each in members]
    keys = filters.key_choices(actor)
    has_left = named.isprintable() and 0 < len(named) <= 64 and named not in dict(known + keys)
    return [filters.ANY, *([(named, named)] if has_left else []), (_("Staff"), known), (_("Keys"), keys)]


def _without_user_id(request: StaffRequest, user_id: str) -> HttpResponse | None:
    """Swap a `user_id` for the internal id, so that it stays out of the history and of shared links."""
    known = trail.people_called(request.actor, user_id) if user_id else []
    if len(known) != 1:
        return None
    query = request.GET.copy()
    query["person_id"] = str(known[0])
    for name in ("user_id", "memory_id"):
        query.pop(name, None)
    return redirect(f"{request.path}?{query.urlencode()}")


def _periods() -> list[tuple[str, str, str]]:
    today = timezone.localdate()
    month_before = today.replace(day=1) - timedelta(days=1)
    periods = {
        gettext("Today"): (today, today),
        gettext("7 days"): (today - timedelta(days=6), today),
        gettext("30 days"): (today - timedelta(days=29), today),
        gettext("Last month"): (month_before.replace(day=1), month_before),
    }
    return [(label, str(first), str(last)) for label, (first, last) in periods.items()]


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


class _Seen(forms.Form):
    newest = forms.IntegerField(min_value=0, max_value=2**63 - 1)


@staff_view(REVIEWER, "GET")
def list_alerts(request: StaffRequest) -> HttpResponse:
    actor, show = request.actor, filters.chosen(request, _ALERTS)
    found = alerts.listing(actor, paging(request, 20), kind=show)
    routine = alerts.by_keys(actor, newest=5) if show in ("", "portal", "exports") else []
    context = {
        "events": events.described(actor, [ExplainedEvent(each, "") for each in found.items]),
        "routine": events.described(actor, [ExplainedEvent(each, "") for each in routine]),
        "next": found.cursor,
        "choices": _ALERTS,
        "show": show,
        "seen": request.membership.alerts_seen,
    }
    return frame.page(request, "alerts", "console/alerts.html", **context)


@staff_view(REVIEWER, "POST")
def mark_seen(request: StaffRequest) -> HttpResponse:
    alerts.mark_seen(request.actor, required(_Seen(request.POST))["newest"])
    return replies.done(request, _("Marked as seen."))
