"""Changes that a person makes from a page, and a preview of what a deletion would take with it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from memoryhub.core import disclosure, people, records, session_rows
from memoryhub.core.actors import Actor
from memoryhub.core.disclosure import View
from memoryhub.core.models import Kind, Memory, State
from memoryhub.core.people import Subject
from memoryhub.editing import confirmations, edits
from memoryhub.errors import Conflict
from memoryhub.portal import browsing
from memoryhub.rights import forgetting, previews, reckoning
from memoryhub.rights.previews import Preview

_NAMED_IN_A_WARNING = 5


def change(actor: Actor, memory_ids: Sequence[UUID], changes: dict[str, Any]) -> list[UUID]:
    """Set `pinned` or `mention`, and return the ids that this made a difference to."""
    actor.require("write")
    with people.lock(actor, None) as subject:
        changed = []
        for row in browsing.chosen_rows(subject, memory_ids):
            row.refresh_from_db()  # a mention rule spreads, perhaps to a later row of the selection
            held = {"pinned": row.pinned, "mention": row.chosen_mention or None}
            if any(held[name] != value for name, value in changes.items()):
                edits.apply(subject, records.load(subject, [row])[0], changes)
                changed.append(row.id)
        return changed


def forget(actor: Actor, memory_ids: Sequence[UUID]) -> forgetting.Counts:
    actor.require("write")
    with people.lock(actor, None) as subject:
        return forgetting.forget_rows(subject, browsing.chosen_rows(subject, memory_ids))


def answer(actor: Actor, fact_id: UUID, *, accept: bool, version: int, context: str | None = None) -> None:
    """Accept or reject a fact, unless it has changed since the page showed it."""
    with people.lock(actor, None) as subject:
        (row,) = browsing.chosen_rows(subject, [fact_id])
        if row.version != version or row.state == State.HIDDEN:
            raise Conflict("This has changed since the page was loaded.", code="stale_version")
        confirmations.confirm(actor, fact_id, accept=accept, context=context)


def bring_back(actor: Actor, fact_id: UUID) -> None:
    """Un-archive a fact, or unhide one that the person had asked to forget."""
    with people.lock(actor, None) as subject:
        (row,) = browsing.chosen_rows(subject, [fact_id])
        if row.state == State.HIDDEN:
            confirmations.confirm(actor, fact_id, accept=False)
        else:
            confirmations.unarchive(actor, fact_id)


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
    elsewhere: Preview  # the sentences that give the facts away
    legal_hold: bool


def preview_forgetting(actor: Actor, memory_ids: Sequence[UUID]) -> Loss:
    subject = browsing.own(actor)
    return _loss(subject, browsing.chosen_rows(subject, memory_ids))


def preview_forgetting_session(actor: Actor, session_id: UUID) -> Loss:
    subject = browsing.own(actor)
    session = session_rows.get_or_404(subject, session_id)
    return _loss(subject, list(subject.memories.unexpired().filter(session=session, kind=Kind.MESSAGE)))


def _loss(subject: Subject, rows: list[Memory]) -> Loss:
    reckoned = reckoning.of_rows(subject, rows)
    reach = reckoned.reach
    reader = disclosure.reader_for(subject)
    parts = []
    for going in (rows, reach.facts, reach.episodes):
        going = [row for row in going if row.state not in (State.MARKER, State.EXPIRED)]
        views = disclosure.sift(subject, reader, going[:_NAMED_IN_A_WARNING]).views
        parts.append(Some(views, len(going) - len(views)))
    disclosure.record_read(subject, [view for part in parts for view in part.views], "portal")
    return Loss(
        parts[0], parts[1], parts[2], previews.of(subject, reckoned, "portal"), subject.person.legal_hold
    )
