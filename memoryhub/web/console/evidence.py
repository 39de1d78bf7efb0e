"""What a reviewer hands to someone else: erasure receipts, and the printable report."""

from datetime import timedelta
from typing import Any
from uuid import UUID

from django import forms
from django.http import HttpResponse, JsonResponse
from django.shortcuts import redirect
from django.utils import timezone
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from memoryhub.services.auditing import audit_report, audit_status, audit_trail
from memoryhub.services.base.actors import Actor
from memoryhub.services.console import directory
from memoryhub.services.privacy import receipts
from memoryhub.web.console import events, filters, frame
from memoryhub.web.console.access import ANY_ROLE, REVIEWER, StaffRequest, address, staff_view
from memoryhub.web.console.actions import ACTIONS, ACTOR_KINDS
from memoryhub.web.console.people import FindForm


class ReportForm(filters.Filters):
    since = filters.day_field(_("First day"), required=True)
    until = filters.day_field(_("Last day"), required=True)
    user_id = filters.user_id_field(_("User ID, for one person"), required=False)
    person_id = forms.UUIDField(required=False, widget=forms.HiddenInput)


@staff_view(ANY_ROLE, "GET", "POST")
def receipt_listing(request: StaffRequest) -> HttpResponse:
    form = FindForm(request.POST if request.method == "POST" else None)
    if form.is_valid():
        if found_one := receipts.of_person(request.actor, form.cleaned_data["user_id"]):
            return redirect(address(request, "receipt", found_one.id))
        form.add_error("user_id", _("Nobody with exactly that ID has been erased."))
    found = receipts.listing(request.actor, frame.paging(request, 25))
    return frame.page(
        request,
        _section(request),
        "console/receipts.html",
        form=form,
        receipts=found.items,
        next=found.cursor,
    )


@staff_view(ANY_ROLE, "GET")
def receipt(request: StaffRequest, receipt_id: UUID) -> HttpResponse:
    found = receipts.get(request.actor, receipt_id)
    return frame.page(
        request, _section(request), "console/receipt.html", receipt=found, genuine=receipts.is_genuine(found)
    )


@staff_view(ANY_ROLE, "GET")
def receipt_file(request: StaffRequest, receipt_id: UUID) -> HttpResponse:
    response = JsonResponse(receipts.get(request.actor, receipt_id).document, json_dumps_params={"indent": 2})
    response["Content-Disposition"] = f'attachment; filename="erasure-{receipt_id}.json"'
    return response


@staff_view(REVIEWER, "GET")
def report(request: StaffRequest) -> HttpResponse:
    today = timezone.now().date()
    month = {"since": today - timedelta(days=29), "until": today}
    form = ReportForm({**month, **request.GET.dict()}, initial=month)
    if form.is_valid() and form.cleaned_data["user_id"]:
        if known := audit_trail.people_called(request.actor, form.cleaned_data["user_id"]):
            days = "&".join(f"{name}={form.cleaned_data[name]}" for name in ("since", "until"))
            return redirect(f"{request.path}?{days}&person_id={known[-1]}")
        form.add_error("user_id", _("Nobody has exactly that ID. Case and spaces count."))
    context = _report(request.actor, form.cleaned_data) if form.is_valid() else {}
    return frame.page(request, "audit", "console/report.html", form=form, **context)


def _report(actor: Actor, given: dict[str, Any]) -> dict[str, Any]:
    first, last, person_id = given["since"], given["until"], given["person_id"]
    made = audit_report.report(actor, first, last, person_id)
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
        "about": person_id
        and (directory.names(actor, [person_id]).get(person_id) or gettext("Erased person")),
        "chain": audit_status.status(actor),
        "total": made.actions.total(),
        "sensitive": sum(sum(levels[2:]) for levels in made.readers.values()),
        "actions": [(ACTIONS.get(action, action), count) for action, count in made.actions.most_common()],
        "readers": [(ACTOR_KINDS.get(kind, kind), name, levels) for (kind, name), levels in readers],
        "lists": [(title, events.described(actor, each.entries), each.more) for title, each in lists.items()],
    }


def _section(request: StaffRequest) -> str:
    return "audit" if request.actor.can("review") else "people"
