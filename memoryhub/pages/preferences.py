"""The reader's language and theme, kept in cookies."""

from django.conf import settings
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.views.decorators.http import require_POST

from memoryhub.pages.replies import own_address

THEMES = ("auto", "light", "dark")
_YEAR = 365 * 24 * 3600


@require_POST
def choose(request: HttpRequest) -> HttpResponse:
    response = HttpResponseRedirect(own_address(request, request.POST.get("next")))
    if (language := request.POST.get("language", "")) in dict(settings.LANGUAGES):
        set_language(response, language)
    if (theme := request.POST.get("theme", "")) in THEMES:
        response.set_cookie("theme", theme, max_age=_YEAR, samesite="Lax")
    return response


def set_language(response: HttpResponse, language: str) -> None:
    response.set_cookie(settings.LANGUAGE_COOKIE_NAME, language, max_age=_YEAR, samesite="Lax")
