"""One person's three layers, and who has read them."""

from collections.abc import Callable
from typing import Any
from uuid import UUID

from django import forms
from django.http import HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext_lazy as _

from memoryhub.errors import NotFound
from memoryhub.services.auditing import audit_trail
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

_TABS = {
    "facts": _("Facts"),
    "timeline": _("Fact history"),
    "sessions": _("Conversations"),
    "episodes": _("Episodes"),
    "readers": _("Readers"),
}
_FACT_STATUSES = {name: STATUSES[name] for name in ("current", "pending", "archived")}


class _SessionChoice(forms.Form):
    session = forms.UUIDField(required=False)


@staff_view(ANY_ROLE, "GET")
def person(request: StaffRequest, person_id: UUID) -> HttpResponse:
    try:
        listed, counts = directory.profile(request.actor, person_id)
    except NotFound:
        if receipt := receipts.of_person(request.actor, person_id):
            return redirect(address(request, "receipt", receipt.id))
        raise
    tab = filters.chosen(request, _TABS, "tab")
    context = {"person": listed.person, "name": listed.name, "counts": counts, "tabs": _TABS, "tab": tab}
    return frame.page(request, "people", "console/person.html", **context, **_LAYERS[tab](request, person_id))


def _memories(request: StaffRequest, found: Page[View]) -> dict[str, Any]:
    return {"items": items(request.actor, found.items), "next": found.cursor}


def _facts(request: StaffRequest, person_id: UUID) -> dict[str, Any]:
    status: Any = filters.chosen(request, _FACT_STATUSES)
    found = facts.listing(request.actor, person_id, filters.paging(request), status=status)
    return {**_memories(request, found), "choices": _FACT_STATUSES, "show": status}


def _timeline(request: StaffRequest, person_id: UUID) -> dict[str, Any]:
    return _memories(request, directory.fact_timeline(request.actor, person_id, filters.paging(request)))


def _episodes(request: StaffRequest, person_id: UUID) -> dict[str, Any]:
    return _memories(request, episodes.listing(request.actor, person_id, filters.paging(request, 20)))


def _sessions(request: StaffRequest, person_id: UUID) -> dict[str, Any]:
    actor, choice = request.actor, _SessionChoice(request.GET)
    if not choice.is_valid():
        raise NotFound("There is no such session.")
    if session := choice.cleaned_data["session"]:
        return {
            **_memories(request, messages.listing(actor, person_id, session, filters.paging(request))),
            "session": session,
        }
    found = sessions.listing(actor, person_id, filters.paging(request, 25))
    named = [(each, directory.masked_id(actor, each.session_id, each.row.id)) for each in found.items]
    return {"sessions": named, "next": found.cursor}


def _readers(request: StaffRequest, person_id: UUID) -> dict[str, Any]:
    wanted = audit_trail.Wanted(person_id=person_id, action=audit_trail.ANY_READING)
    found = audit_trail.listing(request.actor, wanted, filters.paging(request, 25))
    return {"events": events.described(request.actor, found.items), "next": found.cursor}


_LAYERS: dict[str, Callable[[StaffRequest, UUID], dict[str, Any]]] = {
    "facts": _facts,
    "timeline": _timeline,
    "sessions": _sessions,
    "episodes": _episodes,
    "readers": _readers,
}
