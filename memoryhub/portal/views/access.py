"""Who is visiting. The portal has a cookie of its own, so a staff session never opens it."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_http_methods

from memoryhub.access import portal_links
from memoryhub.access.portal_links import Visit
from memoryhub.core.actors import Actor
from memoryhub.errors import Unauthenticated
from memoryhub.pages.live import LiveSocket

COOKIE = "memoryhub_portal"
_PATH = "/me/"


class PortalRequest(HttpRequest):
    visit: Visit
    actor: Actor


View = Callable[..., HttpResponse]


def signed_in(*methods: str) -> Callable[[View], View]:
    """The view answers only `methods`, and only to a person; `request.actor` reaches nobody else."""

    def guard(view: View) -> View:
        @require_http_methods(methods)
        @wraps(view)
        def guarded(request: PortalRequest, **arguments: Any) -> HttpResponse:
            visit = portal_links.visit_for(request.COOKIES.get(COOKIE, ""))
            if visit is None:
                return turn_away(request)
            if not _is_own_page(request, visit):
                return redirect("portal:remembered")
            request.visit, request.actor = visit, visit.actor
            return view(request, **arguments)

        return guarded

    return guard


def let_in(token: str) -> HttpResponse:
    response = redirect("portal:remembered")
    secure = settings.SESSION_COOKIE_SECURE
    response.set_cookie(COOKIE, token, path=_PATH, secure=secure, httponly=True, samesite="Lax")
    return response


def let_out(response: HttpResponse) -> HttpResponse:
    response.delete_cookie(COOKIE, path=_PATH, samesite="Lax")
    return response


def _is_own_page(request: HttpRequest, visit: Visit) -> bool:
    """On a shared browser, a tab left open on one person's memory must not act on the next person's."""
    viewer = request.headers.get("X-Viewer") or request.POST.get("viewer")
    return not viewer or viewer == str(visit.person.id)


def turn_away(request: HttpRequest) -> HttpResponse:
    if request.method == "POST" and request.headers.get("HX-Target") == "dialog#dialog":
        # Leaving the page would lose what was typed. Signing in again in another tab lets it be sent.
        raise Unauthenticated("The visit has ended.")
    return redirect("portal:sign_in")


class PortalSocket(LiveSocket):
    def admit(self, cookies: dict[str, str]) -> list[str]:
        visit = portal_links.visit_for(cookies.get(COOKIE, ""))
        return visit.groups if visit else []

    def has_missed(self, cookies: dict[str, str], seen: str) -> bool:
        visit = portal_links.visit_for(cookies.get(COOKIE, ""))
        return visit is None or seen != str(visit.person.revision)
