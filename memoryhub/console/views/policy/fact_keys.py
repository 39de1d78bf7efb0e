"""The fact keys that a project adds to the built-in ones."""

from typing import Any

from django import forms
from django.http import HttpResponse
from django.shortcuts import render
from django.utils.translation import get_language_info
from django.utils.translation import gettext_lazy as _

from memoryhub.console.views import filters
from memoryhub.console.views.access import ADMIN, StaffRequest, staff_view
from memoryhub.console.views.policy import preview
from memoryhub.console.views.policy.changes import KEY_DECAYS
from memoryhub.console.views.policy.settings import Lines, ShownForm, unusable
from memoryhub.core import catalogue
from memoryhub.errors import Invalid, NotFound
from memoryhub.language import LANGUAGES
from memoryhub.pages import wording
from memoryhub.pages.fields import posted
from memoryhub.projects.policies import Patch, amended

Entries = dict[str, dict[str, Any]]  # as in the policy's `fact_keys`, by name


class FactKeyForm(ShownForm):
    name = forms.RegexField(
        r"^[a-z][a-z0-9]*(_[a-z0-9]+)*$",
        label=_("Name"),
        help_text=_("English words joined by underscores, such as loyalty_tier."),
    )
    synonyms = Lines(label=_("Synonyms"), help_text=_("Other names for it, one on each line."))
    cues = Lines(
        label=_("Cues"), help_text=_("Phrases that its value follows, such as “I ride on”. One on each line.")
    )
    decay = forms.ChoiceField(label=_("Fades like"), choices=KEY_DECAYS)
    multi = forms.BooleanField(label=_("A person can have several values at once"), required=False)

    def __init__(self, entries: Entries, name: str, data: Any) -> None:
        """`name` is the key to change, or empty for a new one."""
        entry = entries.get(name, {})
        super().__init__(data, initial={"decay": "preference", **entry, **entry.get("labels", {})})
        self.entries = entries
        for language in LANGUAGES:
            label = _("Label in %(language)s") % {
                "language": get_language_info(language.locale)["name_translated"]
            }
            self.fields[language] = forms.CharField(
                label=label, max_length=catalogue.MAX_PHRASE_LENGTH, required=False
            )
        self.order_fields(["name", *LANGUAGES])
        self.fields["name"].disabled = bool(name)
        self.catch_up()

    def clean_name(self) -> str:
        name = self.cleaned_data["name"]
        if name in self.entries and not self.fields["name"].disabled:
            raise forms.ValidationError(_("There is a key of that name already."))
        return name

    def clean(self) -> None:
        if not self.errors:
            try:
                amended({"fact_keys": list(self.entries.values())}, self.patch())
            except Invalid as error:
                raise unusable(error) from None

    def patch(self) -> Patch:
        """Names only this key, and only its changed parts. Null takes away a part that was emptied."""
        entry = {part: self.cleaned_data[part] or None for part in self.changed_data if part != "name"}
        if labels := {language: entry.pop(language) for language in LANGUAGES if language in entry}:
            entry["labels"] = labels
        return {"fact_keys": {self.cleaned_data["name"]: entry}}


def listed(request: StaffRequest) -> dict[str, Any]:
    """A project has at most 200, so they take one page."""
    form, language = filters.NameFilter(request.GET), wording.language()
    keys = [
        (spec, spec.label(language), KEY_DECAYS[spec.decay])
        for spec in request.actor.policy.key_specs
        if form.part.casefold() in " ".join([spec.name, *spec.labels.values(), *spec.synonyms]).casefold()
    ]
    return {"keys": keys, "filter": form}


@staff_view(ADMIN, "GET", "POST")
def edit(request: StaffRequest) -> HttpResponse:
    """Add a key, or change or remove one."""
    name = request.GET.get("name", "")
    entries = {entry["name"]: entry for entry in request.actor.policy.fact_keys}
    if name and name not in entries:
        raise NotFound("There is no such fact key.")
    if name and "remove" in request.POST:
        return preview.dialog(request, "keys", {"fact_keys": {name: None}})
    form = FactKeyForm(entries, name, posted(request))
    if form.is_valid():
        return preview.dialog(request, "keys", form.patch(), overtaken=form.overtaken)
    return render(request, "console/dialogs/fact_key.html", {"form": form, "name": name})
