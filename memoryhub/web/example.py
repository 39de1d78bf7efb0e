"""The demo's example page for the browser client."""

from datetime import timedelta
from pathlib import Path
from urllib.parse import urlencode

from django.contrib.staticfiles import finders
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.utils.translation import gettext
from django.views.decorators.csrf import ensure_csrf_cookie
from django.views.decorators.http import require_http_methods

from memoryhub.access.devices import NewToken
from memoryhub.api.base_view import error_body
from memoryhub.core import actors, policy
from memoryhub.core.actors import Actor
from memoryhub.demo import browser
from memoryhub.errors import HubError
from memoryhub.inputs import parse
from memoryhub.pages import wording
from memoryhub.portal.views import periods
from memoryhub.rights import controls

_SPANS = [timedelta(days=days) for days in (7, 30, 90, 180, 365, 730)]


@ensure_csrf_cookie
@require_http_methods(["GET", "POST"])
def page(request: HttpRequest) -> HttpResponse:
    ticket = request.GET.get("ticket", "")
    device, other = ("2", "1") if request.GET.get("device") == "2" else ("1", "2")
    key, user_id = browser.holder(ticket)
    if "keep_days" in request.POST:
        return _question(request, actors.of_key(key), user_id)
    if request.method == "POST":
        return _token(request, ticket, user_id, gettext("Example browser %(number)s") % {"number": device})
    other_url = f"{request.path}?{urlencode({'ticket': ticket, 'device': other})}"
    context = {"user_id": user_id, "device": device, "other": other_url, "spans": _SPANS}
    context["longest"] = periods.longest(policy.resolve(key.project.policy))
    return render(request, "browser_example.html", context)


@require_http_methods(["GET"])
def service_worker(request: HttpRequest) -> HttpResponse:
    """A service worker reaches only the pages beside it, so it cannot come from the static files' address."""
    script = Path(str(finders.find("memoryhub/example/offline.js"))).read_bytes()
    return HttpResponse(script, content_type="text/javascript")


def _question(request: HttpRequest, actor: Actor, user_id: str) -> HttpResponse:
    """A device may hold only part of the memory, so the server counts what a limit would delete."""
    limit = parse(controls.ControlPatch, {"keep_days": request.POST["keep_days"]}, from_text=True)
    counts = controls.preview(actor, user_id, keep_days=limit.keep_days, keep_count=None)
    text = gettext(
        "This deletes %(memories)s now, and others as they grow old, here and on the server. Go on?"
    )
    return JsonResponse({"question": text % {"memories": wording.memories(sum(counts.values()))}})


def _token(request: HttpRequest, ticket: str, user_id: str, name: str) -> HttpResponse:
    try:
        token = browser.token(
            ticket, parse(NewToken, {"device_id": request.POST.get("device_id"), "name": name})
        )
    except HubError as error:
        return JsonResponse(error_body(error), status=error.status)
    return JsonResponse({**vars(token), "user_id": user_id})
