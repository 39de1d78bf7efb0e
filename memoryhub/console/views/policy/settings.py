"""The forms of the policy's settings. Each turns what was changed, and nothing else, into a merge patch."""

import json
from dataclasses import dataclass
from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy

from memoryhub.core.policy import Policy, resolve
from memoryhub.errors import Invalid
from memoryhub.inputs import MAX_TTL, read_json
from memoryhub.projects.policies import Patch

_SHOWN = "shown"


class ShownForm(forms.Form):
    """The page sends back the values that it first showed, in a hidden field named `shown`.

    A field that still holds such a value was left alone, and takes the one that the policy has now.
    """

    overtaken = False  # whether someone else has changed, meanwhile, a field that this user changed too
    shown = "{}"

    def catch_up(self) -> None:
        """Call once the fields and their initial values are complete."""
        now = {name: self.get_initial_for_field(field, name) for name, field in self.fields.items()}
        to_show = dict(now)
        if self.is_bound:
            then = self._first_shown(default=now)
            data: dict[str, Any] = {name: self.data[name] for name in self.data}
            for name, field in self.fields.items():
                typed = field.widget.value_from_datadict(self.data, self.files, name)
                if name not in then or not field.has_changed(then[name], typed):
                    data[name] = field.prepare_value(now[name])
                elif field.has_changed(now[name], typed):
                    self.overtaken |= then[name] != now[name]
                    to_show[name] = then[name]
            self.data = data
        self.shown = json.dumps(to_show)

    def _first_shown(self, default: dict[str, Any]) -> dict[str, Any]:
        if _SHOWN not in self.data:
            return default
        shown = read_json(self.data[_SHOWN].encode())
        if not isinstance(shown, dict):
            raise Invalid("shown must be a JSON object.", field=_SHOWN)
        return shown


@dataclass(frozen=True)
class Unit:
    size: int
    name: Any
    cldr: str  # for writing it after a number


MINUTES = Unit(60, pgettext_lazy("unit", "minutes"), "duration-minute")
HOURS = Unit(3_600, pgettext_lazy("unit", "hours"), "duration-hour")
DAYS = Unit(86_400, pgettext_lazy("unit", "days"), "duration-day")
MEGABYTES = Unit(10**6, "MB", "digital-megabyte")


class Amount(forms.FloatField):
    """A whole number of seconds or bytes, shown in a larger unit."""

    def __init__(self, label: Any, unit: Unit, least: int = 1, most: int = MAX_TTL, **options: Any) -> None:
        self.unit, self.least, self.most = unit, least, most
        super().__init__(label=label, widget=forms.NumberInput({"min": 0, "step": "any"}), **options)
        if not self.required:
            self.widget.attrs["placeholder"] = _("No limit")

    def shown(self, stored: float | None) -> float | int | None:
        amount = None if stored is None else float(f"{stored / self.unit.size:.4g}")
        return int(amount) if amount is not None and amount.is_integer() else amount

    def clean(self, value: Any) -> int | None:
        amount = super().clean(value)
        if amount is not None and not self.least <= amount * self.unit.size <= self.most:
            bounds = {
                "least": f"{self.least / self.unit.size:.5f}".rstrip("0"),
                "most": f"{self.most // self.unit.size:,}",
            }
            raise forms.ValidationError(_("Enter a number from %(least)s to %(most)s.") % bounds)
        return None if amount is None else round(amount * self.unit.size)


class Words(forms.Field):
    def prepare_value(self, value: Any) -> Any:
        return " ".join(value) if isinstance(value, list) else value

    def to_python(self, value: Any) -> list[str]:
        return (value or "").split()


class Lines(forms.CharField):
    def __init__(self, **options: Any) -> None:
        super().__init__(required=False, widget=forms.Textarea({"rows": 2}), **options)

    def prepare_value(self, value: Any) -> Any:
        return "\n".join(map(str, value)) if isinstance(value, list | tuple) else value

    def clean(self, value: Any) -> list[str]:
        return _lines(super().clean(value))

    def has_changed(self, initial: Any, data: Any) -> bool:
        return (initial or []) != _lines(data or "") and self.prepare_value(initial) != data


def _lines(text: str) -> list[str]:
    return [line.strip() for line in text.splitlines() if line.strip()]


def unusable(cause: Exception) -> forms.ValidationError:
    return forms.ValidationError(_("This cannot be used: %(cause)s"), params={"cause": cause})


