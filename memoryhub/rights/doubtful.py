"""What a forgetting has hidden because it was in doubt. The person destroys it or brings it back."""

from collections.abc import Iterable
from uuid import UUID

from memoryhub.core import audit, disclosure, ledger, people, records, storing
from memoryhub.core.actors import Actor
from memoryhub.core.bodies import DOUBTFUL
from memoryhub.core.models import Kind
from memoryhub.core.people import Subject
from memoryhub.core.records import Record
from memoryhub.episodes import episode_store
from memoryhub.errors import Conflict
from memoryhub.facts import carriers, mention_masks, slots
from memoryhub.rights import destroying, forgetting


def bring_back(actor: Actor, memory_id: UUID) -> None:
    actor.require("write")
    with people.lock(actor, None) as subject:
        found = _with_copies(subject, memory_id)
        for record, texts in found:
            _unmask(subject, record, texts)
        mention_masks.save(subject, [record for record, _ in found])
        audit.record(subject, "edit", [record.row for record, _ in found], fields=["restored"])


def destroy(actor: Actor, memory_id: UUID) -> None:
    actor.require("write")
    with people.lock(actor, None) as subject:
        subject.refuse_if_held()
        found = _with_copies(subject, memory_id)
        gone = [record.row for record, _ in found if record.body.hides_its_value(DOUBTFUL)]
        cut = [(record, texts) for record, texts in found if record.row not in gone]
        rows = [record.row for record, _ in cut]
        episodes = destroying.episodes_to_rewrite(subject, rows)
        destroying.cut(subject, cut)
        forgetting.never_again(subject, (slots.fact_digest(subject, row) for row in gone))
        storing.delete(subject, gone)
        episode_store.rewrite(subject, episodes, [row.id for row in rows])
        ledger.note(subject, "forget", **forgetting.ledger_entry(subject, [], gone))
        audit.record(subject, "forget", [*gone, *rows])


def _with_copies(subject: Subject, memory_id: UUID) -> list[tuple[Record, set[str]]]:
    """The memory's hidden texts, and the episode lines and notes that were drawn from them."""
    (record,) = records.load(subject, [disclosure.reachable(subject, memory_id)])
    texts = record.body.texts_under(DOUBTFUL)
    if not texts:
        raise Conflict("Nothing of this memory is hidden any more.", code="stale_version")
    found = [(record, texts)]
    drawn = (
        subject.memories.filter(source_links__source=record.row) if record.row.kind == Kind.MESSAGE else ()
    )
    for derived in records.load(subject, drawn):
        hidden = derived.body.texts_under(DOUBTFUL)
        if copies := {line for line in hidden if any(carriers.is_copy(line, text) for text in texts)}:
            found.append((derived, copies))
    return found


def _unmask(subject: Subject, record: Record, texts: Iterable[str]) -> None:
    for key, mask in list(record.body.mention_masks.items()):
        if mask["rule"] == DOUBTFUL:
            left = set(mention_masks.take(subject, record, key)).difference(texts)
            mention_masks.put(subject, record, key, DOUBTFUL, left)
