"""The register of requests: the list, one request, and the dialogs that record, change and answer one."""

from dataclasses import dataclass
from datetime import date, datetime, time
from typing import Any
from uuid import UUID

from django import forms
from django.http import HttpResponse
from django.shortcuts import render
from django.utils import timezone
from django.utils.translation import gettext, pgettext_lazy
from django.utils.translation import gettext_lazy as _

from memoryhub.console import directory
from memoryhub.console.views import filters, frame
from memoryhub.console.views.access import ANY_ROLE, REVIEWER, StaffRequest, address, staff_view
from memoryhub.core import people
from memoryhub.core.actors import Actor
from memoryhub.core.paging import Page
from memoryhub.editing import review
from memoryhub.errors import Conflict
from memoryhub.inputs import MAX_IDENTIFIER, parse
from memoryhub.pages import issuers, replies, wording
from memoryhub.pages.fields import paging, posted, uuid_in_query
from memoryhub.rights import access_links, casework, receipts, register
from memoryhub.rights.models import RightsRequest

KINDS = {
    "access": pgettext_lazy("request", "Access"),
    "erasure": pgettext_lazy("request", "Erasure"),
    "correction": pgettext_lazy("request", "Correction"),
    "restriction": pgettext_lazy("request", "Restriction"),
}
STATES = {
    "open": pgettext_lazy("request", "Open"),
    "held": pgettext_lazy("request", "Delayed by a hold"),
    "done": pgettext_lazy("request", "Done"),
    "refused": pgettext_lazy("request", "Refused"),
    "withdrawn": pgettext_lazy("request", "Withdrawn"),
}
OUTCOMES = {
    "exported": pgettext_lazy("request", "Copy downloaded"),
    "collected": pgettext_lazy("request", "Copy collected"),
    "erased": pgettext_lazy("request", "Erased"),
    "forgotten": pgettext_lazy("request", "Memories deleted"),
    "corrected": pgettext_lazy("request", "Corrected"),
    "restricted": pgettext_lazy("request", "Use restricted"),
    "answered": pgettext_lazy("request", "Answered by staff"),
    "nothing_held": pgettext_lazy("request", "Nothing is stored"),
    "refused": STATES["refused"],
    "withdrawn": STATES["withdrawn"],
}
_CHANNELS = {
    "portal": pgettext_lazy("request", "Portal"),
    "api": "API",
    "letter": pgettext_lazy("request", "Letter, e-mail or call"),
    "console": pgettext_lazy("request", "Console"),
}
_SHOWN = {"pending": _("To answer"), "overdue": _("Overdue"), "all": filters.ALL, **KINDS}
_NOTE_HELP = _("For staff. It outlives an erasure, so put nothing in it that the person said.")


@dataclass(frozen=True)
class Entry:
    """A row in words."""

    row: RightsRequest
    person: str

    @property
    def kind(self) -> Any:
        return KINDS[self.row.kind]

    @property
    def channel(self) -> Any:
        return _CHANNELS[self.row.channel]

    @property
    def received(self) -> str:
        return wording.calendar_day(self.row.day_received)

    @property
    def status(self) -> Any:
        return OUTCOMES.get(self.row.outcome) or STATES[self.row.state]


def _note_field() -> forms.CharField:
    return forms.CharField(label=_("Note"), max_length=MAX_IDENTIFIER, required=False, help_text=_NOTE_HELP)


def _owner_choices(actor: Actor, current: str = "") -> list[tuple[str, Any]]:
    names = dict.fromkeys(filter(None, [*casework.owners(actor), current]))
    return [("", _("Nobody yet")), *((name, name) for name in names)]


class RecordForm(filters.Filters):
    user_id = filters.user_id_field()
    kind = forms.ChoiceField(label=_("Asks for"), choices=KINDS)
    received = filters.day_field(_("Received on"), required=True)
    owner = forms.ChoiceField(label=_("Owner"), required=False)
    note = _note_field()
    unknown = forms.CharField(required=False, strip=False, widget=forms.HiddenInput)  # an id warned about

    def clean_received(self) -> date:
        if self.cleaned_data["received"] > timezone.localdate():
            raise forms.ValidationError(gettext("That day has not come yet."))
        return self.cleaned_data["received"]


class ChangeForm(filters.Filters):
    owner = forms.ChoiceField(label=_("Owner"), required=False)
    due = filters.day_field(_("Deadline"), required=True)
    note = _note_field()
    version = forms.DateTimeField(widget=forms.HiddenInput)


class CloseForm(filters.Filters):
    outcome = forms.ChoiceField(label=_("Outcome"), widget=forms.RadioSelect)
    note = _note_field()
    version = forms.DateTimeField(widget=forms.HiddenInput)

    def clean(self) -> None:
        if self.cleaned_data.get("outcome") == "refused" and self.cleaned_data.get("note") == "":
            self.add_error("note", _("Give the grounds of the refusal."))


class LinkForm(forms.Form):
    reason = forms.CharField(
        label=_("Reason"),
        max_length=review.MAX_REASON,
        help_text=_("Such as how you checked who is asking. The person can read it."),
    )


@staff_view(ANY_ROLE, "GET", "POST")
def listing(request: StaffRequest) -> HttpResponse:
    """An id is posted, so that it reaches no address bar or history."""
    actor, form = request.actor, filters.FindForm(posted(request))
    show, person_id = filters.chosen(request, _SHOWN), uuid_in_query(request, "person_id")
    if form.is_valid():
        show, wanted = "all", casework.Wanted(user_id=form.cleaned_data["user_id"])
        found = Page(casework.listing(actor, wanted, paging(request, 500)).items)
    else:
        asked = {
            "kind": show if show in KINDS else None,
            "person_id": person_id and str(person_id),
            "pending": show == "pending",
            "overdue": show == "overdue",
        }
        found = casework.listing(actor, parse(casework.Wanted, asked), paging(request, 25))
    context = {"form": form, "choices": _SHOWN, "show": show, "person_id": person_id, "next": found.cursor}
    return frame.page(
        request, "requests", "console/requests.html", entries=entries(actor, found.items), **context
    )


