"""One-click changes, which can be undone, and forgetting, which asks first."""

from collections import defaultdict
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
from memoryhub.portal import browsing, bulk_actions, losses
from memoryhub.portal.losses import Loss, Some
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
    undo: Undo | None = Undo(reverse(f"portal:{CHANGES[name].opposite}", args=[memory_id]))
    try:
        if name == "archive":
            confirmations.archive(request.actor, memory_id)
        elif not bulk_actions.bring_back(request.actor, memory_id):
            undo = None  # Putting it away would not renew the request to forget it.
    except Conflict:
        return replies.outdated(request)
    return replies.done(request, CHANGES[name].done, undo=undo)


@signed_in("GET", "POST")
def forget(request: PortalRequest, memory_id: UUID | None = None) -> HttpResponse:
    ids = [memory_id] if memory_id else selection(request)
    if request.method == "POST" and losses.forget_memories(request.actor, ids, agreed(request)):
        go = reverse("portal:remembered") if request.GET.get("leave") else None
        return replies.done(request, _("Forgotten."), go=go)
    loss = losses.of_memories(request.actor, ids)
    context = {**warning(request, loss), "count": loss.chosen.total}
    return render(request, "portal/dialogs/forget.html", context)


def agreed(request: PortalRequest) -> str:
    """The mark of what the dialog said would go."""
    return request.POST.get("agreed", "")


def warning(request: PortalRequest, loss: Loss) -> dict[str, object]:
    """A warning that answers a POST replaces one that was out of date."""
    parts = {"chosen": loss.chosen, "facts": loss.facts, "episodes": loss.episodes}
    return {
        **{name: named(request.actor, part) for name, part in parts.items()},
        **excerpts(request.actor, loss.elsewhere),
        "held": loss.legal_hold,
        "mark": loss.mark,
        "changed": request.method == "POST",
    }


def named(actor: Actor, some: Some) -> dict[str, object]:
    return {"cards": cards(actor, some.views), "more": some.more}


def excerpts(actor: Actor, preview: Preview) -> dict[str, object]:
    """Each wording once, though a summary or a note may repeat it."""

    def line_of(excerpt: Excerpt) -> str:
        if not excerpt.whole:
            return shortened(excerpt.text, _LONGEST_LISTED)
        return excerpt.view.fields.get("clause") or Card(excerpt.view, actor).summary

    def listed(found: list[Excerpt]) -> dict[str, object]:
        distinct: dict[str, str] = {}
        for line in map(line_of, _without_clauses(found)):
            distinct.setdefault(line.casefold().rstrip(".。!！?？"), line)
        lines = list(distinct.values())
        shown = [{"summary": line} for line in lines[:_SENTENCES_LISTED]]
        return {"cards": shown, "more": len(lines) - len(shown)}

    return {"destroyed": listed(preview.destroyed), "hidden": listed(preview.hidden)}


def _without_clauses(found: list[Excerpt]) -> list[Excerpt]:
    by_memory: dict[UUID, set[str]] = defaultdict(set)
    for excerpt in found:
        by_memory[excerpt.view.id].add(excerpt.text)
    kept = {memory_id: browsing.outermost(texts) for memory_id, texts in by_memory.items()}
    return [excerpt for excerpt in found if excerpt.text in kept[excerpt.view.id]]
