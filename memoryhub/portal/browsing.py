"""A person's own memory, a page at a time. No page costs more as the memory grows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from django.db.models import OuterRef, Q, Subquery
from django.utils import timezone

from memoryhub.core import disclosure, paging, people, session_rows
from memoryhub.core.actors import Actor
from memoryhub.core.disclosure import Quote, View
from memoryhub.core.models import Kind, Memory, Session, State
from memoryhub.core.paging import Page, Paging
from memoryhub.core.people import Subject
from memoryhub.errors import NotFound
from memoryhub.inputs import parse
from memoryhub.search import recall

NEWEST_FIRST = ("-occurred_at", "-id")
_VERSIONS_SHOWN = 20


@dataclass(frozen=True)
class Detail:
    view: View
    quotes: list[Quote]
    versions: list[View]  # newest first, this one among them


def own(actor: Actor) -> Subject:
    actor.require("read")
    return people.get_or_404(actor, None)


def facts(actor: Actor, show: str, page: Paging) -> Page[View]:
    """By topic, and newest first within one."""
    subject, now = own(actor), timezone.now()
    standing = Q(state=State.ACTIVE) & (Q(valid_to=None) | Q(valid_to__gt=now))
    chosen = {
        "stated": standing & Q(origin="stated"),
        "inferred": standing & Q(origin="inferred"),
        "pinned": standing & Q(pinned=True),
        "hushed": standing & Q(mention="never"),
        "past": Q(state=State.ACTIVE, valid_to__lte=now),
        "archived": Q(state=State.ARCHIVED),
    }.get(show, standing)
    rows = subject.memories.unexpired().filter(chosen, kind=Kind.FACT)
    return paging.memories(subject, rows, ["topic", *NEWEST_FIRST], page, "portal")


def search(actor: Actor, query: str, *, limit: int) -> list[View]:
    found = recall.recall(actor, None, parse(recall.Ask, {"query": query, "limit": limit}), via="portal")
    return [result.view for result in found.results]


def episodes(actor: Actor, show: str, page: Paging) -> Page[View]:
    subject = own(actor)
    chosen = {"open": Q(unfinished=True), "done": Q(unfinished=False), "pinned": Q(pinned=True)}.get(
        show, Q()
    )
    rows = subject.memories.unexpired().filter(chosen, kind=Kind.EPISODE)
    return paging.memories(subject, rows, NEWEST_FIRST, page, "portal")


def conversations(actor: Actor, show: str, page: Paging) -> Page[tuple[Session, View | None]]:
    """Newest first, each with the first thing that the person said in it."""
    subject = own(actor)
    said = Memory.objects.unexpired().filter(session=OuterRef("id"), role="user").order_by("position")
    chosen = {"open": Q(closed_at=None), "closed": ~Q(closed_at=None)}.get(show, Q())
    rows = Session.objects.filter(chosen, person_id=subject.id).annotate(
        opener=Subquery(said.values("id")[:1])
    )
    found: Page[Any] = paging.rows(rows, ["-created_at", "-id"], page)
    openers = subject.memories.filter(id__in=[row.opener for row in found.items])
    views = {view.row.session_id: view for view in disclosure.show(subject, openers, "portal").views}
    return Page([(row, views.get(row.id)) for row in found.items], found.cursor)


def turns(actor: Actor, session_id: UUID, role: str, page: Paging) -> Page[View]:
    subject = own(actor)
    rows = subject.memories.unexpired().filter(
        session=session_rows.get_or_404(subject, session_id), kind=Kind.MESSAGE
    )
    return paging.memories(subject, rows.filter(role=role) if role else rows, ["position"], page, "portal")


def one(actor: Actor, memory_id: UUID) -> View:
    subject = own(actor)
    return disclosure.show(subject, [disclosure.reachable(subject, memory_id)], "portal").views[0]


def latest(actor: Actor, memory_id: UUID) -> View:
    """The memory, or the fact that has taken its place."""
    subject = own(actor)
    row = disclosure.reachable(subject, memory_id)
    if row.kind == Kind.FACT and row.valid_to:
        holding = subject.memories.unexpired().facts_at(timezone.now()).filter(slot_digest=row.slot_digest)
        row = holding.first() or row
    return disclosure.show(subject, [row], "portal").views[0]


def detail(actor: Actor, memory_id: UUID) -> Detail:
    subject = own(actor)
    reader = disclosure.reader_for(subject)
    row = disclosure.reachable(subject, memory_id)
    is_fact = row.kind == Kind.FACT
    view, *versions = disclosure.sift(
        subject, reader, [row, *(_versions(subject, row) if is_fact else ())]
    ).views
    quotes = disclosure.quotes(subject, reader, row) if is_fact else []
    disclosure.record_read(subject, [view, *versions, *(quote.message for quote in quotes)], "portal")
    return Detail(view, quotes, versions)


def chosen_rows(subject: Subject, memory_ids: Sequence[UUID]) -> list[Memory]:
    """Some of a selection may have gone since it was made, but not all of it."""
    rows = list(subject.memories.unexpired().filter(id__in=memory_ids).order_by(*NEWEST_FIRST))
    if not rows:
        raise NotFound("There is no such memory.")
    return rows


def _versions(subject: Subject, row: Memory) -> Sequence[Memory]:
    related = Q(slot_digest=row.slot_digest) | Q(version_of=row.id) | Q(id=row.version_of)
    rows = subject.memories.unexpired().filter(related, kind=Kind.FACT).exclude(state=State.PENDING)
    return list(rows.order_by("-valid_from", "-created_at")[:_VERSIONS_SHOWN])