@staff_view(ANY_ROLE, "GET")
def show(request: StaffRequest, request_id: UUID) -> HttpResponse:
    row = casework.get(request.actor, request_id)
    person = casework.person_of(row)
    if person:
        row.person_id = person.id
    context = {
        "entry": entries(request.actor, [row])[0],
        "row": row,
        "note": register.note_of(row),
        "person": person,
        "link_is_live": access_links.has_live_link(row, person),
        "receipt": receipts.of_person(request.actor, row.person_id) if row.person_id and not person else None,
    }
    return frame.page(request, "requests", "console/request.html", **context)


@staff_view(ANY_ROLE, "GET", "POST")
def record(request: StaffRequest) -> HttpResponse:
    actor = request.actor
    form = RecordForm(posted(request), initial={"received": timezone.localdate(), "owner": actor.name})
    form.offer("owner", _owner_choices(actor))
    if form.is_valid():
        _warn_of_an_unknown_id(actor, form)
    if not form.is_valid():
        return render(request, "console/dialogs/request_record.html", {"form": form})
    given = form.cleaned_data
    new = {name: given[name] or None for name in ("user_id", "kind", "owner", "note")}
    new["received_at"] = min(timezone.now(), _end_of(given["received"])).isoformat()
    row = casework.record(actor, parse(casework.NewRequest, new), received_on=given["received"])
    return replies.done(request, _("The request is recorded."), go=address(request, "request", row.id))


@staff_view(ANY_ROLE, "GET", "POST")
def change(request: StaffRequest, request_id: UUID) -> HttpResponse:
    row = casework.get(request.actor, request_id)
    version, due = row.changed_at.isoformat(), timezone.localdate(row.due_at)
    initial = {"owner": row.owner, "due": due, "note": register.note_of(row), "version": version}
    form = ChangeForm(posted(request), initial=initial)
    form.offer("owner", _owner_choices(request.actor, row.owner))
    if form.is_valid() and form.cleaned_data["due"] < row.day_received:
        form.add_error("due", _("The deadline is before the request was received."))
    if not form.is_valid():
        return render(request, "console/dialogs/request_change.html", {"form": form})
    given = form.cleaned_data
    changes = {"owner": given["owner"] or None, "note": given["note"]}
    if given["due"] != due:
        changes["due_at"] = _end_of(given["due"]).isoformat()
    try:
        wanted = parse(casework.RequestChange, changes)
        casework.change(request.actor, request_id, wanted, as_of=given["version"])
    except Conflict:
        return replies.outdated(request)
    return replies.done(request, _("Saved."))


@staff_view(ANY_ROLE, "GET", "POST")
def close(request: StaffRequest, request_id: UUID) -> HttpResponse:
    row = casework.get(request.actor, request_id)
    person = casework.person_of(row)
    form = CloseForm(posted(request), initial={"version": row.changed_at.isoformat()})
    offered = casework.outcomes_for(row, is_stored=person is not None)
    form.offer("outcome", [(name, OUTCOMES[name]) for name in offered])
    if not form.is_valid():
        context = {"form": form, "row": row, "link_is_live": access_links.has_live_link(row, person)}
        return render(request, "console/dialogs/request_close.html", context)
    closing = {name: form.cleaned_data[name] for name in ("outcome", "note")}
    try:
        wanted = parse(casework.Closing, closing)
        casework.close(request.actor, request_id, wanted, as_of=form.cleaned_data["version"])
    except Conflict:
        return replies.outdated(request)
    return replies.done(request, _("The request is closed."))


@staff_view(REVIEWER, "GET", "POST")
def access_link(request: StaffRequest, person_id: UUID) -> HttpResponse:
    listed, counts = directory.profile(request.actor, person_id)
    form = LinkForm(posted(request))
    if not form.is_valid():
        context = {"form": form, "name": listed.name, "counts": counts}
        return render(request, "console/dialogs/access_link.html", context)
    reason, request_id = form.cleaned_data["reason"], uuid_in_query(request, "request")
    link = access_links.issue(request.actor, person_id, reason, request_id)
    text = gettext("It works once, until %(time)s. Give it only to the person.")
    text %= {"time": wording.day_and_clock(link.expires_at)}
    return issuers.marking(frame.secret(request, _("Copy the link"), text, link.url), request.user.pk)


def entries(actor: Actor, rows: list[RightsRequest]) -> list[Entry]:
    names = directory.names(actor, [row.person_id for row in rows])
    return [
        Entry(
            row,
            names.get(row.person_id, gettext("Erased person")) if row.person_id else gettext("Unknown ID"),
        )
        for row in rows
    ]


def _warn_of_an_unknown_id(actor: Actor, form: RecordForm) -> None:
    """A slip of the finger would end in telling someone, wrongly, that nothing is stored of them."""
    user_id = form.cleaned_data["user_id"]
    if people.get(actor, user_id) is None and form.cleaned_data["unknown"] != user_id:
        form.data = {**{name: form.data[name] for name in form.data}, "unknown": user_id}
        form.add_error(
            "user_id", _("Nothing is stored under exactly that ID. Check it, or record it as it is.")
        )


def _end_of(day: date) -> datetime:
    return datetime.combine(day, time(23, 59, 59), timezone.get_current_timezone())
