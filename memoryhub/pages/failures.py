"""Error pages. A request from htmx gets a toast instead, so that nothing typed on the page is lost.

A failure that escapes an API view keeps the shape of that API's errors.
"""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.translation import get_language
from django.utils.translation import gettext_lazy as _

from memoryhub.errors import HubError
from memoryhub.language import DEFAULT_LANGUAGE, language_for
from memoryhub.pages import replies
from memoryhub.serving import protocol

_WORDS = {
    400: (_("That did not work"), _("Something in the request was not right. Go back and try again.")),
    401: (_("You are signed out"), _("Sign in again to carry on.")),
    403: (_("Not allowed"), _("You do not have permission to do this.")),
    404: (_("Nothing here"), _("It may have been forgotten or deleted, or the address may be wrong.")),
    409: (_("That did not work"), _("This has changed since the page was loaded. Look again, then retry.")),
    413: (_("That did not work"), _("That is too large to store.")),
    422: (_("That did not work"), _("This service is set not to store that kind of information.")),
    429: (_("Too many tries"), _("Wait a few minutes, then try again.")),
    500: (_("Something went wrong"), _("The fault is ours. Try again in a moment.")),
    503: (_("Back in a moment"), _("The service cannot be reached just now. Try again shortly.")),
}
_BY_CODE = {
    "legal_hold": _("The law requires this data to be kept for now, so that cannot be done."),
    "removed": _(
        "You have been removed from this project's staff. To come back, ask an admin for an invitation."
    ),
    "missing_role": _(
        "This needs a role that you do not have, or no longer have. An admin can give it to you."
    ),
}
_CODES = {403: "forbidden", 404: "not_found", 500: "internal"}
_CAUSE_IS_WORTH_NAMING = (400, 409, 413, 422)


def wording(error: HubError) -> str:
    """An error for the reader. Its message is in English, so other languages get a sentence first."""
    if error.code in _BY_CODE:
        return str(_BY_CODE[error.code])
    general = str(_WORDS.get(error.status, _WORDS[400])[1])
    if error.status not in _CAUSE_IS_WORTH_NAMING:
        return general
    if language_for(get_language()) == DEFAULT_LANGUAGE:
        return error.message
    return f"{general} ({error.message})"


def explain(request: HttpRequest, error: HubError) -> HttpResponse:
    return _failure(request, error.status, wording(error))


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    return _failure(request, 400)


def forbidden(request: HttpRequest, exception: Exception) -> HttpResponse:
    return _failure(request, 403)


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    return _failure(request, 404)


def server_error(request: HttpRequest) -> HttpResponse:
    return _failure(request, 500)


def stale_form(request: HttpRequest, reason: str = "") -> HttpResponse:
    return _failure(request, 403, str(_("This page is out of date, or cookies are blocked. Reload it.")))


def _failure(request: HttpRequest, status: int, text: str = "") -> HttpResponse:
    title, general = _WORDS.get(status, _WORDS[400])
    if request.path.startswith(protocol.API_PREFIXES):
        error = HubError(str(text or general), code=_CODES.get(status))
        content_type, body = protocol.error_body(request.path, error)
        return HttpResponse(body, content_type=content_type, status=status)
    if status == 404 and request.headers.get("HX-Target") == "div#content":
        # What the page shows was deleted while it was open. A refresh has to take it off the screen.
        return render(request, "components/gone.html", {"title": title, "text": general})
    if "HX-Request" in request.headers:
        return replies.toast(request, text or general, failed=True, status=status)
    home = next((door for door in ("/me/", "/console/") if request.path.startswith(door)), "/")
    context = {"title": title, "text": text or general, "home": home}
    return render(request, "error.html", context, status=status)
