"""What a reviewer's decision would change, for the dialog that asks first. Nothing is changed here."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from uuid import UUID

from memoryhub.core import disclosure, people, records
from memoryhub.core.actors import Actor
from memoryhub.core.disclosure import View
from memoryhub.core.models import Kind, Memory, State
from memoryhub.core.people import Subject
from memoryhub.editing import raising, redacting, review_items
from memoryhub.errors import NotFound
from memoryhub.rights import destroying, reckoning

RAISES_PREVIEWED = 10  # Each may take the reader a second, and a raise can be undone.


@dataclass
class Consequences:
    chosen: list[Memory] = field(default_factory=list)  # one for each item that would change
    held: int = 0  # further items, which a legal hold leaves as they are
    others: dict[str, dict[UUID, Memory]] = field(default_factory=lambda: defaultdict(dict))  # by fate

    def add(self, fate: str, rows: Iterable[Memory]) -> None:
        self.others[fate] |= {row.id: row for row in rows if row.state != State.MARKER}

    def rows(self, fate: str) -> list[Memory]:
        return [row for row in self.others.get(fate, {}).values() if row not in self.chosen]

    @property
    def fingerprint(self) -> str:
        """Differs if anything that the dialog said has changed."""
        chosen = sorted((str(row.id), row.version, row.level) for row in self.chosen)
        others = sorted((fate, str(each)) for fate, rows in self.others.items() for each in rows)
        return hashlib.sha256(repr((chosen, self.held, others)).encode()).hexdigest()[:32]


def of_raising(actor: Actor, memory_ids: list[UUID], *, whole: bool) -> Consequences:
    """The fates are `same`, for the rest of each item, and `raised`."""
    actor.require("review")
    found = Consequences()
    for subject, leaders in _by_person(actor, memory_ids):
        found.chosen += leaders
        if whole:
            found.add("same", (row for rest in review_items.repeats_of(leaders).values() for row in rest))
        previewed = [row for row in leaders if row.level < 3 and row.id in memory_ids[:RAISES_PREVIEWED]]
        for record in records.load(subject, previewed):
            reached = (each.record.row for each in raising.reach(subject, record))
            found.add("raised", (row for row in reached if row.id not in found.others["same"]))
    return found


def of_redacting(actor: Actor, memory_ids: list[UUID], *, whole: bool) -> Consequences:
    """The fates are `redacted` and `raised`."""
    actor.require("review")
    found = Consequences()
    for subject, rows in _destroyed(actor, memory_ids, found, whole=whole):
        plans = [redacting.plan(subject, row) for row in rows]
        found.add("redacted", [*rows, *(row for plan in plans for row in plan.redacted)])
        found.add("raised", (each.record.row for plan in plans for each in plan.raised))
    return found


def of_deleting(actor: Actor, memory_ids: list[UUID], *, whole: bool) -> Consequences:
    """The fates are `messages` and `facts`, which go, and `cut`, `hidden` and `episodes`, which change."""
    found = Consequences()
    for subject, rows in _destroyed(actor, memory_ids, found, whole=whole):
        reckoned = reckoning.of_rows(subject, rows)
        staying = [each for each in reckoned.carriers if not each.is_sure_as_a_whole]
        gone = [*reckoned.gone.values(), *(a.record.row for a in reckoned.carriers if a.is_sure_as_a_whole)]
        cut = [each.record.row for each in staying if each.sure]
        found.add("messages", (row for row in gone if row.kind == Kind.MESSAGE))
        found.add("facts", (row for row in gone if row.kind == Kind.FACT))
        found.add("cut", (row for row in cut if row.kind != Kind.EPISODE))
        found.add("hidden", (each.record.row for each in staying if each.doubtful))
        found.add("episodes", (row for row in (*gone, *cut) if row.kind == Kind.EPISODE))
        found.add("episodes", [*reckoned.reach.episodes, *destroying.episodes_to_rewrite(subject, cut)])
    return found


def shown(actor: Actor, rows: list[Memory]) -> list[View]:
    subjects = people.among(actor, {row.person_id for row in rows})
    return disclosure.show_across(subjects, rows, "queue") if rows else []


def _destroyed(
    actor: Actor, memory_ids: list[UUID], found: Consequences, *, whole: bool
) -> Iterator[tuple[Subject, list[Memory]]]:
    """The memories to act on, of each person who is not under a hold. Counts the items in `found`."""
    for subject, leaders in _by_person(actor, memory_ids):
        if subject.person.legal_hold:
            found.held += len(leaders)
            continue
        found.chosen += leaders
        if subject.has_key:
            rest = (
                [row for rows in review_items.repeats_of(leaders).values() for row in rows] if whole else []
            )
            yield subject, list({*leaders, *review_items.not_drawn([*leaders, *rest])})


def _by_person(actor: Actor, memory_ids: list[UUID]) -> Iterator[tuple[Subject, list[Memory]]]:
    chosen = list(Memory.objects.unexpired().filter(project_id=actor.project_id, id__in=memory_ids))
    if not chosen:
        raise NotFound("There is no such memory.")
    for subject in people.among(actor, {row.person_id for row in chosen}, keyless_too=True):
        yield subject, [row for row in chosen if row.person_id == subject.id]
