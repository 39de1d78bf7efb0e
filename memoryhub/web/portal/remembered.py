"""The first page: facts by topic, and search."""

from itertools import groupby

from django.http import HttpResponse
from django.utils.translation import gettext_lazy as _

from memoryhub.models import Kind
from memoryhub.rules import catalogue, phrasing
from memoryhub.services.portal import browsing
from memoryhub.web import wording
from memoryhub.web.portal import frame
from memoryhub.web.portal.access import PortalRequest, signed_in
from memoryhub.web.portal.cards import Card, cards

FILTERS = {
    "": _("Everything"),
    "stated": _("You said"),
    "inferred": _("Guessed"),
    "pinned": _("Pinned"),
    "hushed": _("Not brought up"),
    "past": _("No longer true"),
    "archived": _("Put away"),
}
_KINDS = {Kind.FACT: _("What is remembered"), Kind.EPISODE: _("Timeline"), Kind.MESSAGE: _("Conversations")}
_PAGE = 30
_FOUND, _MORE_FOUND = 15, 100

Topics = list[tuple[object, list[Card]]]


@signed_in("GET", "POST")
def remembered(request: PortalRequest) -> HttpResponse:
    if query := request.POST.get("q", "").strip():
        return _search(request, query)
    found = browsing.facts(request.actor, frame.chosen_filter(request, FILTERS), frame.paging(request, _PAGE))
    topics = _by_topic(cards(request.actor, found.items))
    context = {"topics": topics, "filters": FILTERS, "next": found.cursor}
    return frame.page(request, "portal/remembered.html", "remembered", **context)


def _by_topic(facts: list[Card]) -> Topics:
    return [
        (phrasing.group_label(catalogue.GROUPS[topic], wording.language()), list(members))
        for topic, members in groupby(facts, lambda card: card.row.topic)
    ]


def _search(request: PortalRequest, query: str) -> HttpResponse:
    more = "more" in request.POST
    found = cards(request.actor, browsing.search(request.actor, query, limit=_MORE_FOUND if more else _FOUND))
    by_kind = ((title, [card for card in found if card.row.kind == kind]) for kind, title in _KINDS.items())
    topics = [(title, members) for title, members in by_kind if members]
    context = {"query": query, "topics": topics, "more": more, "full": len(found) == _FOUND}
    return frame.page(request, "portal/remembered.html", "remembered", **context)
