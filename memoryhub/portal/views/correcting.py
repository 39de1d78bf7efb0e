"""Adding a fact, and correcting a memory. An edit from a stale page is never lost."""

from itertools import groupby
from typing import Any
from uuid import UUID

from django import forms
from django.http import HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from memoryhub.core import catalogue, phrasing
from memoryhub.core.bodies import Claim
from memoryhub.core.models import Kind
from memoryhub.core.outline import Item
from memoryhub.editing import edits
from memoryhub.errors import Conflict, HubError, Invalid, NotFound, Rejected
from memoryhub.facts import facts
from memoryhub.inputs import MAX_MESSAGE, parse
from memoryhub.pages import failures, replies, wording
from memoryhub.portal import browsing, typed_values
from memoryhub.portal.views.access import PortalRequest, signed_in
from memoryhub.portal.views.cards import EPISODE_PARTS, Card
from memoryhub.shapes.parts import typed_text, with_typed_text

_NOT_OFFERED = ("noticed", "notes")
_ONE_LINE = 80
EDITED = ("title", "goal", *EPISODE_PARTS)
_BEFORE_REASON = " — "
_HELP = {
    Kind.FACT: _("Type the right answer alone, or a whole sentence."),
    Kind.MESSAGE: _("The old words are replaced for good, and what was learnt from them is corrected too."),
}


class AddForm(forms.Form):
    key = forms.ChoiceField(label=_("What is it about?"))
    value = forms.CharField(
        label=_("What should be remembered?"),
        max_length=MAX_MESSAGE,
        widget=forms.Textarea({"rows": 3, "autofocus": True}),
    )

    def __init__(self, request: PortalRequest, data: Any = None, **options: Any) -> None:
        super().__init__(data, **options)
        self.fields["key"].choices = _keys(request)  # type: ignore[attr-defined]


class CorrectionForm(forms.Form):
    target = forms.UUIDField(widget=forms.HiddenInput)
    version = forms.IntegerField(widget=forms.HiddenInput)
    key = forms.CharField(widget=forms.HiddenInput, required=False)  # in case it has to be added anew
    value = forms.CharField(label=_("What is right?"), max_length=MAX_MESSAGE)


@signed_in("GET", "POST")
def add(request: PortalRequest) -> HttpResponse:
    form = AddForm(request, request.POST or None)
    if form.is_valid():
        try:
            typed = Claim(catalogue.SELF, form.cleaned_data["key"], form.cleaned_data["value"], None)
            facts.write(request.actor, None, parse(facts.NewFact, _key_and_value(request, typed)))
        except (Invalid, Rejected) as error:
            _refuse(form, error)
        else:
            return replies.done(request, _("Remembered."))
    return render(request, "portal/dialogs/add.html", {"form": form})


@signed_in("GET", "POST")
def correct(request: PortalRequest, memory_id: UUID) -> HttpResponse:
    try:
        card = Card(browsing.latest(request.actor, memory_id), request.actor)
    except NotFound:
        if request.method == "GET" or "HX-Request" not in request.headers:
            raise
        return _offer_to_add(request, gettext("This is no longer remembered. You can add what you typed."))
    if card.row.kind == Kind.EPISODE:
        return _edit_episode(request, card)
    if not card.editable:
        return _offer_to_add(request, gettext("This can no longer be corrected. You can add it anew."))
    form = _correction_form(request, card)
    if form.is_valid() and _corrected(request, card, form):
        moved = card.id != memory_id and str(memory_id) in request.headers.get("HX-Current-URL", "")
        return replies.done(request, _("Corrected."), go=card.url if moved else None)
    return render(request, "portal/dialogs/correct.html", {"form": form, "card": card})


def _correction_form(request: PortalRequest, card: Card) -> CorrectionForm:
    if card.row.kind == Kind.FACT:
        key, value = card.view.as_fact.key, card.view.as_fact.value
    else:
        key, value = None, typed_text(card.view.as_message.content)
    initial = {"target": card.id, "version": card.row.version, "key": key}
    form = CorrectionForm(request.POST or None, initial={**initial, "value": "" if card.masked else value})
    typed = value + request.POST.get("value", "")
    if len(typed) > _ONE_LINE or "\n" in typed:
        form.fields["value"].widget = forms.Textarea({"rows": 4})
    form.fields["value"].help_text = _HELP[Kind(card.row.kind)]
    form.fields["value"].widget.attrs["autofocus"] = True
    return form


