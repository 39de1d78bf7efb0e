"""Only someone who is signed in may send a page a large body. See `serving.admission`."""

from collections.abc import Callable
from typing import Any

from django.http import HttpRequest, HttpResponse

from memoryhub.access import portal_links
from memoryhub.console.views import access as console
from memoryhub.errors import TooLarge, Unauthenticated
from memoryhub.pages import failures
from memoryhub.portal.views import access as portal
from memoryhub.serving import admission


class LargeFormMiddleware:
    """It comes before the CSRF check, whose token is in the body."""

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        return self.get_response(request)

    def process_view(self, request: HttpRequest, *_: Any) -> HttpResponse | None:
        if not isinstance(request, admission.HeadersOnly):
            return None
        if request.path.startswith("/me/"):
            return _for_the_portal(request)
        if not request.path.startswith("/console/"):
            return failures.explain(request, TooLarge("This address takes no large body."))
        if request.user.is_authenticated:
            return admission.go_ahead()
        return console.detour(request, "account_login")


def _for_the_portal(request: HttpRequest) -> HttpResponse:
    if portal_links.visit_for(request.COOKIES.get(portal.COOKIE, "")):
        return admission.go_ahead()
    try:
        return portal.turn_away(request)
    except Unauthenticated as error:
        return failures.explain(request, error)
