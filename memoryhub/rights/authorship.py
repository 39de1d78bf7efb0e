"""Takes what one person wrote out of a space, and leaves the other members' words as they were.

All of it runs inside the space's lock, on a subject that is narrowed to the author.
"""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime

from django.db import transaction
from django.utils import timezone

from memoryhub.core import audit, ledger, live, storing
from memoryhub.core.models import Kind, Memory, Session
from memoryhub.core.people import Subject
from memoryhub.errors import KeyLost
from memoryhub.facts.slots import Slot


def withdraw_all(part: Subject) -> list[Memory]:
    ledger.note(part, "withdraw_all", author=str(part.author_id))
    rows = remove(part, timezone.now())
    audit.record(part, "forget", rows, scope="author")
    return rows


def remove(part: Subject, until: datetime | None = None) -> list[Memory]:
    """With what was learnt from it. A restore repeats it."""
    rows = delete(part, until)
    close_up(part, rows)
    return rows


def delete(part: Subject, until: datetime | None = None) -> list[Memory]:
    """It needs no key. `close_up` must follow."""
    assert part.author_id
    written = part.memories.defer("sealed")
    if until:
        drawn = written.filter(source_links__source__created_at__lte=until).values("id")
        written = written.filter(created_at__lte=until) | written.filter(id__in=drawn)
    rows = list(written)
    storing.delete(part, rows)
    Session.objects.filter(id__in={row.session_id for row in rows}, memory=None).delete()
    live.changed(part.actor.project_id, part.id)
    return rows


def close_up(subject: Subject, deleted: Iterable[Memory]) -> None:
    """Another member's fact holds again once the one that replaced it has been withdrawn."""
    by_slot = defaultdict(list)
    for row in deleted:
        if row.author_id and row.kind == Kind.FACT:
            by_slot[bytes(row.slot_digest or b"")].append(row)
    if not by_slot or not subject.has_key:
        return
    left = subject.all_memories.filter(kind=Kind.FACT, slot_digest__in=list(by_slot))
    for stored, author_id in set(left.values_list("slot_digest", "author_id")):
        digest = bytes(stored or b"")
        if anothers := [row for row in by_slot[digest] if row.author_id != author_id]:
            with suppress(KeyLost), transaction.atomic():  # Another's lost key holds up no withdrawal.
                Slot(subject, digest).close_up(anothers)
