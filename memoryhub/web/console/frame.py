"""What surrounds every console page: the navigation and the project switcher."""

from dataclasses import dataclass
from typing import Any

from django.http import HttpResponse
from django.shortcuts import render
from django.utils.functional import Promise
from django.utils.translation import gettext_lazy as _

from memoryhub.web.console.access import ANY_ROLE, StaffRequest, address

ROLE_NAMES = {"admin": _("Admin"), "reviewer": _("Reviewer")}


@dataclass(frozen=True)
class Place:
    name: str  # of its route
    icon: str
    title: Promise
    roles: tuple[str, ...]
    heading: Promise | str = ""


_MEMORY, _COMPLIANCE, _SERVICE = _("Memory"), _("Compliance"), _("Operations")
PLACES = (Place("overview", "chart-bar-square", _("Overview"), ANY_ROLE),)


def page(request: StaffRequest, section: str, template: str, **context: Any) -> HttpResponse:
    """Render a page that extends console/base.html. `section` is the place that the navigation marks."""
    roles = set(request.membership.roles)
    places = [
        {"place": place, "heading": place.heading, "url": address(request, place.name)}
        for place in PLACES
        if roles & set(place.roles)
    ]
    return render(request, template, {"section": section, "places": places, **context})
