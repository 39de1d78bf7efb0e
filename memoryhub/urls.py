import sys

from django.http import HttpRequest, HttpResponse
from django.urls import URLPattern, URLResolver, include, path

from memoryhub.pages import failures
from memoryhub.serving import outages

urlpatterns: list[URLPattern | URLResolver] = [
    path("", include("memoryhub.serving.probes")),
    path("", include("memoryhub.api.mem0.urls")),
    path("api/", include("memoryhub.api.urls")),
    path("", include("memoryhub.web.urls")),
]

handler400 = "memoryhub.pages.failures.bad_request"
handler403 = "memoryhub.pages.failures.forbidden"
handler404 = "memoryhub.pages.failures.not_found"


def handler500(request: HttpRequest) -> HttpResponse:
    """Django calls this while it handles an error that escaped a view or a middleware."""
    error = sys.exception()
    if error and (reply := outages.reply_to(request, error)):
        return reply
    return failures.server_error(request)
