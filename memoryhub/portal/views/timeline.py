"""Episodes: what was worked on, what was decided, and what is still open."""

from typing import Any
from uuid import UUID

from django import forms
from django.http import HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext_lazy as _

from memoryhub.core.outline import CLOSABLE, Item
from memoryhub.editing import edits
from memoryhub.errors import Conflict, Invalid, Rejected
from memoryhub.inputs import parse
from memoryhub.pages import replies
from memoryhub.pages.fields import required
from memoryhub.portal import browsing
from memoryhub.portal.views import fields, frame
from memoryhub.portal.views.access import PortalRequest, signed_in
from memoryhub.portal.views.cards import EPISODE_PARTS, Card, cards

FILTERS = {"": _("Everything"), "open": _("Still open"), "done": _("Finished"), "pinned": _("Pinned")}
EDITED = ("title", "goal", *EPISODE_PARTS)
_BEFORE_REASON = " — "


class TickForm(forms.Form):
    part = forms.ChoiceField(choices=[(part, part) for part in CLOSABLE])
    index = forms.IntegerField(min_value=0)
    done = forms.BooleanField(required=False)
    version = forms.IntegerField()


class EpisodeForm(forms.Form):
    """Carries what it first showed, so that saving touches only what the person changed."""

    version = forms.IntegerField(widget=forms.HiddenInput)
    title = forms.CharField(label=_("Title"), max_length=255, show_hidden_initial=True)
    goal = forms.CharField(
        label=_("Goal"),
        max_length=2_000,
        required=False,
        show_hidden_initial=True,
        widget=forms.Textarea({"rows": 2}),
    )

    def __init__(self, data: Any, card: Card) -> None:
        outline = card.outline
        initial = {"version": card.row.version, "title": outline.title.text, "goal": outline.goal.text}
        super().__init__(data, initial=initial)
        for part, label in EPISODE_PARTS.items():
            lines = [_as_typed(item) for item in outline[part]]
            self.initial[part] = "\n".join(lines)
            widget = forms.Textarea(
                {"rows": min(len(lines) + 1, 5), "placeholder": _("One item on each line.")}
            )
            self.fields[part] = forms.CharField(
                label=label, required=False, show_hidden_initial=True, widget=widget
            )

    def changes(self, card: Card) -> dict[str, Any]:
        given = {name: self.cleaned_data[name] for name in EDITED if self._was_edited(name)}
        for part in given.keys() & EPISODE_PARTS.keys():
            given[part] = [
                _line(line, card.outline[part]) for line in given[part].splitlines() if line.strip()
            ]
        return {**given, "version": self.cleaned_data["version"]}

    def _was_edited(self, name: str) -> bool:
        return (
            self.cleaned_data[name].splitlines() != self.data.get(f"initial-{name}", "").strip().splitlines()
        )


@signed_in("GET")
def timeline(request: PortalRequest) -> HttpResponse:
    found = browsing.episodes(request.actor, frame.chosen_filter(request, FILTERS), frame.paging(request, 10))
    context = {"cards": cards(request.actor, found.items), "filters": FILTERS, "next": found.cursor}
    return frame.page(request, "portal/timeline.html", "timeline", **context)


@signed_in("POST")
def tick(request: PortalRequest, memory_id: UUID) -> HttpResponse:
    given = required(TickForm(request.POST))
    try:
        edits.tick(request.actor, memory_id, **given)
    except Conflict:
        return replies.outdated(request)
    return replies.done(request, _("Ticked off.") if given["done"] else _("Open again."))


def edit(request: PortalRequest, card: Card) -> HttpResponse:
    form, stale = EpisodeForm(request.POST or None, card), False
    if form.is_valid():
        try:
            edits.edit_episode(request.actor, card.id, parse(edits.EpisodePatch, form.changes(card)))
        except Conflict:
            fields.rebase(form, card)
            stale = True
        except (Invalid, Rejected) as error:
            fields.refuse(form, error)
        else:
            return replies.done(request, _("Saved."))
    return render(request, "portal/dialogs/episode.html", {"form": form, "card": card, "stale": stale})


def _as_typed(item: Item) -> str:
    return " ".join(_BEFORE_REASON.join(filter(None, [item.text, item.reason])).split())


def _line(typed: str, stored: tuple[Item, ...]) -> dict[str, Any]:
    for item in stored:
        if typed.strip() == _as_typed(item):
            return {"text": item.text, "reason": item.reason, "done": item.done}
    text, _dash, reason = typed.partition(_BEFORE_REASON)
    return {"text": text.strip(), "reason": reason.strip()}
