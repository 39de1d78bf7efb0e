"""The recall lab: one query, run as one key, with every score taken apart."""

from dataclasses import dataclass
from typing import Any
from uuid import UUID

from django import forms
from django.http import HttpResponse
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy

from memoryhub.console import recall_lab
from memoryhub.console.views import events, filters, frame
from memoryhub.console.views.access import ANY_ROLE, StaffRequest, staff_view
from memoryhub.console.views.items import Item, items
from memoryhub.core.actors import Actor
from memoryhub.core.bodies import MENTION_MASK
from memoryhub.core.paging import Paging
from memoryhub.errors import NotFound
from memoryhub.inputs import MAX_QUERY, parse
from memoryhub.pages import wording
from memoryhub.pages.fields import posted, uuid_in_query
from memoryhub.search.ranking.calibration import DEFAULT_MIN_SCORE
from memoryhub.search.recall import Ask

PARTS = {
    "meaning": pgettext_lazy("score", "Meaning"),
    "words": pgettext_lazy("score", "Keywords"),
    "second_hop": pgettext_lazy("score", "Linked to a best match"),
    "neighbours": pgettext_lazy("score", "Nearby turns"),
    "session": pgettext_lazy("score", "Conversation"),
    "speaker": pgettext_lazy("score", "Speaker"),
    "time": pgettext_lazy("score", "Time"),
    "form": pgettext_lazy("score", "Form"),
    "standing": pgettext_lazy("score", "Fact or outdated"),
    "recency": pgettext_lazy("score", "Recency"),
    "decay": pgettext_lazy("score", "Decay"),
    "question": pgettext_lazy("score", "One of several questions"),
    "supersedes": pgettext_lazy("score", "Replaces a message"),
}
_CUTS = {
    "min_score": _("Under the lowest score"),
    "limit": _("Beyond the limit"),
    "on_request": _("Only when asked about"),
}
_OPENINGS = {
    "withheld": _("Withheld from this key: its clearance is too low, and no consent opens it"),
    "clearance": _("This key is cleared for it, and you are not"),
    "consent": _("The person's consent opens it to this key, and not to you"),
    "asked": _("The person asked this key to remember it"),
}
_UNUSED = {
    "restricted": _("Use of this person's memory is restricted"),
    "held": _("Held until the person consents"),
    "never": _("Never shown to an agent"),
    "unconfirmed": _("Waiting for the person to confirm"),
    "archived": _("Faded or put away"),
    "guess": _("Guesses, which the person has turned off"),
    "paused": _("Said while memory was paused"),
    "superseded": _("Superseded or ended, so it no longer holds"),
    "future": _("It does not hold yet"),
    "implicit": _("Noticed in passing, and the policy has implicit facts off"),
}
_CAUSES = {
    **_CUTS,
    **_OPENINGS,
    **_UNUSED,
    "returned": _("Returned"),
    "no_match": _("Other memories match the query better, so it was not even scored"),
    "note": _("It repeats a message, which is searched in its place"),
    "expired": _("Its lifespan has run out"),
    "deleted": _("It has expired, or been forgotten or deleted"),
    "unknown": _("This person has no memory with that ID"),
}
_CHOICES_A_PAGE = 20


class LabForm(filters.Filters):
    query = forms.CharField(label=_("Query"), max_length=MAX_QUERY)
    user_id = filters.user_id_field(required=False)
    key = forms.TypedChoiceField(label=_("Run as key"), coerce=UUID)
    limit = forms.IntegerField(label=_("Limit"), min_value=1, max_value=50, initial=5)
    min_score = forms.FloatField(label=_("Lowest score"), min_value=0, max_value=1, initial=DEFAULT_MIN_SCORE)
    memory = forms.UUIDField(label=_("Memory ID to explain"), required=False)

    def __init__(self, actor: Actor, person_id: UUID | None, data: Any) -> None:
        """`person_id` is whom to ask about when no user ID is typed."""
        super().__init__(data)
        self.usable_keys = recall_lab.usable_keys(actor)
        labels = [
            (key.id, f"{key.name} · {wording.LEVELS[key.clearance]} · {key.prefix}…")
            for key in self.usable_keys
        ]
        self.offer("key", labels)
        self.fields["user_id"].required = person_id is None
        self.fields["user_id"].widget.attrs["placeholder"] = events.person_called(actor, person_id)