class PolicyForm(ShownForm):
    """Its fields are named as the policy's are."""

    def __init__(self, policy: Policy, data: Any = None) -> None:
        super().__init__(data)
        self.policy = policy
        self.fill()
        self.catch_up()

    def fill(self) -> None:
        for name, field in self.fields.items():
            stored = self.stored(name)
            self.initial[name] = field.shown(stored) if isinstance(field, Amount) else stored

    def stored(self, name: str) -> Any:
        return getattr(self.policy, name)

    def patch(self) -> Patch:
        return {name: self.cleaned_data[name] for name in self.changed_data}


class RetentionForm(PolicyForm):
    message_ttl = Amount(
        _("Chat messages"),
        DAYS,
        required=False,
        help_text=_("Counted from when each arrives. Empty keeps them. Pinned ones always stay."),
    )
    tool_ttl = Amount(_("Tool results"), MINUTES, help_text=_("Counted from the end of their task."))
    fact_ttl = Amount(
        _("Facts"), DAYS, required=False, help_text=_("Empty keeps them until they are forgotten.")
    )
    episode_ttl = Amount(
        _("Episodes"), DAYS, required=False, help_text=_("Empty keeps them until they are forgotten.")
    )
    consent_wait = Amount(
        _("Items held for consent"), DAYS, help_text=_("Deleted if no consent comes in this time.")
    )
    task_idle = Amount(_("Idle task"), MINUTES, help_text=_("A task ends after this long without a message."))
    session_quota = Amount(
        _("Session quota"),
        MEGABYTES,
        1_000,
        10**9,
        help_text=_("Working memory beyond this is summarised, and stays searchable."),
    )


def _switch(label: Any, help_text: Any) -> forms.BooleanField:
    return forms.BooleanField(
        label=label, help_text=help_text, required=False, widget=forms.CheckboxInput({"class": "switch"})
    )


class AccessForm(PolicyForm):
    admin_clearance = forms.TypedChoiceField(
        label=_("Clearance of admins"),
        choices=[(1, _("1: personal memory, with identifiers masked")), (0, _("0: public memory only"))],
        coerce=int,
        help_text=_("Reviewers always read at clearance 1."),
    )
    require_totp = _switch(
        _("Require two-step verification"), _("Staff must set up an authenticator app to open this project.")
    )
    attestation_ttl = Amount(
        _("Attested session"),
        MINUTES,
        help_text=_("How long a session reads at clearance 2 once a backend has verified the person."),
    )
    request_deadline = Amount(
        _("Deadline for requests"),
        DAYS,
        help_text=_("The time allowed to answer a person's request. Those already recorded keep theirs."),
    )
    include_implicit = _switch(
        _("Use implicit facts"), _("What was noticed in passing, as well as what was stated.")
    )
    seal_index = _switch(
        _("Seal the whole search index"),
        _("If this is off, a copy of the database shows which of a person's ordinary memories are alike."),
    )
    dp_epsilon = forms.FloatField(
        label=_("Noise on stored vectors, ε"),
        min_value=0.01,
        max_value=100_000,
        required=False,
        widget=forms.NumberInput({"placeholder": _("Off")}),
        help_text=_("Empty is off. Any ε that means much ruins search by meaning."),
    )
    dp_delta = forms.FloatField(label=_("Noise, δ"), min_value=1e-15, max_value=0.01)
    dp_sensitivity = forms.FloatField(
        label=_("Noise, sensitivity"),
        min_value=0.001,
        max_value=2,
        help_text=_("How far apart two vectors may be and still be hard to tell apart."),
    )
    device_origins = Words(
        label=_("Sites that may sync from a browser"),
        required=False,
        help_text=_("Origins such as https://app.example.com, with spaces between."),
    )

    def clean_device_origins(self) -> list[str]:
        origins = self.cleaned_data["device_origins"]
        try:
            resolve({"device_origins": origins})
        except Invalid as error:
            raise unusable(error) from None
        return origins


class DecayForm(PolicyForm):
    preference = Amount(_("Preferences and tools"), DAYS)
    priority = Amount(_("Current priorities"), DAYS)
    session = Amount(_("Instructions for one session"), HOURS)
    passing = Amount(_("Things named in passing"), MINUTES)
    trait = Amount(_("Inferred traits"), DAYS)
    calibrate = _switch(
        _("Calibrate daily"), _("Feedback on recalled facts moves these curves, within bounds.")
    )

    def stored(self, name: str) -> Any:
        return self.policy.decay_spans.get(name) or super().stored(name)

    def patch(self) -> Patch:
        changed = super().patch()
        spans = {name: changed.pop(name) for name in self.policy.decay_spans if name in changed}
        return {**changed, "decay_spans": spans}
