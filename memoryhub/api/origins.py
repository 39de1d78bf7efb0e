"""Cross-origin access, which only device tokens have, and only from the origins that a project lists."""

from collections.abc import Collection
from urllib.parse import urlsplit

from django.conf import settings
from django.http import HttpResponse
from django.http.response import HttpResponseBase
from rest_framework.request import Request

from memoryhub.access import devices


def foreign(origin: str | None, host: str | None) -> str | None:
    """The origin of the calling page, unless that is one of ours."""
    ours = (host, urlsplit(settings.PUBLIC_URL).netloc)
    return origin if origin and origin.partition("://")[2] not in ours else None


def of(request: Request) -> str | None:
    return foreign(request.META.get("HTTP_ORIGIN"), request.META.get("HTTP_HOST"))


def preflight(origin: str, methods: Collection[str]) -> HttpResponse:
    if not (methods and devices.is_listed(origin)):
        return HttpResponse(status=403, headers={"Vary": "Origin"})
    allowed = {"Methods": ", ".join(methods), "Headers": "Authorization, Content-Type", "Origin": origin}
    headers = {f"Access-Control-Allow-{name}": value for name, value in allowed.items()}
    return HttpResponse(status=204, headers={**headers, "Access-Control-Max-Age": "7200", "Vary": "Origin"})


def share(request: Request, response: HttpResponseBase, *, authenticated: bool) -> None:
    """A refusal is shared too, since that is how a replica learns that it must wipe itself."""
    origin = of(request)
    if not (origin and devices.token_in(request.META.get("HTTP_AUTHORIZATION"))):
        return
    if authenticated or devices.is_listed(origin):
        response["Access-Control-Allow-Origin"], response["Vary"] = origin, "Origin"
