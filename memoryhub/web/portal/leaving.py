"""Taking a copy, and erasing everything."""

import json
from collections.abc import Iterator
from datetime import datetime, tzinfo
from itertools import groupby
from pathlib import Path
from typing import Any

from django import forms
from django.conf import settings
from django.contrib.staticfiles import finders
from django.http import HttpRequest, HttpResponse, JsonResponse, StreamingHttpResponse
from django.shortcuts import redirect, render
from django.template.loader import render_to_string
from django.utils import timezone, translation
from django.utils.http import content_disposition_header
from django.utils.translation import gettext, pgettext
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_safe

from memoryhub.errors import NotFound
from memoryhub.services.base.actors import Actor
from memoryhub.services.portal import browsing, portal_access
from memoryhub.services.portal.browsing import Copy
from memoryhub.services.privacy import erasure, export
from memoryhub.web import wording
from memoryhub.web.portal import access, frame
from memoryhub.web.portal.access import PortalRequest, signed_in
from memoryhub.web.portal.cards import cards

_RECEIPT_COOKIE = "memoryhub_receipt"
_RECEIPT_SECONDS = 3_600
_MEMORIES_GO_HERE = "<!-- memories -->"


class EraseForm(forms.Form):
    confirmation = forms.CharField(label=_("To confirm, type “erase”"))

    def clean_confirmation(self) -> str:
        typed = self.cleaned_data["confirmation"].strip("“”\"' ").casefold()
        if typed not in ("erase", pgettext("typed to confirm", "erase")):
            raise forms.ValidationError(gettext("That is not the word. Nothing has been erased."))
        return typed


@signed_in("POST")
def export_json(request: PortalRequest) -> Any:
    text = json.dumps(export.export(request.actor, None), ensure_ascii=False, indent=2)
    return _download(iter([text]), "application/json", "json")


@signed_in("POST")
def export_page(request: PortalRequest) -> Any:
    copy = browsing.copy(request.actor)
    page = _readable(request.actor, copy, translation.get_language() or "en", timezone.get_current_timezone())
    return _download(page, "text/html; charset=utf-8", "html")


@signed_in("GET", "POST")
def erase(request: PortalRequest) -> HttpResponse:
    form = EraseForm(request.POST if request.method == "POST" else None)
    if not form.is_valid():
        counts = erasure.counts(browsing.own(request.actor))
        return frame.page(request, "portal/erase.html", "controls", form=form, counts=counts)
    document = erasure.erase(request.actor, None)
    if document is None:  # a legal hold, which every page now explains
        return redirect("portal:controls")
    response = access.let_out(redirect("portal:receipt"))
    options: dict[str, Any] = {
        "path": "/me/receipt",
        "secure": settings.SESSION_COOKIE_SECURE,
        "httponly": True,
    }
    response.set_signed_cookie(_RECEIPT_COOKIE, document["id"], samesite="Lax", **options)
    return response


@require_safe
def receipt(request: HttpRequest) -> HttpResponse:
    document = _own_receipt(request)
    context = {"receipt": document, "erased_at": datetime.fromisoformat(document["erased_at"])}
    return render(request, "portal/receipt.html", context)


@require_safe
def receipt_json(request: HttpRequest) -> HttpResponse:
    headers = {"Content-Disposition": content_disposition_header(True, "erasure-receipt.json")}
    return JsonResponse(_own_receipt(request), headers=headers, json_dumps_params={"indent": 2})


def _own_receipt(request: HttpRequest) -> dict[str, Any]:
    receipt_id = request.get_signed_cookie(_RECEIPT_COOKIE, None, max_age=_RECEIPT_SECONDS)
    if receipt_id is None:
        raise NotFound("There is no receipt in this browser.")
    return portal_access.receipt(receipt_id)


def _download(chunks: Iterator[Any], content_type: str, ending: str) -> StreamingHttpResponse:
    name = f"my-memory-{timezone.localdate()}.{ending}"
    headers = {"Content-Disposition": content_disposition_header(True, name)}
    return StreamingHttpResponse(chunks, content_type=content_type, headers=headers)


def _readable(actor: Actor, copy: Copy, language: str, zone: tzinfo) -> Iterator[str]:
    """One file that needs no server. It is written after the middleware has let go of language and zone."""
    with translation.override(language), timezone.override(zone):
        context = {
            "copy": copy,
            "now": timezone.now(),
            "consents": [wording.category(name) for name in copy.person.consents],
            "stylesheet": Path(str(finders.find("memoryhub/site.css"))).read_text(encoding="utf-8"),
        }
        head, tail = render_to_string("portal/copy.html", context).split(_MEMORIES_GO_HERE)
        yield head
        for kind, batches in groupby(copy.batches, lambda batch: batch[0].row.kind):
            for number, batch in enumerate(batches):
                context = {"kind": kind, "first": number == 0, "cards": cards(actor, batch)}
                yield render_to_string("portal/parts/copied.html", context)
        yield tail
