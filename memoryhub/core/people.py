"""Finds the person that a call is about, and checks in the same step that the actor may reach them.

A space is a row among the people. Only an `InSpace` opens one: no `user_id` and no bare internal id does.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple
from uuid import UUID

from django.db import InterfaceError, OperationalError, transaction
from django.db.models import QuerySet

from memoryhub.core import actors, live, lock_waits, vault
from memoryhub.core.actors import Actor
from memoryhub.core.models import Member, Memory, Person
from memoryhub.core.models.memories import MemoryQuerySet
from memoryhub.core.policy import Policy
from memoryhub.crypto.datakey import DataKey
from memoryhub.errors import Conflict, Forbidden, Invalid, KeyLost, NotFound, Unavailable

# A caller's `user_id`; the internal id, as the console uses; or None for the person who is acting.
Someone = str | UUID | None


@dataclass(frozen=True)
class InSpace:
    """A space, as one of its members reaches it. Staff name no member, and reach all of it.

    `get` opens all of it to read. `lock` needs a writer, and opens only what they wrote.
    """

    space: str | UUID  # a caller's `space_id`, or the internal id
    member: Someone = None
    own: bool = False  # only what they wrote, which they may see and withdraw in any role, even after leaving


Who = Someone | InSpace


class Attribution(NamedTuple):
    """Where a shared memory lies and who wrote it, by the ids that the caller chose."""

    space_id: str
    author: str


@dataclass(frozen=True)
class Subject:
    """One person or space, opened for one actor, for the length of one call."""

    actor: Actor
    person: Person
    found_key: DataKey | None  # None after a restore from a key store that is older than the person
    queued: set[str] = field(default_factory=set)  # kinds of job that this call has queued already

    # In a space:
    member: Person | None = None  # who is reading or writing
    author_id: UUID | None = None  # if set, `memories` are this person's alone, and so is whatever is written
    restricted_authors: frozenset[UUID] = frozenset()
    minds_authors_holds: bool = True
    user_ids: dict[UUID, str] = field(default_factory=dict)  # of the authors who have been looked up

    @property
    def id(self) -> UUID:
        return self.person.id

    @property
    def has_key(self) -> bool:
        return self.found_key is not None

    @property
    def key(self) -> DataKey:
        """Deleting needs no key, so its absence is an error only here."""
        if self.found_key is None:
            raise KeyLost(
                "This person's key is not in the key store, so their memory cannot be opened. "
                "Put back a newer key store, or erase them to start afresh."
            )
        return self.found_key

    @property
    def policy(self) -> Policy:
        return self.actor.policy

    @property
    def user_id(self) -> str:
        return self.key.unseal(self.person.sealed_id, "person.id", self.id).decode()

    @property
    def memories(self) -> MemoryQuerySet:
        """So no search for what to change, hide or forget strays into another member's words."""
        return self.all_memories.filter(author_id=self.author_id) if self.author_id else self.all_memories

    @property
    def all_memories(self) -> MemoryQuerySet:
        """For what members have in common: the order of a conversation, and the timeline of a fact."""
        return Memory.objects.filter(person_id=self.id)

    @property
    def is_space(self) -> bool:
        return self.person.is_space

    @property
    def is_paused(self) -> bool:
        return (self.member or self.person).paused

    @cached_property
    def _has_a_held_author(self) -> bool:
        if not (self.is_space and self.minds_authors_holds):
            return False
        held = Member.objects.filter(space_id=self.id, person__legal_hold=True)
        return (held.filter(person_id=self.author_id) if self.author_id else held).exists()

    @property
    def is_held(self) -> bool:
        return self.person.legal_hold or self._has_a_held_author

    def refuse_if_held(self) -> None:
        if self.is_held:
            raise Conflict("Nothing of this person can be deleted under a legal hold.", code="legal_hold")

    def by(self, author_id: UUID | None) -> "Subject":
        """The part of a space that one person wrote. A person's own memory has no authors."""
        return self if author_id == self.author_id else replace(self, author_id=author_id)

    def look_up_authors(self, rows: Iterable[Memory]) -> None:
        """In one statement, ahead of `attribution`. Each `user_id` is sealed under its person's own key."""
        if unknown := {row.author_id for row in rows if row.author_id} - self.user_ids.keys():
            for person in Person.objects.by_ids(list(unknown)):
                author = subject_for(self.actor, person)
                self.user_ids[person.id] = author.user_id if author.has_key else ""

    def openable(self, rows: list[Memory]) -> list[Memory]:
        """In a space, without the words of an author whose key is lost, or who is just being erased."""
        if not self.is_space:
            return rows
        self.look_up_authors(rows)
        return [row for row in rows if row.author_id and self.user_ids.get(row.author_id)]

    def attribution(self, row: Memory) -> Attribution | None:
        if row.author_id is None:
            return None
        self.look_up_authors([row])
        return Attribution(self.user_id, self.user_ids.get(row.author_id, ""))