@dataclass(frozen=True)
class Bar:
    """One part of a score, drawn from the middle of a box 100 wide."""

    name: Any
    value: str
    x: float
    width: float
    against: bool


@staff_view(ANY_ROLE, "GET", "POST")
def lab(request: StaffRequest) -> HttpResponse:
    """A query is posted, so that it reaches no address bar or history."""
    actor, person_id = request.actor, uuid_in_query(request, "person_id")
    data = posted(request)
    if data and "pick" in data:
        data = data.copy()
        data.setlist("memory", data.getlist("pick"))
    form = LabForm(actor, person_id, data)
    form.initial["memory"] = uuid_in_query(request, "memory_id")
    context: dict[str, Any] = {"form": form, "has_keys": bool(form.usable_keys)}
    if form.is_valid():
        given = form.cleaned_data
        ask = parse(Ask, {"query": given["query"], "limit": given["limit"], "min_score": given["min_score"]})
        who = given["user_id"] or person_id or ""
        try:
            trial = recall_lab.run(
                actor, given["key"], who, ask, pick=given["memory"], browse=_browsing(request)
            )
        except NotFound:
            form.add_error("user_id", filters.NOBODY)
        else:
            context |= _explained(actor, trial)
    return frame.page(request, "lab", "console/lab.html", **context)


def _browsing(request: StaffRequest) -> Paging | None:
    if "after" not in request.POST:
        return None
    return parse(Paging, {"limit": _CHOICES_A_PAGE, "cursor": request.POST["after"] or None})


def _explained(actor: Actor, trial: recall_lab.Trial) -> dict[str, Any]:
    scored = [*trial.results, *trial.cut, trial.picked.ranked if trial.picked else None]
    parts = (value for each in scored if each for value in each.explanation["parts"].values())
    widest = max(map(abs, parts), default=0) or 1
    return {
        "trial": trial,
        "results": [_ranked(actor, each, widest) for each in trial.results],
        "cut": [_ranked(actor, each, widest) for each in trial.cut],
        "hidden": [(Item(view, actor), _OPENINGS[opening]) for view, opening in trial.hidden],
        "beyond": [(floor, _OPENINGS[why], count) for (floor, why), count in sorted(trial.beyond.items())],
        "unused": [(_UNUSED[cause], count) for cause, count in trial.unused.items()],
        "picked": _picked(actor, trial.picked, widest) if trial.picked else None,
        "choices": items(actor, trial.choices.items) if trial.choices else [],
    }


def _picked(actor: Actor, picked: recall_lab.Picked, widest: float) -> dict[str, Any]:
    shown = {"item": picked.view and Item(picked.view, actor), "why": _CAUSES[picked.cause]}
    return _ranked(actor, picked.ranked, widest) | shown if picked.ranked else shown


def _ranked(actor: Actor, ranked: recall_lab.Ranked, widest: float) -> dict[str, Any]:
    parts = {name: value for name, value in ranked.explanation["parts"].items() if abs(value) >= 0.005}
    return {
        "item": Item(ranked.view, actor),
        "ranked": ranked,
        "why": _CUTS.get(ranked.cut or ""),
        "masked": [
            _UNUSED["never"] if name == MENTION_MASK else wording.category(name) for name in ranked.masked
        ],
        "bars": [_bar(name, value, 50 * abs(value) / widest) for name, value in parts.items()],
    }


def _bar(name: str, value: float, width: float) -> Bar:
    written = f"{value:+.2f}".replace("-", "−")
    left = 50 - width if value < 0 else 50
    return Bar(PARTS.get(name, name), written, round(left, 1), round(width, 1), against=value < 0)
