"""Runs a query as an API key would, for staff who want to know why it got what it got.

A score gives away what a memory is about, and whether a guessed number is in it. So the search never runs
above the staff member's clearance. What the key may read beyond that is counted without decrypting it.
"""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Any, Literal
from uuid import UUID

from django.db.models import Count

from memoryhub.access import keys
from memoryhub.console import lab_reasons
from memoryhub.core import actors, disclosure, people, records
from memoryhub.core.access import Reader, Verdict
from memoryhub.core.actors import Actor
from memoryhub.core.disclosure import View
from memoryhub.core.models import ApiKey, Memory, State
from memoryhub.core.paging import Page, Paging
from memoryhub.core.people import Subject
from memoryhub.errors import Invalid
from memoryhub.projects import redaction
from memoryhub.search import recall
from memoryhub.search.recall import Ask

Opening = Literal["clearance", "consent", "asked", "withheld"]


@dataclass(frozen=True)
class Ranked:
    view: View
    score: float
    explanation: dict[str, Any]
    masked: list[str]  # the categories of the spans that the key does not get
    outdated: bool = False
    cut: recall.Reason | None = None


@dataclass(frozen=True)
class Picked:
    """The memory that was asked about."""

    cause: str
    view: View | None = None  # unless it is gone
    ranked: Ranked | None = None


@dataclass(frozen=True)
class Trial:
    key: ApiKey
    person_id: UUID
    person: str
    results: list[Ranked]
    cut: list[Ranked]
    # Matches that the search did not show, and why the key would get each or not. Only reviewers see
    # these, because knowing that a memory matches a word gives some of it away.
    hidden: list[tuple[View, Opening]]
    beyond: Counter[tuple[int, Opening]]  # all that the search could not see, by the clearance needed
    unused: dict[str, int]  # what no key gets, by cause
    capped: bool  # the key may read more than the staff member
    notice: str | None
    picked: Picked | None
    choices: Page[View] | None  # to pick from


def run(
    actor: Actor,
    key_id: UUID,
    who: str | UUID,
    ask: Ask,
    *,
    pick: UUID | None = None,
    browse: Paging | None = None,
) -> Trial:
    """`pick` names a memory to explain, and `browse` asks for a page of memories to pick from."""
    actor.require("admin", "review")
    key, subject = _key(actor, key_id), people.get_or_404(actor, who)
    theirs = disclosure.reader_for(replace(subject, actor=actors.of_key(key)))
    ours = replace(
        theirs, clearance=min(theirs.clearance, actor.clearance), key_id=None, consents=frozenset()
    )
    found = recall.search(subject, ours, ask.model_copy(update={"explain": True}))
    withheld = found.withheld_ids if actor.can("review") else []
    ids = [*(each.view.id for each in found.results), *(each.id for each in found.cut), *withheld]
    opened = {each.row.id: each for each in records.load(subject, subject.memories.filter(id__in=ids))}
    views = {name: disclosure.view(subject, ours, record) for name, record in opened.items()}
    masks = {name: _masked(theirs, record) for name, record in opened.items()}
    picked = _picked(subject, ours, theirs, ask, pick, found) if pick else None
    choices = lab_reasons.choices(subject, disclosure.reader_for(subject), browse) if browse else None
    seen = [*views.values(), *(choices.items if choices else ()), picked.view if picked else None]
    read = list({view.id: view for view in seen if view}.values())
    disclosure.record_read(subject, read, "lab", withheld=len(withheld), key=str(key.id))
    beyond = _beyond(subject, ours, theirs)
    results = [
        Ranked(views[each.view.id], each.score, each.explanation or {}, masks[each.view.id], each.outdated)
        for each in found.results
        if each.view.id in views
    ]
    cut = [
        Ranked(views[each.id], each.score, each.explanation, masks[each.id], cut=each.reason)
        for each in found.cut
        if each.id in views
    ]
    return Trial(
        key=key,
        person_id=subject.id,
        person=redaction.name_of(subject),
        results=results,
        cut=cut,
        hidden=[(views[name], _opening(theirs, views[name].row)) for name in withheld if name in views],
        beyond=beyond,
        unused=_unused(subject),
        capped=key.clearance > actor.clearance or any(opening != "withheld" for _, opening in beyond),
        notice=found.notice,
        picked=picked,
        choices=choices,
    )


def usable_keys(actor: Actor) -> list[ApiKey]:
    """Oldest first."""
    return [key for key in reversed(keys.listing(actor)) if _can_recall(key)]


def _can_recall(key: ApiKey) -> bool:
    return "read" in key.scopes and not key.revoked_at


def _key(actor: Actor, key_id: UUID) -> ApiKey:
    key = keys.get(actor, key_id)
    if not _can_recall(key):
        raise Invalid("That key is revoked or lacks the scope 'read', so it cannot recall.", field="key")
    return key


def _picked(
    subject: Subject, ours: Reader, theirs: Reader, ask: Ask, memory_id: UUID, found: recall.Recalled
) -> Picked:
    answer = lab_reasons.answer(subject, ours, ask, memory_id, {each.view.id for each in found.results})
    if answer.row is None:
        return Picked(answer.cause)
    (record,) = records.load(subject, [answer.row])
    view = disclosure.view(subject, disclosure.reader_for(subject), record)
    if answer.cause == "beyond":
        return Picked(_opening(theirs, answer.row), view)
    if answer.score is None:
        return Picked(answer.cause, view)
    return Picked(
        answer.cause, view, Ranked(view, answer.score, answer.explanation or {}, _masked(theirs, record))
    )


def _masked(reader: Reader, record: records.Record) -> list[str]:
    return sorted({mark.category for mark in record.body.marks if reader.hides(record.row, mark)})


def _opening(reader: Reader, row: Memory) -> Opening:
    if reader.verdict(row) is not Verdict.SHOWN:
        return "withheld"
    if reader.clearance >= row.floor:
        return "clearance"
    return "consent" if reader.consents >= set(row.gates) else "asked"


def _beyond(subject: Subject, ours: Reader, theirs: Reader) -> Counter[tuple[int, Opening]]:
    columns = ("floor", "gates", "opened_to", "mention", "origin", "transient")
    active = subject.memories.unexpired().filter(
        state=State.ACTIVE, held_until=None, floor__gt=ours.clearance
    )
    counts: Counter[tuple[int, Opening]] = Counter()
    for *values, count in active.values_list(*columns).annotate(Count("id")):
        row = Memory(**dict(zip(columns, values, strict=True)))
        if ours.verdict(row) is Verdict.WITHHELD:
            counts[row.floor, _opening(theirs, row)] += count
    return counts


def _unused(subject: Subject) -> dict[str, int]:
    causes = lab_reasons.unsearched(subject)
    counts = subject.memories.unexpired().aggregate(
        **{f"n_{cause}": Count("id", filter=condition) for cause, condition in causes.items()}
    )
    return {name.removeprefix("n_"): count for name, count in counts.items() if count}
