"""A policy, and what a change would do to it, in words and curves."""

from ast import literal_eval
from collections.abc import Iterator
from typing import Any

from babel.units import format_unit
from django import forms
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from memoryhub.console.views.policy.settings import AccessForm, Amount, DecayForm, RetentionForm
from memoryhub.core import decay
from memoryhub.core.catalogue import KeySpec
from memoryhub.core.policy import Policy, Treatment
from memoryhub.pages import charts, wording
from memoryhub.projects.impact import Impact

TABS = {
    "categories": _("Categories"),
    "retention": _("Retention and quota"),
    "decay": _("Decay"),
    "keys": _("Fact keys"),
    "access": _("Access"),
    "presets": _("Presets"),
}
PRESETS = {
    "general": (
        _("General"),
        _(
            "Identifiers are masked, restricted topics withheld, and credentials redacted. "
            "Sets no retention period."
        ),
    ),
    "ecommerce": (
        _("E-commerce"),
        _(
            "Keeps addresses and phones. Redacts cards and identity numbers, and asks before keeping "
            "beliefs. Deletes messages after 365 days."
        ),
    ),
    "finance_government": (
        _("Finance and government"),
        _(
            "Seals the index, keeps admins out of personal memory, requires two-step verification, "
            "and asks before keeping any restricted topic. Deletes messages after 365 days."
        ),
    ),
}
TREATMENTS = {
    "keep": _("Keep, masked on read"),
    "ask": _("Hold until consent"),
    "redact": _("Redact before storing"),
    "reject": _("Reject the write"),
}
KEY_DECAYS = {
    "preference": DecayForm.base_fields["preference"].label,
    "priority": DecayForm.base_fields["priority"].label,
    "session": DecayForm.base_fields["session"].label,
    "none": _("Never fades"),
}
_POINTS = 61
_SETTINGS = {
    **RetentionForm.base_fields,
    **AccessForm.base_fields,
    "calibrate": DecayForm.base_fields["calibrate"],
}

Difference = tuple[Any, str, str]  # what, as it is, as it would be


def differences(impact: Impact) -> Iterator[Difference]:
    before, after = impact.before, impact.after
    if before.preset != after.preset:
        yield gettext("Preset"), str(PRESETS[before.preset][0]), str(PRESETS[after.preset][0])
    for name, field in _SETTINGS.items():
        yield from _if_changed(field, getattr(before, name), getattr(after, name))
    for name in impact.curves:
        yield from _if_changed(DecayForm.base_fields[name], before.decay_spans[name], after.decay_spans[name])
    for name in impact.categories:
        was, will_be = _treatment(before.categories.get(name)), _treatment(after.categories.get(name))
        yield from _if_parts_differ(wording.category(name), was, will_be)
    old, new = ({spec.name: _key(spec) for spec in each.key_specs} for each in (before, after))
    for name in old | new:
        yield from _if_parts_differ(name, old.get(name, {}), new.get(name, {}))


def recorded(changed: dict[str, Any]) -> list[str]:
    """The new values that a `policy` event holds. They are stored as Python writes them."""
    said = []
    for name, stored in changed.items():
        if name == "categories":
            said += [(wording.category(each), _recorded_treatment(rule)) for each, rule in stored.items()]
        elif name == "decay_spans":
            curves = ((DecayForm.base_fields[each], span) for each, span in literal_eval(stored).items())
            spans = ", ".join(f"{field.label} {amount(field, span)}" for field, span in curves)
            said.append((str(TABS["decay"]), spans))
        elif name in _SETTINGS:
            said.append((str(_SETTINGS[name].label), _value(_SETTINGS[name], literal_eval(stored))))
        elif name == "preset":
            said.append((gettext("Preset"), str(PRESETS[stored][0])))
        else:
            said.append((gettext("Fact keys") if name == "fact_keys" else name, stored))
    return [gettext("%(name)s: %(value)s") % {"name": name, "value": value} for name, value in said]


def curve(name: str, *policies: Policy) -> charts.Chart:
    """Strength over time for one decay class: under the present policy, and under a proposed one."""
    field: Any = DecayForm.base_fields[name]
    faded = max(decay.fades_after(name, each.decay_spans) or 0 for each in policies)
    reach = charts.round_up(1.1 * faded / field.unit.size) * field.unit.size
    times = [reach * step / (_POINTS - 1) for step in range(_POINTS)]
    series = [
        charts.Series(label, [decay.strength(name, time, each.decay_spans) for time in times])
        for label, each in zip((gettext("Now"), gettext("After the change")), policies, strict=False)
    ]
    xs = [amount(field, time, digits=2) if time else "0" for time in times]
    return charts.lines(str(field.label), xs, series, top=1, write=lambda share: f"{share:.0%}")


def amount(field: Any, value: float, *, digits: int = 4) -> str:
    shown = value / field.unit.size
    shown = round(shown) if shown >= 10**digits else float(f"{shown:.{digits}g}")
    return format_unit(shown, field.unit.cldr, format="#,##0.#####", locale=wording.locale())


def fades_after(name: str, policy: Policy) -> str:
    return amount(DecayForm.base_fields[name], decay.fades_after(name, policy.decay_spans) or 0, digits=2)


def _if_changed(field: forms.Field, old: Any, new: Any) -> Iterator[Difference]:
    if old != new:
        yield field.label, _value(field, old), _value(field, new)


def _value(field: forms.Field, value: Any) -> str:
    if isinstance(field, Amount):
        return gettext("No limit") if value is None else amount(field, value)
    if isinstance(value, list):
        return " ".join(value) or "—"
    if value is None or isinstance(value, bool):
        return gettext("On") if value else gettext("Off")
    return str(value)


def _if_parts_differ(label: str, old: dict[str, Any], new: dict[str, Any]) -> Iterator[Difference]:
    differing = [part for part in old | new if old.get(part) != new.get(part)]
    was = " · ".join(str(old[part]) for part in differing if old.get(part))
    will_be = " · ".join(str(new[part]) for part in differing if new.get(part))
    if differing:
        yield label, was or "—", will_be or "—"


def _treatment(rule: Treatment | None) -> dict[str, Any]:
    if rule is None:
        return {}
    named = {"level": wording.LEVELS[rule.level], "action": TREATMENTS[rule.action]}
    return {**named, "terms": ", ".join(rule.terms), "pattern": rule.pattern}


def _key(spec: KeySpec) -> dict[str, Any]:
    return {
        "labels": " / ".join(dict.fromkeys(spec.labels.values())),
        "synonyms": ", ".join(spec.synonyms),
        "cues": ", ".join(f"“{cue}”" for cue in spec.cues),
        "multi": gettext("Several values") if spec.multi else gettext("One value"),
        "decay": KEY_DECAYS[spec.decay],
    }


def _recorded_treatment(rule: str | None) -> str:
    if rule is None:
        return "—"
    level, action = rule.removeprefix("level ").split(", ")
    return f"{wording.LEVELS[int(level)]} / {TREATMENTS[action]}"
