"""Taking a copy: as JSON, or as one page to read."""

import json
from collections.abc import Iterator
from datetime import tzinfo
from itertools import groupby
from pathlib import Path
from typing import Any

from django.contrib.staticfiles import finders
from django.http import StreamingHttpResponse
from django.template.loader import render_to_string
from django.utils import timezone, translation
from django.utils.http import content_disposition_header

from memoryhub.core.actors import Actor
from memoryhub.core.models import Kind
from memoryhub.pages import wording
from memoryhub.portal import readable_export
from memoryhub.portal.readable_export import Batch, Copy
from memoryhub.portal.views.access import PortalRequest, signed_in
from memoryhub.portal.views.cards import KINDS, by_topic, cards
from memoryhub.rights import export

_MEMORIES_GO_HERE = "<!-- memories -->"


@signed_in("POST")
def export_json(request: PortalRequest) -> Any:
    text = json.dumps(export.export(request.actor, None), ensure_ascii=False, indent=2)
    return _download(iter([text]), "application/json", "json")


@signed_in("POST")
def export_page(request: PortalRequest) -> Any:
    copy = readable_export.copy(request.actor)
    page = _readable(request.actor, copy, translation.get_language() or "en", timezone.get_current_timezone())
    return _download(page, "text/html; charset=utf-8", "html")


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
            "kinds": KINDS,
            "consents": [wording.category(name) for name in copy.person.consents],
            "stylesheet": Path(str(finders.find("memoryhub/site.css"))).read_text(encoding="utf-8"),
        }
        head, tail = render_to_string("portal/copy.html", context).split(_MEMORIES_GO_HERE)
        yield head
        for kind, batches in groupby(copy.batches, lambda batch: Kind(batch.views[0].row.kind)):
            for number, batch in enumerate(batches):
                context = {
                    "kind": kind,
                    "title": "" if number else KINDS[kind],
                    "lists": _lists(actor, batch),
                }
                yield render_to_string("portal/parts/copied.html", context)
        yield tail


def _lists(actor: Actor, batch: Batch) -> list[tuple[object, list[Any]]]:
    """Facts go under their topic, and messages under the time when their conversation began."""
    members = cards(actor, batch.views)
    first = members[0].row
    begins = first.kind == Kind.MESSAGE and not batch.continues
    heading = wording.day_and_clock(first.occurred_at) if begins else ""
    lists = by_topic(members) if first.kind == Kind.FACT else [(heading, members)]
    return [(title, [(card, batch.quotes.get(card.id)) for card in listed]) for title, listed in lists]
