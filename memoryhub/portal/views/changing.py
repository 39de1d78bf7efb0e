"""One-click changes, which can be undone, and forgetting, which asks first."""

from typing import Any
from uuid import UUID

from django.http import HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils.translation import gettext_lazy as _

from memoryhub.core.actors import Actor
from memoryhub.editing import confirmations
from memoryhub.errors import Conflict, NotFound
from memoryhub.pages import replies
from memoryhub.pages.fields import selection
from memoryhub.pages.replies import Undo
from memoryhub.pages.shown import shortened
from memoryhub.portal import bulk_actions
from memoryhub.portal.bulk_actions import Loss
from memoryhub.portal.views.access import PortalRequest, signed_in
from memoryhub.portal.views.cards import CHANGES, Card, cards
from memoryhub.rights.previews import Excerpt, Preview

_SENTENCES_LISTED = 200
_LONGEST_LISTED = 400  # characters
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
    ids = [memory_id] if memory_id else selection(request)
    changed = bulk_actions.change(request.actor, ids, _SETTINGS[name])
    back = reverse("portal:change_several", args=[CHANGES[name].opposite])
    undo = Undo(back, {"id": " ".join(map(str, changed))}) if changed else None
    return replies.done(request, CHANGES[name].done, undo=undo)


@signed_in("POST")
def shelve(request: PortalRequest, name: str, memory_id: UUID) -> HttpResponse:
    """Archive or un-archive a fact. `name` is the route's: "archive" or "restore"."""
    try:
        if name == "archive":
            confirmations.archive(request.actor, memory_id)
        else:
            bulk_actions.bring_back(request.actor, memory_id)
    except Conflict:
        return replies.outdated(request)
    undo = Undo(reverse(f"portal:{CHANGES[name].opposite}", args=[memory_id]))
    return replies.done(request, CHANGES[name].done, undo=undo)


@signed_in("GET", "POST")
def forget(request: PortalRequest, memory_id: UUID | None = None) -> HttpResponse:
    ids = [memory_id] if memory_id else selection(request)
    if request.method == "GET":
        context = warning(request.actor, bulk_actions.preview_forgetting(request.actor, ids))
        return render(request, "portal/dialogs/forget.html", {**context, "count": len(ids)})
    bulk_actions.forget(request.actor, ids)
    go = reverse("portal:remembered") if request.GET.get("leave") else None
    return replies.done(request, _("Forgotten."), go=go)


def warning(actor: Actor, loss: Loss) -> dict[str, object]:
    parts = {"chosen": loss.chosen, "facts": loss.facts, "episodes": loss.episodes}
    named = {name: {"cards": cards(actor, part.views), "more": part.more} for name, part in parts.items()}
    return {**named, **excerpts(actor, loss.elsewhere), "held": loss.legal_hold}


def excerpts(actor: Actor, preview: Preview) -> dict[str, object]:
    """Each wording once, though a summary or a note may repeat it."""

    def line_of(excerpt: Excerpt) -> str:
        if not excerpt.whole:
            return shortened(excerpt.text, _LONGEST_LISTED)
        return excerpt.view.fields.get("clause") or Card(excerpt.view, actor).summary

    def listed(found: list[Excerpt]) -> dict[str, object]:
        distinct: dict[str, str] = {}
        for line in map(line_of, found):
            distinct.setdefault(line.casefold().rstrip(".。!！?？"), line)
        lines = list(distinct.values())
        shown = [{"summary": line} for line in lines[:_SENTENCES_LISTED]]
        return {"cards": shown, "more": len(lines) - len(shown)}

    return {"destroyed": listed(preview.destroyed), "hidden": listed(preview.hidden)}
