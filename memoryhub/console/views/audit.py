"""The audit trail: its events, its chain and its exports."""

from typing import Any

from django import forms
from django.http import HttpResponse, StreamingHttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from memoryhub.audit import exports, status, trail
from memoryhub.audit.trail import ExplainedEvent, Wanted
from memoryhub.console.views import audit_csv, events, filters, frame, periods
from memoryhub.console.views.access import REVIEWER, StaffRequest, staff_view
from memoryhub.console.views.events import ACTIONS
from memoryhub.core.actors import Actor
from memoryhub.core.paging import Page, Paging
from memoryhub.errors import Invalid, NotFound
from memoryhub.pages.fields import paging, required
from memoryhub.staff import staff

_EXPORTS = {
    "csv": (audit_csv.chunks, "text/csv; charset=utf-8"),
    "jsonl": (exports.as_json_lines, "application/jsonl; charset=utf-8"),
}


class AuditFilters(filters.PersonFilters):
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
    memory_id = forms.UUIDField(required=False, widget=forms.HiddenInput)

    def __init__(self, actor: Actor, data: Any) -> None:
        super().__init__(actor, data)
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
        "periods": [*periods.recent_days(), periods.last_month()],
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
    if form.names_nobody:
        raise NotFound("There is no such person.", field="user_id")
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
