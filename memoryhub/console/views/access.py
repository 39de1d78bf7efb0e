"""Who may open a console page. The project is in the address, so two tabs never mix two projects."""

import hashlib
from collections.abc import Callable
from functools import wraps
from typing import Any
from uuid import UUID

from django.conf import settings
from django.contrib.auth import get_user
from django.contrib.auth.models import User
from django.contrib.sessions.backends.db import SessionStore
from django.http import HttpRequest, HttpResponseRedirect
from django.http.response import HttpResponseBase
from django.urls import reverse
from django.views.decorators.http import require_http_methods

from memoryhub.core.actors import Actor
from memoryhub.errors import Forbidden, NotFound
from memoryhub.pages.live import LiveSocket
from memoryhub.staff import second_factors, staff
from memoryhub.staff.models import Membership

ADMIN, REVIEWER, ANY_ROLE = ("admin",), ("reviewer",), staff.ROLES
PASSED_TOTP = "passed_totp"  # in the session

View = Callable[..., HttpResponseBase]


class StaffRequest(HttpRequest):
    user: User
    actor: Actor
    membership: Membership
    memberships: list[Membership]


def staff_view(roles: tuple[str, ...], *methods: str) -> Callable[[View], View]:
    """The view answers only `methods`, and only to staff who hold one of `roles` in the project."""

    def guard(view: View) -> View:
        @require_http_methods(methods)
        @wraps(view)
        def guarded(request: StaffRequest, project: UUID, **arguments: Any) -> HttpResponseBase:
            if not request.user.is_authenticated:
                return detour(request, "account_login")
            _enter(request, project)
            if _owes_a_code(request, request.actor):
                enrolled = second_factors.enrolled([request.user.pk])
                return detour(request, "mfa_reauthenticate" if enrolled else "mfa_activate_totp")
            if not set(roles) & set(request.membership.roles):
                raise Forbidden(f"This needs the role '{roles[0]}'.", code="missing_role")
            return view(request, **arguments)

        return guarded

    return guard


def address(request: StaffRequest, name: str, *arguments: object) -> str:
    """The address of a console page in the request's project."""
    return reverse(f"console:{name}", args=[request.actor.project_id, *arguments])


def detour(request: HttpRequest, name: str) -> HttpResponseRedirect:
    """Go to a sign-in step, and come back to the page afterwards."""
    page = request.headers.get("HX-Current-URL")
    if not page and request.method == "GET":
        page = request.get_full_path()
    return HttpResponseRedirect(reverse(name, query={"next": page} if page else None))


def session_group(session_key: str | None) -> str:
    return f"session.{hashlib.sha256(str(session_key).encode()).hexdigest()[:32]}"


def _owes_a_code(request: HttpRequest, actor: Actor) -> bool:
    return actor.policy.require_totp and not request.session.get(PASSED_TOTP)


def _enter(request: StaffRequest, project: UUID) -> None:
    request.memberships = staff.memberships(request.user.pk)
    membership = next((each for each in request.memberships if each.project_id == project), None)
    if membership is None and staff.once_belonged(request.user, project):
        raise Forbidden("The account has been removed from this project.", code="removed")
    if membership is None:
        raise NotFound("There is no such project.")
    request.membership, request.actor = membership, staff.actor_of(membership)
    if request.session.get("project") != str(project):
        request.session["project"] = str(project)


class ConsoleSocket(LiveSocket):
    """Every page hears of its own sign-out. One at `live/project` also hears of the project's changes."""

    pause = 1.0

    def admit(self, cookies: dict[str, str]) -> list[str]:
        request, route = HttpRequest(), self.scope["url_route"]["kwargs"]
        request.session = SessionStore(cookies.get(settings.SESSION_COOKIE_NAME))
        account = get_user(request)
        held = staff.memberships(account.pk) if account.pk else []
        membership = next((each for each in held if each.project_id == route["project"]), None)
        if membership is None or _owes_a_code(request, staff.actor_of(membership)):
            return []
        own = [session_group(request.session.session_key), f"staff.{account.pk}"]
        return [*own, f"project.{membership.project_id}"] if route["follows"] == "project" else own
