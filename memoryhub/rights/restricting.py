"""Makes several memories more restricted, or less, and keeps their episodes in step. Inside `people.lock`."""

from collections.abc import Callable, Collection, Sequence
from uuid import UUID

from memoryhub.core import records, storing
from memoryhub.core.models import Kind, Memory
from memoryhub.core.people import Subject
from memoryhub.core.records import Record
from memoryhub.episodes import episode_store
from memoryhub.facts.carriers import Carrier


def apply(
    subject: Subject,
    found: Sequence[Carrier],
    change: Callable[[Record], None],
    *,
    keep: Collection[UUID] = (),
) -> list[Memory]:
    """An episode is written again, which may leave the lines out. It takes the change if they stay.

    The episodes in `keep` are left as they are. Gives the rows that took the change.
    """
    changed = _save(subject, [each.record for each in found if each.record.row.kind != Kind.EPISODE], change)
    drew_on = [row for row in episode_store.drawing_on(subject, changed) if row.id not in keep]
    episode_store.rewrite(subject, drew_on, [row.id for row in changed])
    lines = {each.record.row.id: each.texts for each in found if each.record.row.kind == Kind.EPISODE}
    episodes = records.load(subject, subject.memories.filter(id__in=list(lines)))
    still = [a for a in episodes if not lines[a.row.id] or any(b in a.body.all_text for b in lines[a.row.id])]
    return changed + _save(subject, still, change)


def _save(subject: Subject, chosen: Sequence[Record], change: Callable[[Record], None]) -> list[Memory]:
    for record in chosen:
        change(record)
        records.grade(subject, record, refuse=False)
    storing.save(subject, chosen, edited=False)
    if chosen:
        storing.drop_stored_replies(subject, [record.row.id for record in chosen])
    return [record.row for record in chosen]
