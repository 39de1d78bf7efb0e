"""Staff accounts and their roles. Every change of role is an audit event, which reviewers are shown."""

import secrets
from collections.abc import Collection
from typing import Any
from uuid import UUID

from django.contrib.auth.models import User
from django.contrib.sessions.models import Session
from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils import timezone

from memoryhub.core import actors, audit, ledger, live, paging, vault
from memoryhub.core.actors import Actor
from memoryhub.core.models import AuditEvent, Project
from memoryhub.core.paging import Page, Paging
from memoryhub.errors import Conflict, Invalid, NotFound
from memoryhub.staff.models import Invitation, Membership

ROLES = ("admin", "reviewer")


def actor_of(membership: Membership) -> Actor:
    account = membership.account
    return actors.of_staff(
        membership.project, account_id=account.pk, username=account.username, roles=membership.roles
    )


def memberships(account_id: int) -> list[Membership]:
    held = Membership.objects.filter(account_id=account_id).select_related("project", "account")
    return list(held.order_by("project__name"))


def once_belonged(account: User, project_id: UUID) -> bool:
    changes = AuditEvent.objects.filter(project_id=project_id, action="role_change")
    return changes.filter(detail__account=account.username).exists()


def listing(actor: Actor, page: Paging, *, name: str = "") -> Page[Membership]:
    actor.require("admin", "review")
    members = Membership.objects.filter(project_id=actor.project_id, account__username__icontains=name)
    return paging.rows(members.select_related("account"), ["id"], page)


def member(actor: Actor, account_id: int) -> Membership:
    actor.require("admin")
    found = Membership.objects.filter(project_id=actor.project_id, account_id=account_id).first()
    if found is None:
        raise NotFound("There is no such member of staff.")
    return found


def find_account(username: str) -> User | None:
    return User.objects.filter(username__iexact=username).first() if username.isprintable() else None


def account_named(username: str) -> User:
    account = find_account(username)
    if account is None:
        raise NotFound("There is no staff account of that name.", field="username")
    return account


def new_account(username: str, password: str | None = None) -> User:
    account = User(username=username)
    account.set_password(password)
    try:
        account.clean_fields()
    except ValidationError:
        message = "A user name has 1 to 150 letters, digits or the signs @ . + - _."
        raise Invalid(message, field="username") from None
    if find_account(username):
        raise Conflict("That user name is taken.", field="username")
    account.save()
    return account


@transaction.atomic
def create(actor: Actor, username: str, roles: Collection[str]) -> str:
    """For the command line. Adds `roles` to the account, made if need be, and returns a new password."""
    known = find_account(username)
    account = known or new_account(username)
    grant(actor, account, roles)
    return reset_password(account) if known else _give_password(account)


@transaction.atomic
def reset_password(account: User) -> str:
    """For the command line only: an admin who could do this could sign in as a reviewer."""
    note_by_operator(account, "password_reset")
    password = _give_password(account)
    note_new_password(account)
    return password


def note_new_password(account: User) -> None:
    hashed = ledger.seal(vault.staff_key(create=True), account.password)
    ledger.note(
        None, "staff_password", account=account.pk, joined=account.date_joined.isoformat(), hash=hashed
    )


def set_password_again(entry: dict[str, Any]) -> None:
    """After a restore, which would bring back a password that has been replaced."""
    account = User.objects.filter(id=entry["account"], date_joined=entry["joined"])
    account.update(password=ledger.unseal(vault.staff_key(), entry["hash"]))


@transaction.atomic
def grant(actor: Actor, account: User, roles: Collection[str], **detail: Any) -> None:
    actor.require("admin")
    _set_roles(actor, account, {*_roles_of(actor, account), *checked(roles)}, **detail)


@transaction.atomic
def set_roles(actor: Actor, account_id: int, roles: Collection[str]) -> None:
    """With no roles, the account leaves the project."""
    _set_roles(actor, member(actor, account_id).account, checked(roles) if roles else ())


def checked(roles: Collection[str]) -> list[str]:
    if not roles or set(roles) - set(ROLES):
        raise Invalid(f"roles must be among {', '.join(ROLES)}.", field="roles")
    return [role for role in ROLES if role in roles]


def note(account: User, action: str, **detail: Any) -> None:
    """Record what an account did, such as signing in, in each project that it belongs to."""
    for membership in memberships(account.pk):
        audit.record(actor_of(membership), action, **detail)


def note_by_operator(account: User, change: str) -> None:
    for membership in memberships(account.pk):
        operator = actors.system(membership.project, "operator")
        audit.record(operator, "staff_reset", account=account.username, change=change)


def withdraw_again(entry: dict[str, Any]) -> None:
    """After a restore, take away the roles that had been taken away."""
    older = {"project_id": entry["project"], "account_id": entry["account"], "changed_at__lt": entry["at"]}
    for membership in Membership.objects.filter(**older):
        _store(membership, [role for role in membership.roles if role in entry["roles"]])


def sweep_sessions() -> dict[str, int]:
    return {"sessions": Session.objects.filter(expire_date__lt=timezone.now()).delete()[0]}


def _give_password(account: User) -> str:
    password = "-".join(secrets.token_hex(3) for _ in range(4))
    account.set_password(password)
    account.save(update_fields=["password"])
    return password


def _roles_of(actor: Actor, account: User) -> list[str]:
    # Role changes take turns, or two admins could each remove the other.
    Project.objects.select_for_update(no_key=True).get(id=actor.project_id)
    held = Membership.objects.filter(project_id=actor.project_id, account=account).first()
    return held.roles if held else []


def _set_roles(actor: Actor, account: User, roles: Collection[str], **detail: Any) -> None:
    before, after = _roles_of(actor, account), [role for role in ROLES if role in roles]
    if before == after:
        return
    membership, _ = Membership.objects.update_or_create(
        {"roles": after, "changed_at": timezone.now()}, project_id=actor.project_id, account=account
    )
    _store(membership, after)
    admins = Membership.objects.filter(project_id=actor.project_id, roles__contains=["admin"])
    if actor.kind == "staff" and "admin" in before and not admins.exists():
        raise Conflict("A project keeps at least one admin.", field="roles", code="last_admin")
    audit.record(actor, "role_change", account=account.username, before=before, after=after, **detail)
    if set(before) - set(after):
        ledger.note(actor, "roles", account=account.pk, roles=after)
        live.closed(f"staff.{account.pk}")


def _store(membership: Membership, roles: list[str]) -> None:
    if "admin" not in roles:  # or a former admin could let themselves back in
        Invitation.objects.filter(invited_by=membership).delete()
    if roles:
        Membership.objects.filter(id=membership.id).update(roles=roles)
    else:
        membership.delete()
