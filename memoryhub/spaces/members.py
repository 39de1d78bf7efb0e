"""Who is in a space. Every change goes to the ledger, so that a restore lets nobody back in."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, Literal
from uuid import UUID

from django.utils import timezone

from memoryhub.core import audit, ledger, live, paging, people
from memoryhub.core.actors import Actor
from memoryhub.core.models import Member
from memoryhub.core.paging import Page, Paging
from memoryhub.core.people import InSpace, Someone, Subject
from memoryhub.errors import NotFound
from memoryhub.spaces import spaces

Role = Literal["reader", "writer"]


@dataclass(frozen=True)
class Listed:
    member: Member
    person: Subject


def add(actor: Actor, which: str | UUID, who: Someone, role: Role) -> Listed:
    """Also changes a role. The person is locked before the space, as in an erasure."""
    spaces.require_manager(actor)
    spaces.overseen(actor, which)  # so that no person and no key is made for a space that is not there
    with people.lock(actor, who, create=True) as person, spaces.managing(actor, which) as space:
        member, is_new = Member.objects.get_or_create(
            space_id=space.id, person_id=person.id, defaults={"role": role}
        )
        if is_new or member.role != role:
            _set_role(space, member, role)
        return Listed(member, person)


def remove(actor: Actor, which: str | UUID, who: Someone) -> None:
    """What they wrote stays, until they withdraw it or are erased."""
    with spaces.managing(actor, which) as space:
        person = people.get(actor, who)
        member = spaces.current_members(space.id).filter(person_id=person.id).first() if person else None
        if member is None:
            raise NotFound("This person is not in the space.", field="user_id")
        _set_role(space, member, Member.Role.FORMER)


def leave(actor: Actor, which: str | UUID) -> None:
    """For the person who is acting."""
    actor.require("portal")
    with people.lock(actor, InSpace(which, own=True)) as space:
        for member in spaces.current_members(space.id).filter(person=space.member):
            _set_role(space, member, Member.Role.FORMER)


def listing(actor: Actor, which: str | UUID, page: Paging) -> Page[Listed]:
    """In the order of joining. A person in the portal sees who else is in a space of theirs."""
    space = (
        people.get_or_404(actor, InSpace(which)) if actor.kind == "person" else spaces.overseen(actor, which)
    )
    found = paging.rows(spaces.current_members(space.id).select_related("person"), ["created_at", "id"], page)
    audit.record(space, "read", via="members")
    return Page([Listed(each, people.subject_for(actor, each.person)) for each in found.items], found.cursor)


def is_a_writer(actor: Actor, which: str | UUID, user_id: str) -> bool:
    current, person = spaces.current_members(spaces.overseen(actor, which).id), people.get(actor, user_id)
    return person is not None and current.filter(person_id=person.id, role=Member.Role.WRITER).exists()


def change_again(entry: dict[str, Any]) -> None:
    """Replays a ledger entry. Someone who joined after the backup has to be added again."""
    as_of = datetime.fromisoformat(entry["as_of"])
    stale = Member.objects.filter(space_id=entry["person"], person_id=entry["member"], changed_at__lt=as_of)
    stale.update(role=entry["role"], changed_at=as_of)


def _set_role(space: Subject, member: Member, role: str) -> None:
    member.role = role
    member.changed_at = max(timezone.now(), member.changed_at + timedelta(microseconds=1))
    member.save(update_fields=["role", "changed_at"])
    ledger.note(space, "member", member=str(member.person_id), role=role, as_of=member.changed_at.isoformat())
    action = "member_remove" if role == Member.Role.FORMER else "member_add"
    audit.record(space, action, member=str(member.person_id), role=role)
    live.changed(space.actor.project_id, member.person_id)
