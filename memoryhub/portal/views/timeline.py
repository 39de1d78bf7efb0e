"""What happened when: the timeline of episodes, and conversations with their messages."""

from uuid import UUID

from django import forms
from django.http import HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils.translation import gettext_lazy as _

from memoryhub.core.models import Kind
from memoryhub.core.outline import CLOSABLE
from memoryhub.editing import edits
from memoryhub.errors import Conflict
from memoryhub.pages import replies
from memoryhub.pages.fields import paging, required
from memoryhub.portal import browsing, losses
from memoryhub.portal.views import frame, periods
from memoryhub.portal.views.access import PortalRequest, signed_in
from memoryhub.portal.views.cards import Card, cards
from memoryhub.portal.views.changing import agreed, warning

_EPISODE_FILTERS = {
    "": _("Everything"),
    "open": _("Still open"),
    "done": _("Finished"),
    "pinned": _("Pinned"),
}
_CONVERSATION_FILTERS = {"": _("Everything"), "open": _("Ongoing"), "closed": _("Finished")}
SPEAKERS = {"": _("Everything"), "user": _("You said"), "assistant": _("Assistant")}


class TickForm(forms.Form):
    part = forms.ChoiceField(choices=[(part, part) for part in CLOSABLE])
    index = forms.IntegerField(min_value=0)
    done = forms.BooleanField(required=False)
    version = forms.IntegerField()


@signed_in("GET")
def timeline(request: PortalRequest) -> HttpResponse:
    found = browsing.episodes(
        request.actor, frame.chosen_filter(request, _EPISODE_FILTERS), paging(request, 10)
    )
    context = {"cards": cards(request.actor, found.items), "filters": _EPISODE_FILTERS, "next": found.cursor}
    period = periods.applying(request.actor.policy, request.visit.person)[Kind.EPISODE]
    return frame.page(request, "portal/timeline.html", "timeline", period=period, **context)


@signed_in("POST")
def tick(request: PortalRequest, memory_id: UUID) -> HttpResponse:
    given = required(TickForm(request.POST))
    try:
        edits.tick(request.actor, memory_id, **given)
    except Conflict:
        return replies.outdated(request)
    return replies.done(request, _("Ticked off.") if given["done"] else _("Open again."))


@signed_in("GET")
def conversations(request: PortalRequest) -> HttpResponse:
    actor = request.actor
    found = browsing.conversations(
        actor, frame.chosen_filter(request, _CONVERSATION_FILTERS), paging(request, 15)
    )
    listed = [(session, opener and Card(opener, actor)) for session, opener in found.items]
    context = {"conversations": listed, "filters": _CONVERSATION_FILTERS, "next": found.cursor}
    period = periods.applying(actor.policy, request.visit.person)[Kind.MESSAGE]
    return frame.page(request, "portal/conversations.html", "conversations", period=period, **context)


@signed_in("GET")
def conversation(request: PortalRequest, session_id: UUID) -> HttpResponse:
    actor = request.actor
    found = browsing.turns(actor, session_id, frame.chosen_filter(request, SPEAKERS), paging(request, 30))
    context = {"cards": cards(actor, found.items), "filters": SPEAKERS, "next": found.cursor}
    return frame.page(request, "portal/conversation.html", "conversations", **context)


@signed_in("GET", "POST")
def delete_conversation(request: PortalRequest, session_id: UUID) -> HttpResponse:
    actor, is_sent = request.actor, request.method == "POST"
    keep_facts = is_sent and "learnt" not in request.POST
    if is_sent and losses.forget_conversation(actor, session_id, agreed(request), keep_facts=keep_facts):
        go = reverse("portal:conversations") if request.GET.get("leave") else None
        return replies.done(request, _("The conversation is deleted."), go=go)
    loss = losses.of_conversation(actor, session_id)
    context = {**warning(request, loss), "counts": loss.counts, "keep_facts": keep_facts}
    return render(request, "portal/dialogs/delete_conversation.html", context)
