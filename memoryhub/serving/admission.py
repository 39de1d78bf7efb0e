"""A large body is taken in only once its sender is known.

Such a request passes through Django twice. The first time it has no body, and no view acts on it: the door
checks the key or the cookie, and either refuses or answers `go_ahead()`.
"""

from http import HTTPStatus

from django.core.handlers.asgi import ASGIRequest
from django.http import HttpResponse

UNCHECKED_BYTES = 128 * 2**10  # what anyone may send, since a sign-in form has to get through


class HeadersOnly(ASGIRequest):
    """A request whose body is still waiting to be let in."""


def go_ahead() -> HttpResponse:
    return HttpResponse(status=HTTPStatus.CONTINUE)
