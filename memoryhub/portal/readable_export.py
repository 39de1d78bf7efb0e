"""All of a person's memory, unmasked and in reading order, a batch at a time."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from uuid import UUID

from django.db.models import QuerySet

from memoryhub.core import audit, disclosure, paging, records
from memoryhub.core.actors import Actor
from memoryhub.core.disclosure import View
from memoryhub.core.models import Kind, Link, Memory, Person, Session
from memoryhub.core.paging import Paging
from memoryhub.core.people import Subject
from memoryhub.portal import browsing
from memoryhub.rights import export

_BATCH = 500


@dataclass(frozen=True)
class Batch:
    """Of one kind. Messages are of one conversation, too."""

    views: list[View]
    quotes: dict[UUID, list[str]]  # the words that each fact was learnt from
    continues: bool  # the list of the batch before it


@dataclass(frozen=True)
class Copy:
    user_id: str
    person: Person
    batches: Iterator[Batch]


def copy(actor: Actor) -> Copy:
    actor.require("export")
    subject = browsing.own(actor)
    audit.record(subject, "export", format="html")
    return Copy(subject.user_id, subject.person, _everything(subject))


def _everything(subject: Subject) -> Iterator[Batch]:
    alive = subject.memories.unexpired()
    yield from _batches(subject, alive.filter(kind=Kind.FACT), ("topic", *browsing.NEWEST_FIRST))
    yield from _batches(subject, alive.filter(kind=Kind.EPISODE), browsing.NEWEST_FIRST)
    for session in Session.objects.filter(person_id=subject.id).order_by("created_at", "id"):
        yield from _batches(subject, alive.filter(kind=Kind.MESSAGE, session=session), ("position",))


def _batches(subject: Subject, rows: QuerySet[Memory], order: Sequence[str]) -> Iterator[Batch]:
    cursor = None
    while (page := paging.rows(rows, order, Paging(limit=_BATCH, cursor=cursor))).items:
        yield Batch(
            disclosure.unmasked(subject, page.items), _quotes(subject, page.items), cursor is not None
        )
        if (cursor := page.cursor) is None:
            return


def _quotes(subject: Subject, rows: Sequence[Memory]) -> dict[UUID, list[str]]:
    facts = [row.id for row in rows if row.kind == Kind.FACT]
    quotes: dict[UUID, list[str]] = defaultdict(list)
    links = Link.objects.filter(derived__in=facts, source__in=subject.memories.unexpired())
    for link in links.select_related("source").order_by("id"):
        (source,) = records.load(subject, [link.source])
        if (quote := export.current_quote(subject, link, source)) and quote not in quotes[link.derived_id]:
            quotes[link.derived_id].append(quote)
    return quotes
