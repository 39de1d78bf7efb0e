"""The policy page. No form saves: each leads to a preview, and only the preview saves."""

import json
from typing import Any
from uuid import UUID

from django.http import HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext_lazy as _

from memoryhub.errors import Invalid, NotFound
from memoryhub.rules import decay
from memoryhub.rules.calibration import MIN_SAMPLES
from memoryhub.rules.inputs import read_json
from memoryhub.rules.policy import PRESETS
from memoryhub.rules.sensitivity import CATEGORIES
from memoryhub.services.base.actors import Actor
from memoryhub.services.knowledge import calibration
from memoryhub.services.privacy import policies
from memoryhub.web import replies
from memoryhub.web.console import filters, frame, policy_changes
from memoryhub.web.console.access import ADMIN, ANY_ROLE, StaffRequest, address, staff_view
from memoryhub.web.console.policy_forms import (
    AccessForm,
    CategoriesForm,
    DecayForm,
    Patch,
    PolicyForm,
    RetentionForm,
    RuleForm,
)
from memoryhub.web.fields import posted

_TABS = {
    "categories": _("Categories"),
    "retention": _("Retention and quota"),
    "decay": _("Decay"),
    "access": _("Access"),
    "presets": _("Presets"),
}
_FORMS = {"categories": CategoriesForm, "retention": RetentionForm, "decay": DecayForm, "access": AccessForm}
_LIFESPANS = ("message_ttl", "tool_ttl", "fact_ttl", "episode_ttl", "consent_wait")


@staff_view(ANY_ROLE, "GET")
def policy(request: StaffRequest) -> HttpResponse:
    tab = filters.chosen(request, _TABS, "tab")
    return _page(request, tab, _FORMS[tab](request.actor.policy) if tab in _FORMS else None)


@staff_view(ADMIN, "POST")
def preview(request: StaffRequest) -> HttpResponse:
    tab = filters.chosen(request, _TABS, "tab")
    if tab == "presets":
        return _preview(request, tab, _preset(request.POST.get("preset", "")))
    form = _FORMS[tab](request.actor.policy, request.POST)
    if form.is_valid():
        return _preview(request, tab, form.patch())
    response = _page(request, tab, form)
    response["HX-Retarget"] = response["HX-Reselect"] = "#policy"
    response["HX-Reswap"] = "outerHTML"
    return response


@staff_view(ADMIN, "GET", "POST")
def rule(request: StaffRequest) -> HttpResponse:
    """Add a category, give one terms of its own, or remove one that was added."""
    name, rules = request.GET.get("name", ""), request.actor.policy.categories
    if name and name not in rules:
        raise NotFound("There is no such category.")
    removable = name not in ("", *CATEGORIES)
    if removable and "remove" in request.POST:
        return _preview(request, "categories", {"categories": {name: None}})
    initial = (
        {**rules[name].model_dump(), "name": name, "terms": "\n".join(rules[name].terms)} if name else {}
    )
    form = RuleForm(posted(request), initial=initial)
    form.fields["name"].disabled = bool(name)
    if form.is_valid() and not name and form.cleaned_data["name"] in rules:
        form.add_error("name", _("There is a category of that name already."))
    if form.is_valid():
        return _preview(request, "categories", form.patch())
    return render(request, "console/dialogs/rule.html", {"form": form, "name": name, "removable": removable})


@staff_view(ADMIN, "POST")
def save(request: StaffRequest) -> HttpResponse:
    tab, changes = filters.chosen(request, _TABS, "tab"), read_json(request.POST.get("changes", "").encode())
    if not isinstance(changes, dict):
        raise Invalid("changes must be a JSON object.", field="changes")
    policies.change(request.actor, changes)
    return replies.done(request, _("The policy is saved."), go=f"{address(request, 'policy')}?tab={tab}")


@staff_view(ADMIN, "POST")
def undo_calibration(request: StaffRequest, calibration_id: UUID) -> HttpResponse:
    calibration.undo(request.actor, calibration_id)
    return replies.done(request, _("The curve is back as it was."))


def _page(request: StaffRequest, tab: str, form: PolicyForm | None) -> HttpResponse:
    actor = request.actor
    context: dict[str, Any] = {"tabs": _TABS, "tab": tab, "form": form, "presets": policy_changes.PRESETS}
    context["applying"] = policies.progress(actor)
    if form and tab == "decay":
        context |= _decay(actor, form)
    return frame.page(request, "policy", "console/policy.html", **context)


def _decay(actor: Actor, form: PolicyForm) -> dict[str, Any]:
    rules = actor.policy
    curves = [
        (
            form[name],
            name in decay.LINEAR,
            policy_changes.curve(name, rules),
            policy_changes.fades_after(name, rules),
        )
        for name in decay.DEFAULT_SPANS
    ]
    moves = []
    for move in calibration.history(actor):
        field = form.fields[move.decay]
        spans = (policy_changes.amount(field, span, digits=3) for span in (move.before, move.after))
        moves.append((move, field.label, *spans, rules.decay_spans[move.decay] == move.after))
    samples = max(calibration.samples(actor).values())
    return {"curves": curves, "moves": moves, "samples": samples, "needed": MIN_SAMPLES}


def _preview(request: StaffRequest, tab: str, changes: Patch) -> HttpResponse:
    before, after = request.actor.policy, policies.proposed(request.actor, changes)
    differences = list(policy_changes.differences(before, after))
    if not differences:
        return replies.toast(request, _("Nothing has been changed."))
    touched, perhaps_more = policies.touched_by(request.actor, changes)
    moved = [name for name in decay.DEFAULT_SPANS if before.decay_spans[name] != after.decay_spans[name]]
    context = {
        "tab": tab,
        "changes": json.dumps(changes),
        "differences": differences,
        "touched": touched,
        "perhaps_more": perhaps_more,
        "curves": [policy_changes.curve(name, before, after) for name in moved],
        "only_new": any(getattr(before, name) != getattr(after, name) for name in _LIFESPANS),
        "destroys": any(
            each.action != "keep" and each != before.categories.get(name)
            for name, each in after.categories.items()
        ),
    }
    return render(request, "console/dialogs/preview.html", context)


def _preset(name: str) -> Patch:
    """Choose a preset, and drop the project's own values for whatever the preset decides."""
    if name not in PRESETS:
        raise Invalid(f"preset must be one of {', '.join(PRESETS)}.", field="preset")
    return {**_cleared(PRESETS[name]), "preset": name}


def _cleared(settings: Patch) -> Patch:
    return {name: _cleared(value) if isinstance(value, dict) else None for name, value in settings.items()}
