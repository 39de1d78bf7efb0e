"""The audit trail as the person sees it: who read what, and why."""

from dataclasses import dataclass
from uuid import UUID

from django.db.models import Q, QuerySet

from memoryhub.core import audit, disclosure, paging
from memoryhub.core.actors import Actor
from memoryhub.core.disclosure import View
from memoryhub.core.models import AuditEvent
from memoryhub.core.models.audit import OF_NOTE, READS
from memoryhub.core.paging import Page, Paging
from memoryhub.core.people import Subject
from memoryhub.errors import NotFound
from memoryhub.portal import browsing

_ORDER = ("-at", "-id")
_NAMED = 3

_FILTERS = {
    "agents": OF_NOTE & Q(actor_kind__in=["key", "device"], action__in=READS),
    "staff": OF_NOTE & Q(actor_kind="staff"),
    "changes": Q(action__in=["write", "edit", "confirm", "forget", "expire", "reclassify"]),
    "sign_ins": Q(action__in=["portal_link", "portal_password", "sign_in", "sign_out"]),
}


@dataclass(frozen=True)
class Entry:
    event: AuditEvent
    reason: str
    views: list[View]  # the first few of its memories that still exist
    more: int


def listing(actor: Actor, show: str, page: Paging) -> Page[Entry]:
    subject = browsing.own(actor)
    found = paging.rows(_events(subject).filter(_FILTERS.get(show, OF_NOTE)), _ORDER, page)
    named = {memory_id for event in found.items for memory_id in event.memory_ids[:_NAMED]}
    shown = disclosure.show(subject, subject.memories.unexpired().filter(id__in=named), "portal")
    views = {view.id: view for view in shown.views}
    return Page([_entry(subject, event, views) for event in found.items], found.cursor)


def readers(actor: Actor, memory_id: UUID, page: Paging) -> Page[Entry]:
    subject = browsing.own(actor)
    events = _events(subject).filter(OF_NOTE, action__in=READS, memory_ids__contains=[memory_id])
    found = paging.rows(events, _ORDER, page)
    return Page([Entry(event, audit.reason_of(subject, event), [], 0) for event in found.items], found.cursor)


def one(actor: Actor, event_id: int, page: Paging) -> tuple[Entry, Page[View]]:
    """An event, and everything that it names."""
    subject = browsing.own(actor)
    event = _events(subject).filter(id=event_id).first()
    if event is None:
        raise NotFound("There is no such event.")
    rows = subject.memories.unexpired().filter(id__in=event.memory_ids)
    entry = Entry(event, audit.reason_of(subject, event), [], 0)
    return entry, paging.memories(subject, rows, browsing.NEWEST_FIRST, page, "portal")


def _events(subject: Subject) -> QuerySet[AuditEvent]:
    return AuditEvent.objects.filter(person_id=subject.id)


def _entry(subject: Subject, event: AuditEvent, views: dict[UUID, View]) -> Entry:
    named = [views[memory_id] for memory_id in event.memory_ids[:_NAMED] if memory_id in views]
    return Entry(event, audit.reason_of(subject, event), named, max(len(event.memory_ids) - _NAMED, 0))
