"""The switches, the two sliders, consent, and the devices that hold a replica."""

import json
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any
from uuid import UUID

from django import forms
from django.db import transaction
from django.http import HttpResponse, QueryDict
from django.shortcuts import render
from django.urls import reverse
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from memoryhub.access import devices, passwords
from memoryhub.core.models import Person
from memoryhub.core.policy import Policy
from memoryhub.errors import Invalid
from memoryhub.inputs import parse
from memoryhub.pages import replies, wording
from memoryhub.pages.fields import required
from memoryhub.pages.replies import Undo
from memoryhub.portal import losses
from memoryhub.portal.views import frame, periods
from memoryhub.portal.views.access import PortalRequest, signed_in
from memoryhub.portal.views.changing import agreed, named
from memoryhub.rights import controls

# What is said when a switch goes off, and when it goes on.
_SWITCHED = {
    "paused": (_("Memory is on again."), _("Memory is paused.")),
    "guesses": (_("Guesses are off."), _("Guesses are on.")),
    "restricted": (_("Your memory is unlocked."), _("Your memory is locked.")),
}
_STEPS = {"keep_days": (7, 30, 90, 180, 365, 730), "keep_count": (50, 100, 250, 500, 1_000, 5_000)}


class SwitchForm(forms.Form):
    name = forms.ChoiceField(choices=[(name, name) for name in _SWITCHED])
    on = forms.BooleanField(required=False)


class ConsentForm(forms.Form):
    categories = forms.CharField()
    on = forms.BooleanField(required=False)


@signed_in("GET")
def page(request: PortalRequest) -> HttpResponse:
    person, policy = request.visit.person, request.actor.policy
    context = {
        "periods": periods.applying(policy, person).values(),
        "other_periods": periods.others(policy),
        "sliders": [
            _slider(person, "keep_days", gettext("How long to remember"), partial(_days, policy)),
            _slider(person, "keep_count", gettext("How much to remember"), _count),
        ],
        "consents": _consents(request),
        "has_password": passwords.is_set(request.visit),
    }
    return frame.page(request, "portal/controls.html", "controls", **context)


@signed_in("POST")
def switch(request: PortalRequest) -> HttpResponse:
    given = required(SwitchForm(request.POST))
    name, on = given["name"], given["on"]
    controls.change(request.actor, None, parse(controls.ControlPatch, {name: on}))
    return replies.done(request, _SWITCHED[name][on], undo=Undo(request.path, {"name": name, "on": not on}))


@signed_in("POST")
def consent(request: PortalRequest) -> HttpResponse:
    given = required(ConsentForm(request.POST))
    with transaction.atomic():
        for category in given["categories"].split():
            controls.consent(request.actor, None, category, granted=given["on"])
    text = (
        _("Allowed. Assistants can use it.")
        if given["on"]
        else _withdrawn(request, given["categories"].split())
    )
    return replies.done(request, text, undo=Undo(request.path, {**given, "on": not given["on"]}))


def _withdrawn(request: PortalRequest, categories: list[str]) -> str:
    policy = request.actor.policy
    asked = [
        name for name in categories if name in policy.categories and policy.treatment(name).action == "ask"
    ]
    if not asked or request.visit.person.legal_hold:
        return gettext("Permission withdrawn.")
    text = gettext("Permission withdrawn. Unless you allow it again, what it covers is deleted in %(time)s.")
    return text % {"time": wording.period(policy.consent_wait)}


@signed_in("GET")
def preview(request: PortalRequest) -> HttpResponse:
    """Turn slider positions into limits. The save button posts the limits, since the steps may change."""
    limits = {name: _limit_at(request.GET, name) for name in _STEPS}
    query = QueryDict(mutable=True)
    query.update({name: str(limit) for name, limit in limits.items() if limit})
    url = f"{reverse('portal:limits')}?{query.urlencode()}"
    going = _going(request, parse(controls.ControlPatch, limits))
    return render(request, "portal/parts/preview.html", {**going, "url": url})


@signed_in("POST")
def limits(request: PortalRequest) -> HttpResponse:
    wanted = parse(controls.ControlPatch, {name: request.GET.get(name) for name in _STEPS}, from_text=True)
    if losses.set_limits(request.actor, wanted, agreed(request)):
        return replies.done(request, _("Your limits are saved."), go=reverse("portal:controls"))
    some = named(request.actor, losses.newest_beyond(request.actor, wanted))
    return render(request, "portal/dialogs/limits.html", {**_going(request, wanted), "some": some})


def _going(request: PortalRequest, limits: controls.ControlPatch) -> dict[str, Any]:
    counts, mark = losses.of_limits(request.actor, limits)
    held = request.visit.person.legal_hold
    return {"counts": counts, "total": sum(counts.values()), "mark": mark, "held": held}


def _slider(person: Person, name: str, label: str, write: Callable[[int | None], str]) -> dict[str, Any]:
    """A limit that was set through the API gets a step of its own."""
    current = getattr(person, name)
    steps: Sequence[int | None] = [*sorted({*_STEPS[name], *([current] if current else [])}), None]
    return {
        "name": name,
        "label": label,
        "steps": " ".join(str(step or 0) for step in steps),
        "last": len(steps) - 1,
        "position": steps.index(current),
        "text": write(current),
        "texts": json.dumps([write(step) for step in steps]),
        "least": write(steps[0]),
        "most": write(None),
    }


def _limit_at(given: QueryDict, name: str) -> int | None:
    try:
        limit = int(given.get(f"{name}_steps", "").split()[int(given.get(name, ""))]) or None
    except (ValueError, IndexError):
        raise Invalid(f"{name} is not a position of its slider.", field=name) from None
    return getattr(parse(controls.ControlPatch, {name: limit}), name)


def _days(policy: Policy, days: int | None) -> str:
    return wording.period(days * 86_400) if days else periods.longest(policy)


def _count(count: int | None) -> str:
    return wording.memories(count) if count else gettext("No limit")


def _consents(request: PortalRequest) -> list[dict[str, Any]]:
    """The categories that consent makes a difference to, and any that has it already."""
    given = request.visit.person.consents
    names = dict.fromkeys([*request.actor.policy.consentable, *given])
    return [{"name": name, "label": wording.category(name), "on": name in given} for name in names]


@signed_in("GET")
def list_devices(request: PortalRequest) -> HttpResponse:
    return frame.page(
        request, "portal/devices.html", "controls", devices=devices.listing(request.actor, None)
    )


@signed_in("GET", "POST")
def revoke_device(request: PortalRequest, device_id: UUID) -> HttpResponse:
    if request.method == "POST":
        devices.revoke(request.actor, device_id)
        return replies.done(request, _("The device is removed."))
    device = devices.get(request.actor, device_id)
    return render(request, "portal/dialogs/revoke_device.html", {"device": device})