def digest_of(project_id: UUID, user_id: str) -> bytes:
    return vault.project_key(project_id).digest("user_id", user_id)


def space_digest(project_id: UUID, space_id: str) -> bytes:
    return vault.project_key(project_id).digest("space_id", space_id)


def within(space_id: str | None, who: Someone) -> Who:
    """For a request that may name a space."""
    return who if space_id is None else InSpace(space_id, who)


def own_part(who: Who) -> Who:
    """For forgetting: a member withdraws what they wrote in a space, whatever their role is now."""
    return replace(who, own=True) if isinstance(who, InSpace) else who


def get(actor: Actor, who: Who) -> Subject | None:
    if isinstance(who, InSpace):
        return _open_space(actor, who, lock=False)
    if isinstance(who, str) and actor.person_id is None:
        person = Person.objects.by_digest(actor.project_id, digest_of(actor.project_id, who))
    else:
        person = _first(_named(actor, who))
    return subject_for(actor, person) if person else None


def get_or_404(actor: Actor, who: Who) -> Subject:
    subject = get(actor, who)
    if subject is None:
        raise _nobody()
    return subject


def spaces_to_read(subject: Subject | None, space_ids: Sequence[str]) -> list[Subject]:
    """Each of the spaces once, as the person `subject` reads it. They must be in all of them."""
    if not space_ids:
        return []
    if subject is None:
        raise no_such_space("spaces")
    actor = subject.actor
    digests = list(dict.fromkeys(space_digest(actor.project_id, each) for each in space_ids))
    found = {bytes(each[0].digest): each for each in Person.objects.spaces_of(subject.id, digests)}
    if len(found) < len(digests) or actor.kind == "device":
        raise no_such_space("spaces")
    return [_for_member(actor, *found[digest], subject.person) for digest in digests]


def confined(actor: Actor, user_id: str | None) -> Actor:
    """The same actor, with only this person's memories within reach, and those of their spaces."""
    if user_id is None:
        return actor
    subject = get(actor, user_id)
    if subject is None:
        raise NotFound("There is no such memory.")
    return replace(actor, person_id=subject.id)


def among(actor: Actor, person_ids: Iterable[UUID | None], *, keyless_too: bool = False) -> list[Subject]:
    """For staff pages that span people. Whoever has been erased, or has no key, is left out."""
    actor.require("admin", "review")
    found = Person.objects.filter(project_id=actor.project_id, id__in=set(filter(None, person_ids)))
    subjects = [subject_for(actor, person) for person in found]
    return [subject for subject in subjects if subject.has_key or keyless_too]


def owner_of(actor: Actor, memory_id: UUID, kind: str | None = None, *, shared: bool = False) -> Who:
    """The person that a memory belongs to. Another project's, or an expired one, is not found.

    One in a space is found by staff and, with `shared`, by a key that is `confined` to a member.
    """
    memories = Memory.objects.unexpired().filter(id=memory_id, project_id=actor.project_id)
    found = _first(memories.values_list("person_id", "kind", "author_id"))
    if found and kind in (None, found[1]):
        owner_id, _, author_id = found
        if author_id is None and actor.person_id in (None, owner_id):
            return owner_id
        if author_id and (_oversees(actor) or (shared and _acts_for_a_member(actor, owner_id))):
            return InSpace(owner_id)
    raise NotFound(f"There is no such {kind or 'memory'}.")