def _corrected(request: PortalRequest, card: Card, form: CorrectionForm) -> bool:
    given = form.cleaned_data
    if given["target"] != card.id:
        rebase(form, card)
        return False
    typed, version = given["value"].replace("\r\n", "\n"), given["version"]
    try:
        if card.row.kind == Kind.FACT:
            _correct_fact(request, card, form, typed)
        else:
            change = {"content": with_typed_text(card.view.as_message.content, typed), "version": version}
            edits.edit(request.actor, card.id, parse(edits.MessagePatch, change))
    except Conflict:
        rebase(form, card)
    except (Invalid, Rejected) as error:
        _refuse(form, error)
    return not form.errors


def _correct_fact(request: PortalRequest, card: Card, form: CorrectionForm, typed: str) -> None:
    fact, version = card.view.as_fact, form.cleaned_data["version"]
    change = _key_and_value(request, fact.claim._replace(value=typed))
    if change["key"] == fact.key:
        del change["key"]
    if change == {"value": fact.value} and typed != fact.value:
        form.add_error("value", gettext("That is remembered already. To say more, use “Add something”."))
    else:
        edits.edit(request.actor, card.id, parse(edits.FactPatch, {**change, "version": version}))


def _key_and_value(request: PortalRequest, typed: Claim) -> dict[str, str]:
    """A sentence that gives no value for the key is kept whole, as a note."""
    value = typed_values.value_in(browsing.own(request.actor), typed)
    if value is None:
        return {"key": typed_values.NOTE, "value": typed.value}
    return {"key": typed.key, "value": value}


def _offer_to_add(request: PortalRequest, notice: str) -> HttpResponse:
    typed = "\n".join(filter(None, (request.POST.get(name) for name in ("value", *EDITED))))
    form = AddForm(request, initial={"key": request.POST.get("key"), "value": typed})
    context = {"form": form, "notice": notice, "action": reverse("portal:add")}
    return render(request, "portal/dialogs/add.html", context)


def _keys(request: PortalRequest) -> list[tuple[str, Any]]:
    language = wording.language()
    specs = [spec for spec in catalogue.KEYS.values() if spec.group not in _NOT_OFFERED]
    grouped = groupby([*specs, *request.actor.policy.key_specs], lambda spec: spec.group)
    return [
        ("note", gettext("Anything at all")),
        *(
            (phrasing.group_label(group, language), [(spec.name, spec.label(language)) for spec in members])
            for group, members in grouped
        ),
    ]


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
            rows = min(len(lines) + 1, 5)
            widget = forms.Textarea({"rows": rows, "placeholder": _("One item on each line.")})
            self.fields[part] = forms.CharField(
                label=label, required=False, show_hidden_initial=True, widget=widget
            )

    def changes(self, card: Card) -> dict[str, Any]:
        given = {name: self.cleaned_data[name] for name in EDITED if self._was_edited(name)}
        for part in given.keys() & EPISODE_PARTS.keys():
            lines = filter(str.strip, given[part].splitlines())
            given[part] = [_line(line, card.outline[part]) for line in lines]
        return {**given, "version": self.cleaned_data["version"]}

    def _was_edited(self, name: str) -> bool:
        shown = self.data.get(f"initial-{name}", "").strip()
        return self.cleaned_data[name].splitlines() != shown.splitlines()


def _edit_episode(request: PortalRequest, card: Card) -> HttpResponse:
    form, stale = EpisodeForm(request.POST or None, card), False
    if form.is_valid():
        try:
            edits.edit_episode(request.actor, card.id, parse(edits.EpisodePatch, form.changes(card)))
        except Conflict:
            rebase(form, card)
            stale = True
        except (Invalid, Rejected) as error:
            _refuse(form, error)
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


def rebase(form: forms.Form, card: Card) -> None:
    """Keep what was typed, say that the memory has changed, and let the next save go through."""
    form.data = form.data.copy()  # type: ignore[attr-defined]
    form.data["version"] = card.row.version
    if "target" in form.fields:
        form.data["target"] = card.id
    notice = gettext(
        "This changed while you were editing, and now reads as shown. "
        "What you typed is still here: save again to use it."
    )
    form.add_error(None, notice)


def _refuse(form: forms.Form, error: HubError) -> None:
    if error.code == "masked_value":
        form.add_error(None, gettext("Part of that is hidden by asterisks. Type it out in full."))
    else:
        form.add_error(None, failures.wording(error))
