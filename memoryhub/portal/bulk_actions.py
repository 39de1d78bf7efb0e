"""Changes that a person makes from a page: to several memories at once, or in answer to a question."""

from collections.abc import Sequence
from typing import Any
from uuid import UUID

from memoryhub.core import people, records
from memoryhub.core.actors import Actor
from memoryhub.core.models import State
from memoryhub.editing import confirmations, edits
from memoryhub.errors import Conflict
from memoryhub.portal import browsing
from memoryhub.rights import forgetting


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
    """Answer the question that a page asked, unless it is no longer the question."""
    with people.lock(actor, None) as subject:
        (row,) = browsing.chosen_rows(subject, [fact_id])
        if row.version != version or row.state == State.HIDDEN:
            raise Conflict("This has changed since the page was loaded.", code="stale_version")
        confirmations.confirm(actor, fact_id, accept=accept, context=context)


def bring_back(actor: Actor, fact_id: UUID) -> None:
    """A fact that was put away, or one that is hidden because the person asked to forget it."""
    with people.lock(actor, None) as subject:
        (row,) = browsing.chosen_rows(subject, [fact_id])
        if row.state == State.HIDDEN:
            confirmations.confirm(actor, fact_id, accept=False)
        else:
            confirmations.restore(actor, fact_id)
