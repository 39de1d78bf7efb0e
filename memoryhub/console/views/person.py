"""One person's three layers, and who has read them."""

from collections.abc import Callable
from typing import Any
from uuid import UUID

from django import forms
from django.http import HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext_lazy as _

from memoryhub.audit import trail
from memoryhub.console import directory
from memoryhub.console.views import events, filters, frame
from memoryhub.console.views.access import ANY_ROLE, StaffRequest, address, staff_view
from memoryhub.console.views.actions import ACTIONS
from memoryhub.console.views.items import SPEAKERS, STATUSES, items
from memoryhub.conversation import messages, sessions
from memoryhub.core.disclosure import View
from memoryhub.core.models.audit import READS
from memoryhub.core.paging import Page
from memoryhub.episodes import episodes
from memoryhub.errors import NotFound
from memoryhub.facts import facts
from memoryhub.projects import redaction
from memoryhub.rights import receipts

_TABS = {
    "facts": _("Facts"),
    "timeline": _("Fact history"),
    "sessions": _("Conversations"),
    "episodes": _("Episodes"),
    "readers": _("Readers"),
}
_FACTS = {name: STATUSES[name] for name in ("current", "pending", "archived")}
_VERSIONS = {"": filters.ALL, **{name: STATUSES[name] for name in ("current", "history", "future")}}
_EPISODES = {"": filters.ALL, "open": _("Unfinished"), "done": _("Finished")}
_TURNS = {"": filters.ALL, **SPEAKERS}
_READINGS = {"": filters.ALL, **{name: ACTIONS[name] for name in READS}}

Context = dict[str, Any]


class _SessionChoice(forms.Form):
    session = forms.UUIDField()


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


def _facts(request: StaffRequest, person_id: UUID) -> Context:
    status: Any = filters.chosen(request, _FACTS)
    found = facts.listing(request.actor, person_id, filters.paging(request), status=status)
    return _memories(request, found, _FACTS)


def _timeline(request: StaffRequest, person_id: UUID) -> Context:
    status = filters.chosen(request, _VERSIONS)
    found = directory.fact_timeline(request.actor, person_id, filters.paging(request), status=status)
    return _memories(request, found, _VERSIONS)


def _episodes(request: StaffRequest, person_id: UUID) -> Context:
    status: Any = filters.chosen(request, _EPISODES)
    found = episodes.listing(request.actor, person_id, filters.paging(request, 20), status=status)
    return _memories(request, found, _EPISODES)


def _sessions(request: StaffRequest, person_id: UUID) -> Context:
    if "session" in request.GET:
        return _conversation(request, person_id)
    actor, form = request.actor, filters.Days(request.GET)
    found: Page[sessions.SessionView] = Page()
    if form.is_valid():
        found = sessions.listing(actor, person_id, filters.paging(request, 25), **form.given())
    named = [(each, redaction.masked_id(actor, each.session_id, each.row.id)) for each in found.items]
    return {"sessions": named, "next": found.cursor, "form": form}


def _conversation(request: StaffRequest, person_id: UUID) -> Context:
    choice, role = _SessionChoice(request.GET), filters.chosen(request, _TURNS)
    if not choice.is_valid():
        raise NotFound("There is no such session.")
    session = choice.cleaned_data["session"]
    found = messages.listing(request.actor, person_id, session, filters.paging(request), role=role)
    return {**_memories(request, found, _TURNS), "session": session}


def _readers(request: StaffRequest, person_id: UUID) -> Context:
    show = filters.chosen(request, _READINGS)
    wanted = trail.Wanted(person_id=person_id, action=show or trail.ANY_READING)
    found = trail.listing(request.actor, wanted, filters.paging(request, 25))
    described = events.described(request.actor, found.items)
    return {"events": described, "next": found.cursor, "choices": _READINGS, "show": show}


def _memories(request: StaffRequest, found: Page[View], choices: dict[str, Any]) -> Context:
    chips = {"choices": choices, "show": filters.chosen(request, choices)}
    return {"items": items(request.actor, found.items), "next": found.cursor, **chips}


_LAYERS: dict[str, Callable[[StaffRequest, UUID], Context]] = {
    "facts": _facts,
    "timeline": _timeline,
    "sessions": _sessions,
    "episodes": _episodes,
    "readers": _readers,
}
