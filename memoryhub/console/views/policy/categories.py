"""The level and treatment of each category, and a project's own terms."""

from typing import Any

from django import forms
from django.http import HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext_lazy as _

from memoryhub.console.views.access import ADMIN, StaffRequest, staff_view
from memoryhub.console.views.policy import preview
from memoryhub.console.views.policy.changes import TREATMENTS
from memoryhub.console.views.policy.settings import Lines, PolicyForm, ShownForm, unusable
from memoryhub.core.policy import Treatment
from memoryhub.errors import NotFound
from memoryhub.pages import wording
from memoryhub.pages.fields import posted
from memoryhub.projects.policies import Patch
from memoryhub.sensitivity import CATEGORIES, CustomRule, check_rule

_LEVELS = [(level, wording.LEVELS[level]) for level in (1, 2, 3)]


class CategoriesForm(PolicyForm):
    def fill(self) -> None:
        for name, rule in self.policy.categories.items():
            label = wording.category(name)
            level = forms.TypedChoiceField(
                label=f"{label}: {_('Level')}", choices=_LEVELS, coerce=int, initial=rule.level
            )
            action = forms.ChoiceField(
                label=f"{label}: {_('Treatment')}", choices=TREATMENTS, initial=rule.action
            )
            self.fields |= {f"{name}-level": level, f"{name}-action": action}

    def rows(self) -> list[tuple[str, Treatment, Any, Any]]:
        rules = self.policy.categories.items()
        return [(name, rule, self[f"{name}-level"], self[f"{name}-action"]) for name, rule in rules]

    def patch(self) -> Patch:
        categories: Patch = {}
        for field, value in super().patch().items():
            name, _dash, part = field.partition("-")
            categories.setdefault(name, {})[part] = value
        return {"categories": categories}


class RuleForm(ShownForm):
    """The terms and the pattern of one category, new or known."""

    name = forms.RegexField(
        r"^[a-z][a-z0-9_]{0,63}$",
        label=_("Name"),
        help_text=_("Lower-case letters, digits and underscores, such as member_number."),
    )
    level = forms.TypedChoiceField(label=_("Level"), choices=_LEVELS, coerce=int, initial=2)
    action = forms.ChoiceField(label=_("Treatment"), choices=TREATMENTS)
    terms = Lines(label=_("Terms"), help_text=_("One on each line."))
    pattern = forms.CharField(
        label=_("Pattern"), required=False, help_text=_("A regular expression, in RE2 syntax.")
    )

    def clean(self) -> None:
        if self.errors:
            return
        name, terms, pattern = (self.cleaned_data[part] for part in ("name", "terms", "pattern"))
        if not (terms or pattern):
            if name not in CATEGORIES:
                self.add_error("terms", _("Give some terms, or a pattern."))
            return
        try:
            check_rule(CustomRule(name, tuple(terms), pattern))
        except ValueError as error:
            self.add_error("pattern" if pattern else "terms", unusable(error))

    def patch(self) -> Patch:
        """All of a new category, and only the changed parts of a known one."""
        parts = self.changed_data if self.fields["name"].disabled else self.fields
        rule = {part: self.cleaned_data[part] for part in parts if part != "name"}
        return {"categories": {self.cleaned_data["name"]: rule}}


@staff_view(ADMIN, "GET", "POST")
def rule(request: StaffRequest) -> HttpResponse:
    """Add a category, give one terms of its own, or remove one that was added."""
    name, rules = request.GET.get("name", ""), request.actor.policy.categories
    if name and name not in rules:
        raise NotFound("There is no such category.")
    removable = name not in ("", *CATEGORIES)
    if removable and "remove" in request.POST:
        return preview.dialog(request, "categories", {"categories": {name: None}})
    initial = {**rules[name].model_dump(), "name": name} if name else {}
    form = RuleForm(posted(request), initial=initial)
    form.fields["name"].disabled = bool(name)
    form.catch_up()
    if form.is_valid() and not name and form.cleaned_data["name"] in rules:
        form.add_error("name", _("There is a category of that name already."))
    if form.is_valid():
        return preview.dialog(request, "categories", form.patch(), overtaken=form.overtaken)
    return render(request, "console/dialogs/rule.html", {"form": form, "name": name, "removable": removable})
