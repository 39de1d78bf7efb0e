"""The first page: facts by topic, and search."""

from django import forms
from django.http import HttpResponse
from django.utils.translation import gettext_lazy as _

from memoryhub.pages.fields import paging, required
from memoryhub.portal import browsing
from memoryhub.portal.views import frame
from memoryhub.portal.views.access import PortalRequest, signed_in
from memoryhub.portal.views.cards import KINDS, by_topic, cards, with_followers

FILTERS = {
    "": _("Everything"),
    "stated": _("You said"),
    "inferred": _("Guessed"),
    "pinned": _("Pinned"),
    "hushed": _("Not brought up"),
    "past": _("No longer true"),
    "past_plans": _("Past plans"),
    "archived": _("Put away"),
}
_PAGE = 30
_MATCHES = (15, 100, 250, 500, 1_000)  # how many are shown at first, and after each "Show more"


class WideningForm(forms.Form):
    shown = forms.CharField(required=False)
    step = forms.IntegerField(min_value=0, required=False)


@signed_in("GET", "POST")
def remembered(request: PortalRequest) -> HttpResponse:
    if query := request.POST.get("q", "").strip():
        return _search(request, query)
    found = browsing.facts(request.actor, frame.chosen_filter(request, FILTERS), paging(request, _PAGE))
    topics = by_topic(cards(request.actor, found.items), browsing.acquaintances(request.actor, found.items))
    context = {"topics": topics, "filters": FILTERS, "next": found.cursor}
    return frame.page(request, "portal/remembered.html", "remembered", **context)


def _search(request: PortalRequest, query: str) -> HttpResponse:
    step = _step(request, query)
    found = cards(request.actor, browsing.search(request.actor, query, limit=_MATCHES[step]))
    by_kind = ((title, [card for card in found if card.row.kind == kind]) for kind, title in KINDS.items())
    topics = [(title, with_followers(members, members)) for title, members in by_kind if members]
    full, last = len(found) == _MATCHES[step], step == len(_MATCHES) - 1
    context = {"query": query, "topics": topics, "step": step, "full": full, "last": last}
    return frame.page(request, "portal/remembered.html", "remembered", **context)


def _step(request: PortalRequest, query: str) -> int:
    """How often more has been asked for. Other words start again from the few best."""
    given = required(WideningForm(request.POST))
    before = (given["step"] or 0) if given["shown"] == query else 0
    return min(before + ("more" in request.POST), len(_MATCHES) - 1)