@contextmanager
def lock(actor: Actor, who: Who, *, create: bool = False) -> Iterator[Subject]:
    """`lock_silently`, with a notice to open pages afterwards."""
    with lock_silently(actor, who, create=create) as subject:
        yield subject
        live.changed(actor.project_id, subject.id)


@contextmanager
def lock_silently(actor: Actor, who: Who, *, create: bool = False) -> Iterator[Subject]:
    """A transaction that holds the person's row, so their writes run one at a time."""
    with transaction.atomic():
        if isinstance(who, InSpace):
            with lock_waits.bounded((actor.project_id, InSpace(who.space))):
                space = _open_space(actor, who, lock=True)
            yield space
            return
        with lock_waits.bounded((actor.project_id, actor.person_id or who)):
            person = _locked(actor, who)
            while person is None:
                if not (create and isinstance(who, str) and actor.person_id is None):
                    raise _nobody()
                person = _create(actor, who)
        yield subject_for(actor, person)


def get_for_job(person_id: UUID | None) -> Subject | None:
    """`lock_for_job` without the lock, for a job that only reads. None if the person has been erased."""
    person = Person.objects.with_project(person_id) if person_id else None
    return _for_job(person) if person else None


@contextmanager
def lock_for_job(person_id: UUID | None, *, silently: bool = False) -> Iterator[Subject | None]:
    """`lock` for jobs and sweeps, which may find that the person has been erased."""
    with transaction.atomic():
        person = Person.objects.with_project(person_id, lock=True) if person_id else None
        yield _for_job(person) if person else None
        if person and not silently:
            live.changed(person.project_id, person.id)


def space_row(actor: Actor, space: str | UUID, *, lock: bool = False) -> Person | None:
    """Checks no membership."""
    if isinstance(space, str):
        return Person.objects.by_digest(actor.project_id, space_digest(actor.project_id, space), lock=lock)
    rows = Person.objects.filter(id=space, project_id=actor.project_id, is_space=True)
    return _first(rows.select_for_update() if lock else rows)


def no_such_space(field: str = "space_id") -> NotFound:
    """One answer, so that an outsider cannot learn which spaces exist."""
    return NotFound("There is no such space, or this person is not in it.", field=field)


def _open_space(actor: Actor, who: InSpace, *, lock: bool) -> Subject:
    """The membership is read after the lock is taken, so no write slips past a removal or an erasure."""
    space = space_row(actor, who.space, lock=lock)
    if space is None or actor.kind == "device":
        raise no_such_space()
    if who.member is None and _oversees(actor):
        return subject_for(actor, space)
    members = Member.objects.filter(space=space).select_related("person")
    member = _first(members.filter(person__in=_named(actor, who.member)))
    if member is None or (member.role == Member.Role.FORMER and not who.own):
        raise no_such_space()
    if who.own:
        return _for_member(actor, space, [], member.person).by(member.person_id)
    if lock and member.role != Member.Role.WRITER:
        raise Forbidden("This person may read the space, and not write in it.", code="not_a_writer")
    subject = _for_member(actor, space, _restricted_authors(space), member.person)
    return subject.by(member.person_id) if lock else subject


def _for_member(actor: Actor, space: Person, restricted: Iterable[UUID], member: Person) -> Subject:
    return replace(subject_for(actor, space), member=member, restricted_authors=frozenset(restricted))


def _for_job(person: Person) -> Subject:
    subject = subject_for(actors.system(person.project), person)
    return replace(subject, restricted_authors=_restricted_authors(person)) if person.is_space else subject


def _restricted_authors(space: Person) -> frozenset[UUID]:
    restricted = Member.objects.filter(space=space, person__restricted=True)
    return frozenset(restricted.values_list("person_id", flat=True))


def _oversees(actor: Actor) -> bool:
    return actor.kind in ("staff", "system") and actor.person_id is None


