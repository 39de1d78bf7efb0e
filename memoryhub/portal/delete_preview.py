"""What would go with a memory or a conversation, so that the person can be warned of it."""

from collections.abc import Sequence
from dataclasses import dataclass
from uuid import UUID

from memoryhub.core import disclosure, session_rows
from memoryhub.core.actors import Actor
from memoryhub.core.disclosure import View
from memoryhub.core.models import Kind, Memory, State
from memoryhub.core.people import Subject
from memoryhub.portal import browsing
from memoryhub.rights import forgetting

_NAMED_IN_A_WARNING = 5


@dataclass(frozen=True)
class Some:
    views: list[View]
    more: int


@dataclass(frozen=True)
class Loss:
    """What forgetting would take."""

    chosen: Some
    facts: Some  # earlier versions, and facts with no other source
    episodes: Some
    legal_hold: bool


def of_memories(actor: Actor, memory_ids: Sequence[UUID]) -> Loss:
    subject = browsing.own(actor)
    return _loss(subject, browsing.chosen_rows(subject, memory_ids))


def of_session(actor: Actor, session_id: UUID) -> Loss:
    subject = browsing.own(actor)
    session = session_rows.get_or_404(subject, session_id)
    return _loss(subject, list(subject.memories.unexpired().filter(session=session, kind=Kind.MESSAGE)))


def _loss(subject: Subject, rows: list[Memory]) -> Loss:
    reach = forgetting.reach(subject, rows)
    reader = disclosure.reader_for(subject)
    parts = []
    for going in (rows, reach.facts, reach.episodes):
        going = [row for row in going if row.state not in (State.MARKER, State.EXPIRED)]
        views = disclosure.sift(subject, reader, going[:_NAMED_IN_A_WARNING]).views
        parts.append(Some(views, len(going) - len(views)))
    disclosure.record_read(subject, [view for part in parts for view in part.views], "portal")
    return Loss(parts[0], parts[1], parts[2], subject.person.legal_hold)
