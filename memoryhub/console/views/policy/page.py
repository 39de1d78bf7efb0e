"""The policy page and its tabs."""

from typing import Any
from uuid import UUID

from django.http import HttpResponse
from django.utils.translation import gettext_lazy as _

from memoryhub.console.views import filters, frame
from memoryhub.console.views.access import ADMIN, ANY_ROLE, StaffRequest, staff_view
from memoryhub.console.views.policy import changes, fact_keys, preview
from memoryhub.console.views.policy.categories import CategoriesForm
from memoryhub.console.views.policy.changes import TABS
from memoryhub.console.views.policy.settings import AccessForm, DecayForm, PolicyForm, RetentionForm
from memoryhub.core import decay
from memoryhub.core.actors import Actor
from memoryhub.facts import calibration
from memoryhub.facts.span_fitting import MIN_SAMPLES
from memoryhub.pages import replies
from memoryhub.pages.fields import paging
from memoryhub.projects import policies

_FORMS: dict[str, type[PolicyForm]] = {
    "categories": CategoriesForm,
    "retention": RetentionForm,
    "decay": DecayForm,
    "access": AccessForm,
}


@staff_view(ANY_ROLE, "GET")
def policy(request: StaffRequest) -> HttpResponse:
    tab = filters.chosen(request, TABS, "tab")
    return _page(request, tab, _FORMS[tab](request.actor.policy) if tab in _FORMS else None)


@staff_view(ADMIN, "POST")
def submit(request: StaffRequest) -> HttpResponse:
    tab = filters.chosen(request, {**_FORMS, "presets": None}, "tab")
    if tab == "presets":
        return preview.dialog(request, tab, policies.preset_patch(request.POST.get("preset", "")))
    form = _FORMS[tab](request.actor.policy, request.POST)
    if form.is_valid():
        return preview.dialog(request, tab, form.patch(), overtaken=form.overtaken)
    response = _page(request, tab, form)
    response["HX-Retarget"] = response["HX-Reselect"] = "#policy"
    response["HX-Reswap"] = "outerHTML"
    return response


@staff_view(ADMIN, "POST")
def undo_calibration(request: StaffRequest, calibration_id: UUID) -> HttpResponse:
    calibration.undo(request.actor, calibration_id)
    return replies.done(request, _("The curve is back as it was."))


def _page(request: StaffRequest, tab: str, form: PolicyForm | None) -> HttpResponse:
    actor = request.actor
    context: dict[str, Any] = {"tabs": TABS, "tab": tab, "form": form, "presets": changes.PRESETS}
    context["applying"] = policies.progress(actor)
    if form and tab == "decay":
        context |= {"curves": _curves(actor, form), **_calibrations(request, form)}
    if tab == "keys":
        context |= fact_keys.listed(request)
    return frame.page(request, "policy", "console/policy.html", **context)


def _curves(actor: Actor, form: PolicyForm) -> list[tuple[Any, ...]]:
    rules = actor.policy
    return [
        (form[name], name in decay.LINEAR, changes.curve(name, rules), changes.fades_after(name, rules))
        for name in decay.DEFAULT_SPANS
    ]


def _calibrations(request: StaffRequest, form: PolicyForm) -> dict[str, Any]:
    actor = request.actor
    choices = {"": filters.ALL, **{name: form.fields[name].label for name in decay.DEFAULT_SPANS}}
    show = filters.chosen(request, choices)
    found = calibration.page(actor, paging(request, 20), curve=show)
    moves = []
    for move in found.items:
        field = form.fields[move.decay]
        spans = (changes.amount(field, span, digits=3) for span in (move.before, move.after))
        moves.append((move, field.label, *spans, actor.policy.decay_spans[move.decay] == move.after))
    samples = calibration.samples(actor)
    listed = {"moves": moves, "next": found.cursor, "choices": choices, "show": show}
    return {**listed, "samples": samples.get(show, max(samples.values())), "needed": MIN_SAMPLES}