def _acts_for_a_member(actor: Actor, space_id: UUID) -> bool:
    if actor.kind != "key" or actor.person_id is None:
        return False
    memberships = Member.objects.filter(space_id=space_id, person_id=actor.person_id)
    return memberships.exclude(role=Member.Role.FORMER).exists()


def lock_each_space(subject: Subject) -> Iterator[Subject]:
    """What the person wrote in each space that they are or were in. Call inside their own lock."""
    spaces = Member.objects.filter(person_id=subject.id).order_by("space_id")
    for space_id in list(spaces.values_list("space_id", flat=True)):
        if space := space_row(subject.actor, space_id, lock=True):
            yield _for_member(subject.actor, space, [], subject.person).by(subject.id)


def _locked(actor: Actor, who: Someone) -> Person | None:
    if isinstance(who, str) and actor.person_id is None:
        return Person.objects.by_digest(actor.project_id, digest_of(actor.project_id, who), lock=True)
    return _first(_named(actor, who).select_for_update())


def _named(actor: Actor, who: Someone) -> QuerySet[Person]:
    people = Person.objects.filter(project_id=actor.project_id, is_space=False)
    if actor.person_id:
        people = people.filter(id=actor.person_id)
    elif who is None:
        raise Invalid("user_id is required.", field="user_id")
    if isinstance(who, str):
        return people.filter(digest=digest_of(actor.project_id, who))
    return people.filter(id=who) if who else people


def _create(actor: Actor, user_id: str) -> Person | None:
    return insert(Person(project_id=actor.project_id, digest=digest_of(actor.project_id, user_id)), user_id)


def insert(person: Person, given_id: str) -> Person | None:
    """Store a new person or space with a key of its own. Gives the locked row, which may be a rival's.

    The key is stored first: a key with no person is harmless, and the reverse is not.
    """
    vault.keyring().create(vault.owner(person.project_id, person.id))
    person.sealed_id = vault.person_key(person).seal(given_id.encode(), "person.id", person.id)
    winner = None
    try:
        Person.objects.bulk_create([person], ignore_conflicts=True)
        winner = Person.objects.by_digest(person.project_id, bytes(person.digest), lock=True)
    finally:  # The wait for a rival may run out.
        if winner is None or winner.id != person.id:
            vault.destroy(person.project_id, person.id)
    return winner


def subject_for(actor: Actor, person: Person) -> Subject:
    try:
        return Subject(actor, person, vault.person_key(person))
    except KeyLost:
        return Subject(actor, person, None)


def _first(rows: QuerySet) -> Any:
    """Without the ORDER BY that `first()` adds."""
    return next(iter(rows[:1]), None)


def _nobody() -> NotFound:
    return NotFound("There is no such person.", field="user_id")


def for_each(
    due: QuerySet[Any], work: Callable[[Subject, list[Any]], object], *, counted_as: str, limit: int
) -> dict[str, int]:
    """Give `work` up to `limit` of the `due` rows, one person's at a time and under that person's lock.

    One person's failure holds up nobody else. People without a key are counted.
    Any other fault is raised once the rest have had their turn.
    """
    done = 0
    failures: dict[UUID, Exception] = {}
    while True:
        waiting = due.exclude(person_id__in=list(failures)).values_list("person_id", flat=True)
        shares = Counter(waiting[:limit])
        for person_id, share in shares.items():
            try:
                with lock_for_job(person_id) as subject:
                    rows = list(due.filter(person_id=person_id)[:share])
                    if subject and rows:
                        work(subject, rows)
                done += len(rows)
            except Exception as error:
                if _is_outage(error):
                    raise
                failures[person_id] = error
        # Rows of people who failed used up part of the limit, so go round again without them.
        if shares.keys().isdisjoint(failures):
            break

    for failure in failures.values():
        if not isinstance(failure, KeyLost):
            raise failure
    if failures:
        return {counted_as: done, "people_without_a_key": len(failures)}
    return {counted_as: done}


def _is_outage(error: Exception) -> bool:
    if isinstance(error, KeyLost):
        return False
    return isinstance(error, OperationalError | InterfaceError | Unavailable)
