"""What a request asks of a list: which tab, and which filters."""

from collections.abc import Mapping
from datetime import date, datetime, time, timedelta
from typing import Any

from django import forms
from django.core.validators import MaxValueValidator, MinValueValidator
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from memoryhub.access import keys
from memoryhub.audit import trail
from memoryhub.console.views.access import StaffRequest
from memoryhub.core.actors import Actor
from memoryhub.errors import Invalid
from memoryhub.pages import wording

ANY = ("", _("Any"))
ALL = _("All")
NOBODY = _("Nobody has exactly that ID. Case and spaces count.")


def chosen(request: StaffRequest, choices: Mapping[str, Any], name: str = "show") -> str:
    """Which of a page's tabs or chips the address names. The first is the default."""
    choice = request.GET.get(name) or next(iter(choices))
    if choice not in choices:
        raise Invalid(f"{name} is not one that this page offers.", field=name)
    return choice


def day_field(label: Any, *, required: bool = False) -> forms.DateField:
    return forms.DateField(
        label=label,
        required=required,
        input_formats=["%Y-%m-%d"],
        validators=[MinValueValidator(date(1970, 1, 1)), MaxValueValidator(date(2999, 12, 31))],
        widget=forms.DateInput({"type": "date"}, format="%Y-%m-%d"),
    )


def level_field(label: Any) -> forms.TypedChoiceField:
    choices = [ANY, (2, wording.LEVELS[2]), (3, wording.LEVELS[3])]
    return forms.TypedChoiceField(label=label, choices=choices, coerce=int, required=False)


def user_id_field(label: Any = None, *, required: bool = True) -> forms.CharField:
    """Kept exactly as typed: spaces at its ends make another id."""
    widget = forms.TextInput({"autocomplete": "off", "autocapitalize": "none", "spellcheck": "false"})
    return forms.CharField(
        label=label or _("User ID"), max_length=255, strip=False, required=required, widget=widget
    )


def category_choices(actor: Actor) -> list[tuple[str, Any]]:
    return [ANY, *((name, wording.category(name)) for name in actor.policy.categories)]


def key_choices(actor: Actor) -> list[tuple[str, str]]:
    return list(keys.names(actor).items())


class Filters(forms.Form):
    """A subclass may have the day fields `since` and `until`."""

    def clean(self) -> None:
        since, until = self.cleaned_data.get("since"), self.cleaned_data.get("until")
        if since and until and until < since:
            self.add_error("until", _("The last day is before the first."))

    def offer(self, name: str, choices: list[Any]) -> None:
        field = self.fields[name]
        assert isinstance(field, forms.ChoiceField)
        field.choices = choices

    def given(self) -> dict[str, Any]:
        """What was filled in. The days become moments in the reader's zone, and both are included."""
        given = {name: value for name, value in self.cleaned_data.items() if value not in (None, "")}
        for name, later in (("since", 0), ("until", 1)):
            if name in given:
                day = given[name] + timedelta(days=later)
                given[name] = datetime.combine(day, time(), timezone.get_current_timezone())
        return given


class PersonFilters(Filters):
    """For a person's trail, which outlives them. A subclass has the field `user_id`."""

    person_id = forms.UUIDField(required=False, widget=forms.HiddenInput)

    def __init__(self, actor: Actor, data: Any, **options: Any) -> None:
        super().__init__(data, **options)
        self.actor = actor

    def clean(self) -> None:
        super().clean()
        user_id, person_id = self.cleaned_data.get("user_id"), self.cleaned_data.get("person_id")
        if user_id:
            self.cleaned_data["person_id"] = None  # Who was typed replaces who was chosen before.
            if not trail.people_called(self.actor, user_id):
                self.add_error("user_id", forms.ValidationError(NOBODY, code="nobody"))
        elif person_id and not trail.has_person(self.actor, person_id):
            self.add_error("person_id", forms.ValidationError(NOBODY, code="nobody"))

    @property
    def names_nobody(self) -> bool:
        return self.has_error("user_id", "nobody") or self.has_error("person_id", "nobody")


class Days(Filters):
    since = day_field(_("First day"))
    until = day_field(_("Last day"))


class FindForm(forms.Form):
    user_id = user_id_field()


class NameFilter(forms.Form):
    name = forms.CharField(label=_("Name"), max_length=150, required=False)

    def __init__(self, data: Any) -> None:
        super().__init__(data, auto_id="filter_%s")  # a dialog over the list may have a `name` too

    @property
    def part(self) -> str:
        """What a name must contain. Text that is not valid still narrows the list, under its error."""
        return self.cleaned_data["name"] if self.is_valid() else self.data["name"].replace("\0", " ")
