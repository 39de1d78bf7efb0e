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
from memoryhub.core.models import Kind
from memoryhub.editing import edits
from memoryhub.errors import Conflict, Invalid, NotFound, Rejected
from memoryhub.facts import facts
from memoryhub.inputs import MAX_MESSAGE, parse
from memoryhub.pages import replies, wording
from memoryhub.portal import browsing
from memoryhub.portal.views import fields, timeline
from memoryhub.portal.views.access import PortalRequest, signed_in
from memoryhub.portal.views.cards import Card
from memoryhub.shapes.parts import typed_text, with_typed_text

_NOT_OFFERED = ("noticed", "notes")
_ONE_LINE = 80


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
            facts.write(request.actor, None, parse(facts.NewFact, form.cleaned_data))
        except (Invalid, Rejected) as error:
            fields.refuse(form, error)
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
        return timeline.edit(request, card)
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
    form.fields["value"].widget.attrs["autofocus"] = True
    return form


def _corrected(request: PortalRequest, card: Card, form: CorrectionForm) -> bool:
    given = form.cleaned_data
    if given["target"] != card.id:
        fields.rebase(form, card)
        return False
    shape, name = (
        (edits.FactPatch, "value") if card.row.kind == Kind.FACT else (edits.MessagePatch, "content")
    )
    typed = with_typed_text(card.view.as_message.content, given["value"].replace("\r\n", "\n"))
    try:
        edits.edit(request.actor, card.id, parse(shape, {name: typed, "version": given["version"]}))
    except Conflict:
        fields.rebase(form, card)
    except (Invalid, Rejected) as error:
        fields.refuse(form, error)
    return not form.errors


def _offer_to_add(request: PortalRequest, notice: str) -> HttpResponse:
    typed = "\n".join(filter(None, (request.POST.get(name) for name in ("value", *timeline.EDITED))))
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
