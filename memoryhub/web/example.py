"""The demo's example page for the browser client."""

from datetime import timedelta
from urllib.parse import urlencode

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.utils.translation import gettext
from django.views.decorators.http import require_http_methods

from memoryhub.access.devices import NewToken
from memoryhub.api.base_view import error_body
from memoryhub.core import policy
from memoryhub.demo import browser
from memoryhub.errors import HubError
from memoryhub.inputs import parse
from memoryhub.portal.views import periods

_SPANS = [timedelta(days=days) for days in (7, 30, 90, 180, 365, 730)]


@require_http_methods(["GET", "POST"])
def page(request: HttpRequest) -> HttpResponse:
    ticket = request.GET.get("ticket", "")
    device, other = ("2", "1") if request.GET.get("device") == "2" else ("1", "2")
    key, user_id = browser.holder(ticket)
    if request.method == "POST":
        return _token(request, ticket, user_id, gettext("Example browser %(number)s") % {"number": device})
    other_url = f"{request.path}?{urlencode({'ticket': ticket, 'device': other})}"
    context = {"user_id": user_id, "device": device, "other": other_url, "spans": _SPANS}
    context["longest"] = periods.longest(policy.resolve(key.project.policy))
    return render(request, "browser_example.html", context)


def _token(request: HttpRequest, ticket: str, user_id: str, name: str) -> HttpResponse:
    try:
        token = browser.token(
            ticket, parse(NewToken, {"device_id": request.POST.get("device_id"), "name": name})
        )
    except HubError as error:
        return JsonResponse(error_body(error), status=error.status)
    return JsonResponse({**vars(token), "user_id": user_id})
