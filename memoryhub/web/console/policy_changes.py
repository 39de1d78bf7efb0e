"""What a change of policy would do, in words and curves."""

from collections.abc import Iterator
from typing import Any

from django import forms
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from memoryhub.rules import decay
from memoryhub.rules.policy import Policy, Treatment
from memoryhub.web import charts, wording
from memoryhub.web.console.policy_forms import TREATMENTS, AccessForm, Amount, DecayForm, RetentionForm

PRESETS = {
    "general": (
        _("General"),
        _("Identifiers are masked, restricted topics withheld, and credentials redacted."),
    ),
    "ecommerce": (
        _("E-commerce"),
        _("Keeps addresses and phones. Redacts cards and identity numbers, and asks before keeping beliefs."),
    ),
    "finance_government": (
        _("Finance and government"),
        _(
            "Seals the index, keeps admins out of personal memory, requires two-step verification, "
            "and asks before keeping any restricted topic."
        ),
    ),
}
_POINTS = 61
_SETTINGS = {
    **RetentionForm.base_fields,
    **AccessForm.base_fields,
    "calibrate": DecayForm.base_fields["calibrate"],
}

Difference = tuple[Any, str, str]  # what, as it is, as it would be


def differences(before: Policy, after: Policy) -> Iterator[Difference]:
    if before.preset != after.preset:
        yield gettext("Preset"), str(PRESETS[before.preset][0]), str(PRESETS[after.preset][0])
    for name, field in _SETTINGS.items():
        yield from _if_changed(field, getattr(before, name), getattr(after, name))
    for name in decay.DEFAULT_SPANS:
        yield from _if_changed(DecayForm.base_fields[name], before.decay_spans[name], after.decay_spans[name])
    for name in {**before.categories, **after.categories}:
        old, new = before.categories.get(name), after.categories.get(name)
        if old != new:
            yield wording.category(name), _treatment(old, new), _treatment(new, old)


def curve(name: str, *policies: Policy) -> charts.Chart:
    """Strength over time for one decay class: under the present policy, and under a proposed one."""
    reach = 1.2 * max(decay.fades_after(name, each.decay_spans) or 0 for each in policies)
    times = [reach * step / (_POINTS - 1) for step in range(_POINTS)]
    series = [
        charts.Series(label, [decay.strength(name, time, each.decay_spans) for time in times])
        for label, each in zip((gettext("Now"), gettext("After the change")), policies, strict=False)
    ]
    field = DecayForm.base_fields[name]
    xs = [amount(field, float(f"{time:.3g}"), digits=2) if time else "0" for time in times]
    return charts.lines(str(field.label), xs, series, top=1, write=lambda share: f"{share:.0%}")


def amount(field: Any, value: float, *, digits: int = 4) -> str:
    shown = value / field.unit.size
    shown = round(shown) if shown >= 10**digits else float(f"{shown:.{digits}g}")
    return f"{wording.number(shown)} {field.unit.name}"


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


def _treatment(rule: Treatment | None, other: Treatment | None) -> str:
    """Only the parts in which it differs from `other`."""
    if rule is None:
        return "—"
    parts = {
        "level": wording.LEVELS[rule.level],
        "action": TREATMENTS[rule.action],
        "terms": ", ".join(rule.terms),
        "pattern": rule.pattern,
    }
    changed = (text for part, text in parts.items() if getattr(rule, part) != getattr(other, part, None))
    return " · ".join(filter(None, map(str, changed))) or "—"
