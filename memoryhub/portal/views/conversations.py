"""Sessions and their messages."""

from uuid import UUID

from django.http import HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils.translation import gettext_lazy as _

from memoryhub.core.models import Kind
from memoryhub.pages import replies
from memoryhub.portal import browsing, bulk_actions
from memoryhub.portal.views import frame, periods
from memoryhub.portal.views.access import PortalRequest, signed_in
from memoryhub.portal.views.cards import Card, cards
from memoryhub.portal.views.changing import warning
from memoryhub.rights import forgetting

FILTERS = {"": _("Everything"), "open": _("Ongoing"), "closed": _("Finished")}
SPEAKERS = {"": _("Everything"), "user": _("You said"), "assistant": _("Assistant")}


@signed_in("GET")
def conversations(request: PortalRequest) -> HttpResponse:
    actor = request.actor
    found = browsing.conversations(actor, frame.chosen_filter(request, FILTERS), frame.paging(request, 15))
    listed = [(session, opener and Card(opener, actor)) for session, opener in found.items]
    context = {"conversations": listed, "filters": FILTERS, "next": found.cursor}
    period = periods.applying(actor.policy, request.visit.person)[Kind.MESSAGE]
    return frame.page(request, "portal/conversations.html", "conversations", period=period, **context)


@signed_in("GET")
def conversation(request: PortalRequest, session_id: UUID) -> HttpResponse:
    actor = request.actor
    found = browsing.turns(
        actor, session_id, frame.chosen_filter(request, SPEAKERS), frame.paging(request, 30)
    )
    context = {"cards": cards(actor, found.items), "filters": SPEAKERS, "next": found.cursor}
    return frame.page(request, "portal/conversation.html", "conversations", **context)


@signed_in("GET", "POST")
def delete(request: PortalRequest, session_id: UUID) -> HttpResponse:
    if request.method == "GET":
        loss = bulk_actions.preview_forgetting_session(request.actor, session_id)
        context = {**warning(request.actor, loss), "count": len(loss.chosen.views) + loss.chosen.more}
        return render(request, "portal/dialogs/delete_conversation.html", context)
    forgetting.forget_session(request.actor, None, session_id, keep_facts="learnt" not in request.POST)
    go = reverse("portal:conversations") if request.GET.get("leave") else None
    return replies.done(request, _("The conversation is deleted."), go=go)
