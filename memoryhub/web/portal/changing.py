"""One-click changes, which can be undone, and forgetting, which asks first."""

from typing import Any
from uuid import UUID

from django.http import HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils.translation import gettext_lazy as _

from memoryhub.errors import Conflict, NotFound
from memoryhub.services.base.actors import Actor
from memoryhub.services.knowledge import confirmations
from memoryhub.services.portal import losses, tidying
from memoryhub.services.portal.losses import Loss
from memoryhub.web import replies
from memoryhub.web.fields import selection
from memoryhub.web.portal.access import PortalRequest, signed_in
from memoryhub.web.portal.cards import CHANGES, cards
from memoryhub.web.replies import Undo

_SETTINGS: dict[str, dict[str, Any]] = {
    "pin": {"pinned": True},
    "unpin": {"pinned": False},
    "hush": {"mention": "never"},
    "unhush": {"mention": None},
}


@signed_in("POST")
def change(request: PortalRequest, name: str, memory_id: UUID | None = None) -> HttpResponse:
    if name not in _SETTINGS:
        raise NotFound("There is no such change.")
    changed = tidying.change(request.actor, _chosen(request, memory_id), _SETTINGS[name])
    back = reverse("portal:change_several", args=[CHANGES[name].opposite])
    undo = Undo(back, {"id": " ".join(map(str, changed))}) if changed else None
    return replies.done(request, CHANGES[name].done, undo=undo)


@signed_in("POST")
def shelve(request: PortalRequest, name: str, memory_id: UUID) -> HttpResponse:
    """`name` is archive or restore."""
    try:
        if name == "archive":
            confirmations.archive(request.actor, memory_id)
        else:
            tidying.bring_back(request.actor, memory_id)
    except Conflict:
        return replies.outdated(request)
    undo = Undo(reverse(f"portal:{CHANGES[name].opposite}", args=[memory_id]))
    return replies.done(request, CHANGES[name].done, undo=undo)


@signed_in("GET", "POST")
def forget(request: PortalRequest, memory_id: UUID | None = None) -> HttpResponse:
    ids = _chosen(request, memory_id)
    if request.method == "GET":
        context = warning(request.actor, losses.of_memories(request.actor, ids))
        return render(request, "portal/dialogs/forget.html", {**context, "count": len(ids)})
    tidying.forget(request.actor, ids)
    go = reverse("portal:remembered") if request.GET.get("leave") else None
    return replies.done(request, _("Forgotten."), go=go)


def warning(actor: Actor, loss: Loss) -> dict[str, object]:
    parts = {"chosen": loss.chosen, "facts": loss.facts, "episodes": loss.episodes}
    named = {name: {"cards": cards(actor, part.views), "more": part.more} for name, part in parts.items()}
    return {**named, "held": loss.legal_hold}


def _chosen(request: PortalRequest, memory_id: UUID | None) -> list[UUID]:
    return [memory_id] if memory_id else selection(request.GET if "id" in request.GET else request.POST)
