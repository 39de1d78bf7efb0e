"""How a page answers an action."""

import json
from dataclasses import dataclass, field
from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import render
from django.utils.functional import Promise
from django.utils.http import url_has_allowed_host_and_scheme
from django.utils.translation import gettext


@dataclass(frozen=True)
class Undo:
    """The POST that takes an action back."""

    url: str
    values: dict[str, Any] = field(default_factory=dict)

    @property
    def json(self) -> str:
        return json.dumps(self.values, default=str)


def done(
    request: HttpRequest, text: str | Promise, *, undo: Undo | None = None, go: str | None = None
) -> HttpResponse:
    """Close the dialog, say `text` and refresh the page, or move on to `go`. `text` holds no memory."""
    if go or "HX-Request" not in request.headers:
        messages.success(request, str(text))
        return HttpResponseRedirect(go or own_address(request, request.headers.get("Referer")))
    response = toast(request, text, undo=undo)
    response["HX-Trigger"] = "done"
    return response


def outdated(request: HttpRequest) -> HttpResponse:
    """The action was meant for something that has changed since. Say so, and refresh the page."""
    text = gettext("This changed while the page was open, so nothing was done. Take another look.")
    response = toast(request, text, failed=True)
    response["HX-Trigger"] = "done"
    return response


def toast(
    request: HttpRequest,
    text: str | Promise,
    *,
    undo: Undo | None = None,
    failed: bool = False,
    status: int = 200,
) -> HttpResponse:
    context = {"text": text, "undo": undo, "failed": failed}
    response = render(request, "components/toast.html", context, status=status)
    response["HX-Retarget"] = "#toasts"
    response["HX-Reswap"] = "innerHTML"
    response["HX-Reselect"] = ".toast"
    return response


def own_address(request: HttpRequest, address: str | None) -> str:
    """`address` if it is on this site, else the front page."""
    return address if address and url_has_allowed_host_and_scheme(address, {request.get_host()}) else "/"
