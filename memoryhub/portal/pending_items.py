"""What waits for the person's word: conflicts, requests to forget, consent, stale facts and guesses."""

from dataclasses import dataclass
from datetime import timedelta
from functools import reduce
from operator import or_
from uuid import UUID

from django.db.models import Q, QuerySet
from django.utils import timezone

from memoryhub.core import decay, disclosure, paging
from memoryhub.core.actors import Actor
from memoryhub.core.disclosure import View
from memoryhub.core.models import Memory, State
from memoryhub.core.models.memories import STANDING_FACT
from memoryhub.core.paging import Page, Paging
from memoryhub.core.people import Subject
from memoryhub.core.policy import Policy
from memoryhub.portal import browsing

# An instruction for one conversation is meant to lapse, so nobody is asked about it.
_WORTH_ASKING = ("preference", "priority")


@dataclass(frozen=True)
class Doubt:
    view: View
    reason: str  # conflict, hidden, consent, stale or guess
    current: View | None  # the other side of a conflict
    categories: list[str]  # those that lack consent


def listing(actor: Actor, reason: str, page: Paging) -> Page[Doubt]:
    subject = browsing.own(actor)
    found = paging.rows(_waiting(subject.id, actor.policy, reason), browsing.NEWEST_FIRST, page)
    disputed = [row.slot_digest for row in found.items if row.state == State.PENDING]
    holding = subject.memories.unexpired().facts_at(timezone.now()).filter(slot_digest__in=disputed)
    views = disclosure.show(subject, [*found.items, *holding], "portal").views
    current = {bytes(view.row.slot_digest or b""): view for view in views[len(found.items) :]}
    return Page([_doubt(subject, view, current) for view in views[: len(found.items)]], found.cursor)


def count(actor: Actor, *, up_to: int) -> int:
    assert actor.person_id
    return _waiting(actor.person_id, actor.policy, "")[:up_to].count()


def _waiting(person_id: UUID, policy: Policy, reason: str) -> QuerySet[Memory]:
    reasons = {
        "conflict": Q(state=State.PENDING),
        "hidden": Q(state=State.HIDDEN),
        "consent": Q(held_until__isnull=False),
        "stale": STANDING_FACT
        & Q(pinned=False)
        & reduce(or_, (_faded(name, policy) for name in _WORTH_ASKING)),
        "guess": STANDING_FACT & Q(origin="inferred") & ~Q(decay="passing"),  # a name in passing is no claim
    }
    chosen = reasons.get(reason) or reduce(or_, reasons.values())
    return Memory.objects.unexpired().filter(chosen, person_id=person_id)


def _faded(name: str, policy: Policy) -> Q:
    lifetime = timedelta(seconds=decay.fades_after(name, policy.decay_spans) or 0)
    return Q(decay=name, reinforced_at__lte=timezone.now() - lifetime)


def _doubt(subject: Subject, view: View, current: dict[bytes, View]) -> Doubt:
    row = view.row
    if row.state == State.PENDING:
        return Doubt(view, "conflict", current.get(bytes(row.slot_digest or b"")), [])
    if row.state == State.HIDDEN:
        return Doubt(view, "hidden", None, [])
    if row.held_until:
        asked = [name for name in row.categories if subject.policy.treatment(name).action == "ask"]
        return Doubt(view, "consent", None, [name for name in asked if name not in subject.person.consents])
    return Doubt(view, "guess" if row.origin == "inferred" else "stale", None, [])
