"""Reviewers' alerts: the list, marking it as seen, and each alert's notes and sign-off."""

from collections.abc import Sequence
from dataclasses import replace

from django import forms
from django.http import HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext_lazy as _

from memoryhub.audit import trail
from memoryhub.audit.trail import ExplainedEvent
from memoryhub.console.views import events, filters, frame
from memoryhub.console.views.access import REVIEWER, StaffRequest, staff_view
from memoryhub.core.actors import Actor
from memoryhub.errors import Conflict
from memoryhub.pages import replies
from memoryhub.pages.fields import paging, posted, required
from memoryhub.staff import alert_notes, alerts

_ALERTS = {
    "": filters.ALL,
    "open": _("Not signed off"),
    "keys": _("Keys"),
    "portal": _("Portal access"),
    "roles": _("Roles"),
    "policy": _("Policy"),
    "exports": _("Exports"),
    "holds": _("Legal holds"),
    "erasures": _("Erasures"),
}


class _Seen(forms.Form):
    newest = forms.IntegerField(min_value=0, max_value=2**63 - 1)


class NoteForm(forms.Form):
    note = forms.CharField(
        label=_("Your note"),
        max_length=alert_notes.MAX_NOTE,
        required=False,
        help_text=_(
            "Only reviewers read notes, here and in the report. "
            "A note cannot be changed, so put no memory in it."
        ),
        widget=forms.Textarea({"rows": 3, "autofocus": True}),
    )

    @property
    def signs_off(self) -> bool:
        return "sign_off" in self.data

    def clean_note(self) -> str:
        if not (self.cleaned_data["note"] or self.signs_off):
            raise forms.ValidationError(_("Write the note first."))
        return self.cleaned_data["note"]


@staff_view(REVIEWER, "GET")
def listing(request: StaffRequest) -> HttpResponse:
    actor, show = request.actor, filters.chosen(request, _ALERTS)
    kind = "" if show == "open" else show
    found = alerts.listing(actor, paging(request, 20), kind=kind, only_open=show == "open")
    routine = alerts.by_keys(actor, newest=5) if show in ("", "portal", "exports") else []
    context = {
        "events": followed(actor, trail.with_reasons(actor, found.items)),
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


@staff_view(REVIEWER, "GET", "POST")
def follow_up(request: StaffRequest, alert_id: int) -> HttpResponse:
    actor, form = request.actor, NoteForm(posted(request))
    alert = alerts.get(actor, alert_id)
    if form.is_valid():
        try:
            alert_notes.add(actor, alert_id, form.cleaned_data["note"], signs_off=form.signs_off)
        except Conflict:
            form.add_error(None, _("Someone else has just signed this off. You can still add your note."))
        else:
            return replies.done(request, _("Signed off.") if form.signs_off else _("Note added."))
    (event,) = followed(actor, trail.with_reasons(actor, [alert]))
    context = {"event": event, "form": form, "is_own": alert.actor_id == actor.id}
    return render(request, "console/dialogs/alert.html", context)


def followed(actor: Actor, entries: Sequence[ExplainedEvent]) -> list[events.Event]:
    """Alerts in words, each with its notes and sign-off."""
    follow_ups = alert_notes.follow_ups(actor, [entry.event for entry in entries])
    return [replace(event, follow_up=follow_ups[event.row.id]) for event in events.described(actor, entries)]
