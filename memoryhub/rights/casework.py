"""What staff do with the register of requests: read it, record a letter, assign it and close it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date, datetime
from typing import Literal
from uuid import UUID

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Count, F, Q, QuerySet
from django.utils import timezone
from pydantic import Field

from memoryhub.core import paging, people
from memoryhub.core.actors import Actor
from memoryhub.core.models import Person
from memoryhub.core.paging import Page, Paging
from memoryhub.core.people import Subject
from memoryhub.errors import Conflict, Invalid, NotFound
from memoryhub.inputs import Amendment, Id, Identifier, Input, Moment, Note
from memoryhub.rights import erasure, register
from memoryhub.rights.models import RightsRequest
from memoryhub.rights.register import Channel, Kind, Outcome, State

KindName = Literal["access", "erasure", "correction", "restriction"]
StateName = Literal["open", "held", "done", "refused", "withdrawn"]
_NOTE = "For staff. It outlives an erasure, so put nothing in it that the person said."


class Wanted(Input):
    user_id: Identifier | None = Field(None, description="Finds the requests of someone erased, too.")
    person_id: Id | None = None
    kind: KindName | None = None
    state: StateName | None = None
    pending: bool = Field(False, description="Only those that are open or held, the soonest due first.")
    overdue: bool = Field(False, description="Only the pending ones whose deadline has passed.")


class NewRequest(Input):
    user_id: Identifier = Field(description="Nothing need be stored under it.")
    kind: KindName
    channel: Literal["letter", "api"] = "letter"
    received_at: Moment | None = Field(None, description="The deadline counts from it. Now by default.")
    owner: Identifier | None = Field(None, description="The name of a member of the project's staff.")
    note: Note = Field("", description=_NOTE)


class RequestChange(Amendment):
    owner: Identifier | None = None
    due_at: Moment = Field(default_factory=timezone.now)
    note: Note = Field("", description=_NOTE)


class Closing(Input):
    outcome: Literal["answered", "nothing_held", "refused", "withdrawn"]
    note: Note = Field("", description="Added to the request's note. A refusal needs one.")


@dataclass(frozen=True)
class Tally:
    """Where the requests of one kind stand now."""

    received: int = 0
    pending: int = 0  # open or held
    overdue: int = 0  # among the pending
    done: int = 0
    refused: int = 0
    withdrawn: int = 0
    late: int = 0  # among the done, refused and withdrawn


def listing(actor: Actor, wanted: Wanted, page: Paging) -> Page[RightsRequest]:
    order = ["due_at", "id"] if wanted.pending or wanted.overdue else ["-received_at", "-id"]
    return paging.rows(_matching(actor, wanted), order, page)


def count(actor: Actor, wanted: Wanted) -> int:
    return _matching(actor, wanted).count()


def tally(actor: Actor, since: datetime, until: datetime, person_id: UUID | None = None) -> dict[str, Tally]:
    """The requests received from `since` to before `until`, under each of the four kinds."""
    rows = _matching(actor, Wanted(person_id=person_id)).filter(received_at__gte=since, received_at__lt=until)
    conditions = {
        "received": Q(),
        "pending": Q(closed_at=None),
        "overdue": Q(closed_at=None, due_at__lt=timezone.now()),
        "done": Q(state=State.DONE),
        "refused": Q(state=State.REFUSED),
        "withdrawn": Q(state=State.WITHDRAWN),
        "late": Q(closed_at__gt=F("due_at")),
    }
    counts = {name: Count("id", filter=condition or None) for name, condition in conditions.items()}
    tallies = dict.fromkeys(Kind.values, Tally())
    for kind, *numbers in rows.values_list("kind").annotate(**counts):
        tallies[kind] = Tally(**dict(zip(conditions, numbers, strict=True)))
    return tallies


def get(actor: Actor, request_id: UUID) -> RightsRequest:
    row = _matching(actor, Wanted()).filter(id=request_id).first()
    if row is None:
        raise NotFound("There is no such request.")
    return row


def person_of(row: RightsRequest) -> Person | None:
    """Whom a request is about, if anything is stored of them now."""
    found = Person.objects.filter(project_id=row.project_id, digest=row.person_digest)
    return (found.filter(id=row.person_id) if row.person_id else found).first()


def owners(actor: Actor) -> list[str]:
    """The members of staff that a request can be given to."""
    actor.require("admin", "review")
    members = User.objects.filter(membership__project_id=actor.project_id)
    return list(members.order_by("username").values_list("username", flat=True))


@transaction.atomic
def record(actor: Actor, new: NewRequest, *, received_on: date | None = None) -> RightsRequest:
    """Only records it: nothing is exported, erased or changed."""
    actor.require("admin", "review")
    if new.received_at and new.received_at > timezone.now():
        raise Invalid("received_at must not be in the future.", field="received_at")
    row = register.draft(actor, new.kind, people.digest_of(actor.project_id, new.user_id), new.received_at)
    if person := person_of(row):
        row.person_id = person.id
    row.channel, row.owner = Channel(new.channel), _checked_owner(actor, new.owner)
    row.received_on = received_on
    register.set_note(row, new.note)
    register.save(actor, row)
    return row


def change(
    actor: Actor, request_id: UUID, changes: RequestChange, *, as_of: datetime | None = None
) -> RightsRequest:
    named = changes.model_fields_set
    with _pending(actor, request_id, as_of) as (row, _):
        if "owner" in named and changes.owner != row.owner:
            row.owner = _checked_owner(actor, changes.owner)
        if "due_at" in named:
            if changes.due_at < row.received_at:
                raise Invalid("due_at must not be before the request was received.", field="due_at")
            row.due_at = changes.due_at
            row.overdue_announced &= row.overdue
        if "note" in named:
            register.set_note(row, changes.note)
        register.save(actor, row)
        return row


def close(
    actor: Actor, request_id: UUID, closing: Closing, *, as_of: datetime | None = None
) -> RightsRequest:
    """Closing a held erasure also stops it from being carried out when the hold lifts."""
    with _pending(actor, request_id, as_of) as (row, subject):
        if closing.outcome == Outcome.REFUSED and not closing.note.strip():
            raise Invalid("note must give the grounds of a refusal.", field="note")
        if closing.outcome not in outcomes_for(row, is_stored=subject is not None):
            raise Conflict(
                "This person's memory is still stored, so that is not the outcome.", field="outcome"
            )
        register.set_note(row, "\n".join(filter(None, [register.note_of(row), closing.note])))
        if subject and row.state == State.HELD:
            others = [each for each in erasure.held_requests(subject) if each.id != row.id]
            if not others:
                erasure.call_off(subject, row.controls_before)
        register.close(actor, row, closing.outcome)
        return row


def outcomes_for(row: RightsRequest, *, is_stored: bool) -> list[str]:
    """What a request can be closed with by hand. An erasure is done only by erasing."""
    if not is_stored:
        return [Outcome.NOTHING_HELD, Outcome.ANSWERED, Outcome.REFUSED, Outcome.WITHDRAWN]
    if row.kind == Kind.ERASURE:
        return [Outcome.WITHDRAWN, Outcome.REFUSED]
    return [Outcome.ANSWERED, Outcome.REFUSED, Outcome.WITHDRAWN]


@contextmanager
def _pending(
    actor: Actor, request_id: UUID, as_of: datetime | None
) -> Iterator[tuple[RightsRequest, Subject | None]]:
    """Locks the person and then the request, in the same order as an erasure does.

    `as_of` is the `changed_at` that a page showed.
    """
    person = person_of(get(actor, request_id))
    with people.lock_for_job(person.id if person else None) as locked:
        row = RightsRequest.objects.select_for_update().get(id=request_id)
        if as_of not in (None, row.changed_at):
            raise Conflict("The request has changed meanwhile.", code="stale_version")
        if row.closed_at:
            raise Conflict("The request is already closed.")
        yield row, people.subject_for(actor, locked.person) if locked else None


def _matching(actor: Actor, wanted: Wanted) -> QuerySet[RightsRequest]:
    actor.require("admin", "review")
    rows = RightsRequest.objects.filter(project_id=actor.project_id)
    if wanted.user_id:
        rows = rows.filter(person_digest=people.digest_of(actor.project_id, wanted.user_id))
    if wanted.person_id:
        rows = rows.filter(person_id=wanted.person_id)
    if wanted.kind:
        rows = rows.filter(kind=wanted.kind)
    if wanted.state:
        rows = rows.filter(state=wanted.state)
    if wanted.pending or wanted.overdue or wanted.state in (State.OPEN, State.HELD):
        rows = rows.filter(closed_at=None)
    if wanted.overdue:
        rows = rows.filter(due_at__lt=timezone.now())
    return rows


def _checked_owner(actor: Actor, name: str | None) -> str:
    if name and name not in owners(actor):
        raise Invalid("owner must be the name of a member of this project's staff.", field="owner")
    return name or ""
