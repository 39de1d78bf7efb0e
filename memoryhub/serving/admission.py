"""A large body is taken in only once its sender is known.

Such a request passes through Django twice. The first time it has no body, and no view acts on it: only
the key or the cookie is checked, and the answer is a refusal or `go_ahead()`.
"""

from http import HTTPStatus

from django.core.handlers.wsgi import WSGIRequest
from django.http import HttpResponse

UNCHECKED_BYTES = 128 * 2**10  # what anyone may send, since a sign-in form has to get through


class HeadersOnly(WSGIRequest):
    """A request whose body is still waiting to be let in."""


def go_ahead() -> HttpResponse:
    return HttpResponse(status=HTTPStatus.CONTINUE)
