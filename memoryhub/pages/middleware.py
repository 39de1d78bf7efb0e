"""What holds for every page: a strict CSP, no caching, the reader's zone, and errors in plain words."""

import logging
from collections.abc import Callable
from functools import cache
from zoneinfo import available_timezones

from django.db import InterfaceError, OperationalError
from django.http import HttpRequest, HttpResponse
from django.utils import timezone
from django_htmx.http import HttpResponseClientRedirect
from redis import RedisError

from memoryhub.core import audit
from memoryhub.errors import HubError, Unavailable
from memoryhub.pages import failures

logger = logging.getLogger(__name__)

CONTENT_SECURITY_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)

_zones = cache(available_timezones)


class PageMiddleware:
    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        zone = request.COOKIES.get("zone")
        with timezone.override(zone if zone in _zones() else None):
            response = self.get_response(request)
        if response.status_code == 302 and "HX-Request" in request.headers:
            response = _as_navigation(response)
        response.setdefault("Content-Security-Policy", CONTENT_SECURITY_POLICY)
        response["Cache-Control"] = "no-store"
        return response

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        if isinstance(error, OperationalError | InterfaceError):
            logger.error("A page could not reach the database: %s", type(error).__name__)
            error = Unavailable("The database cannot be reached.")
        if isinstance(error, RedisError):
            logger.error("A page could not reach Redis: %s", type(error).__name__)
            error = Unavailable("Redis cannot be reached.")
        if not isinstance(error, HubError):
            return None
        if (actor := getattr(request, "actor", None)) and request.resolver_match:
            audit.record_refusal(actor, error, request.resolver_match.view_name)
        return failures.explain(request, error)


def _as_navigation(redirect: HttpResponse) -> HttpResponse:
    """htmx would follow a redirect and put the other page inside this one."""
    response = HttpResponseClientRedirect(redirect["Location"])
    response.cookies = redirect.cookies
    return response
