"""The events that reviewers are shown unasked."""

from django import forms
from django.http import HttpResponse
from django.utils.translation import gettext_lazy as _

from memoryhub.audit.trail import Entry
from memoryhub.console.views import events, filters, frame
from memoryhub.console.views.access import REVIEWER, StaffRequest, staff_view
from memoryhub.pages import replies
from memoryhub.pages.fields import required
from memoryhub.staff import alerts

_ALERTS = {
    "": filters.ALL,
    "keys": _("Keys"),
    "portal": _("Portal access"),
    "roles": _("Roles"),
    "policy": _("Policy"),
    "exports": _("Exports"),
}


class _Seen(forms.Form):
    newest = forms.IntegerField(min_value=0, max_value=2**63 - 1)


@staff_view(REVIEWER, "GET")
def listing(request: StaffRequest) -> HttpResponse:
    actor, show = request.actor, filters.chosen(request, _ALERTS)
    found = alerts.listing(actor, filters.paging(request, 20), kind=show)
    routine = alerts.by_keys(actor, newest=5) if show in ("", "portal", "exports") else []
    context = {
        "events": events.described(actor, [Entry(each, "") for each in found.items]),
        "routine": events.described(actor, [Entry(each, "") for each in routine]),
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
