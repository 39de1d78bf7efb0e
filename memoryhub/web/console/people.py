"""Finding a person, and their three layers."""

from collections.abc import Callable
from typing import Any
from uuid import UUID

from django import forms
from django.http import HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy

from memoryhub.errors import NotFound
from memoryhub.services.auditing import audit_trail
from memoryhub.services.base import people as persons
from memoryhub.services.base.disclosure import View
from memoryhub.services.base.paging import Page
from memoryhub.services.console import directory
from memoryhub.services.conversation import messages, sessions
from memoryhub.services.episodic import episodes
from memoryhub.services.knowledge import facts
from memoryhub.services.privacy import receipts
from memoryhub.web.console import events, filters, frame
from memoryhub.web.console.access import ANY_ROLE, StaffRequest, address, staff_view
from memoryhub.web.console.items import STATUSES, items

STANDINGS = {
    "": _("Everyone"),
    "erasure_requested": _("Erasure waiting"),
    "legal_hold": _("Legal hold"),
    "restricted": _("Use restricted"),
    "paused": pgettext_lazy("person", "Paused"),
}
_TABS = {
    "facts": _("Facts"),
    "timeline": _("Fact history"),
    "sessions": _("Conversations"),
    "episodes": _("Episodes"),
    "readers": _("Readers"),
}
_FACT_STATUSES = {name: STATUSES[name] for name in ("current", "pending", "archived")}


class FindForm(forms.Form):
    user_id = filters.user_id_field()


@staff_view(ANY_ROLE, "GET", "POST")
def listing(request: StaffRequest) -> HttpResponse:
    """An id is posted, so that it reaches no address bar or history."""
    form = FindForm(request.POST if request.method == "POST" else None)
    if form.is_valid():
        if subject := persons.find(request.actor, form.cleaned_data["user_id"]):
            return redirect(address(request, "person", subject.id))
        if receipt := receipts.of_person(request.actor, form.cleaned_data["user_id"]):
            return redirect(address(request, "receipt", receipt.id))
        form.add_error("user_id", _("Nobody has exactly that ID. Case and spaces count."))
    show = frame.chosen(request, STANDINGS)
    found = directory.listing(request.actor, frame.paging(request, 25), standing=show)
    context = {"form": form, "people": found.items, "next": found.cursor, "choices": STANDINGS, "show": show}
    return frame.page(request, "people", "console/people.html", **context)


@staff_view(ANY_ROLE, "GET")
def person(request: StaffRequest, person_id: UUID) -> HttpResponse:
    try:
        listed, counts = directory.profile(request.actor, person_id)
    except NotFound:
        if receipt := receipts.of_person(request.actor, person_id):
            return redirect(address(request, "receipt", receipt.id))
        raise
    tab = frame.chosen(request, _TABS, "tab")
    context = {"person": listed.person, "name": listed.name, "counts": counts, "tabs": _TABS, "tab": tab}
    return frame.page(request, "people", "console/person.html", **context, **_LAYERS[tab](request, person_id))


def _memories(request: StaffRequest, found: Page[View]) -> dict[str, Any]:
    return {"items": items(request.actor, found.items), "next": found.cursor}


def _facts(request: StaffRequest, person_id: UUID) -> dict[str, Any]:
    status: Any = frame.chosen(request, _FACT_STATUSES)
    found = facts.listing(request.actor, person_id, frame.paging(request), status=status)
    return {**_memories(request, found), "choices": _FACT_STATUSES, "show": status}


def _timeline(request: StaffRequest, person_id: UUID) -> dict[str, Any]:
    return _memories(request, directory.fact_timeline(request.actor, person_id, frame.paging(request)))


def _episodes(request: StaffRequest, person_id: UUID) -> dict[str, Any]:
    return _memories(request, episodes.listing(request.actor, person_id, frame.paging(request, 20)))


class _SessionChoice(forms.Form):
    session = forms.UUIDField(required=False)


def _sessions(request: StaffRequest, person_id: UUID) -> dict[str, Any]:
    actor, choice = request.actor, _SessionChoice(request.GET)
    if not choice.is_valid():
        raise NotFound("There is no such session.")
    if session := choice.cleaned_data["session"]:
        return {
            **_memories(request, messages.listing(actor, person_id, session, frame.paging(request))),
            "session": session,
        }
    found = sessions.listing(actor, person_id, frame.paging(request, 25))
    named = [(each, directory.masked_id(actor, each.session_id, each.row.id)) for each in found.items]
    return {"sessions": named, "next": found.cursor}


def _readers(request: StaffRequest, person_id: UUID) -> dict[str, Any]:
    wanted = audit_trail.Wanted(person_id=person_id, action=audit_trail.ANY_READING)
    found = audit_trail.listing(request.actor, wanted, frame.paging(request, 25))
    return {"events": events.described(request.actor, found.items), "next": found.cursor}


_LAYERS: dict[str, Callable[[StaffRequest, UUID], dict[str, Any]]] = {
    "facts": _facts,
    "timeline": _timeline,
    "sessions": _sessions,
    "episodes": _episodes,
    "readers": _readers,
}
