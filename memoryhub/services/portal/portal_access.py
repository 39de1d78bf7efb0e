"""Signing in to the portal: by a single-use link, or by password where there is no host application."""

import secrets
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any
from urllib.parse import urlencode
from uuid import UUID

from django.conf import settings
from django.contrib.auth.hashers import check_password, make_password
from django.core.cache import cache
from django.db import transaction
from django.db.models import F, QuerySet
from django.utils import timezone
from django.utils.crypto import get_random_string, salted_hmac
from redis import RedisError

from memoryhub.errors import Invalid, Throttled, Unauthenticated, Unavailable
from memoryhub.models import Person, PortalPassword, PortalToken, Project, Receipt
from memoryhub.notify import live
from memoryhub.services.base import actors, audit, people
from memoryhub.services.base.actors import Actor
from memoryhub.services.base.people import Who
from memoryhub.services.operating import keys

LINK_SECONDS = 600
VISIT_SECONDS = 8 * 3_600
TRIES_PER_ACCOUNT, TRIES_PER_ADDRESS, TRIES_SECONDS = 5, 50, 300

_UNAMBIGUOUS = "abcdefghjkmnpqrstuvwxyz23456789"
_Purpose = PortalToken.Purpose


@dataclass(frozen=True)
class Link:
    url: str
    expires_at: datetime


@dataclass(frozen=True)
class Password:
    url: str
    password: str


@dataclass(frozen=True)
class Visit:
    """One signed-in browser. `person` is their row as it was when the request began."""

    id: UUID
    actor: Actor
    person: Person

    @property
    def groups(self) -> list[str]:
        return [f"person.{self.person.id}", _group(self.id)]


def create_link(actor: Actor, who: Who, *, seconds: int = LINK_SECONDS, language: str | None = None) -> Link:
    """Creates the person if need be, so that they can make their choices before they say anything."""
    actor.require("portal")
    with people.writing(actor, who, create=True) as subject:
        token, row = _issue(subject.person, _Purpose.LINK, seconds)
        audit.record(subject, "portal_link")
    query = f"?language={language}" if language else ""
    return Link(f"{settings.PUBLIC_URL}/me/enter{query}#{token}", row.expires_at)


@transaction.atomic
def redeem(token: str) -> str:
    """Spend a link, and return the token of a new visit."""
    link = _live(token, _Purpose.LINK).first()
    if link is None or not PortalToken.objects.filter(id=link.id).delete()[0]:
        raise Unauthenticated("The link has been used or has expired.")
    return _begin(link.person, "link")


def give_password(actor: Actor, who: Who, *, password: str | None = None) -> Password:
    """A generated password, in place of any earlier one. Every browser is signed out."""
    actor.require("portal")
    password = password or "-".join(get_random_string(5, _UNAMBIGUOUS) for _ in range(4))
    hashed = make_password(password)
    with people.writing(actor, who, create=True) as subject:
        _store_password(subject, hashed)
        return Password(sign_in_url(subject.person.project), password)


def remove_password(actor: Actor, who: Who) -> None:
    actor.require("portal")
    with people.writing(actor, who) as subject:
        PortalPassword.objects.filter(person_id=subject.id).delete()
        _end(PortalToken.objects.filter(person_id=subject.id))
        audit.record(subject, "portal_password", removed=True)


def change_password(visit: Visit, current: str, new: str) -> None:
    counter = _count_try(str(visit.person.id), TRIES_PER_ACCOUNT)
    if not _password_matches(visit.person, current):
        raise Invalid("That is not the current password.", field="current")
    cache.delete(counter)
    hashed = make_password(new)
    with people.writing(visit.actor, None) as subject:
        _store_password(subject, hashed, keep=visit.id)


def has_password(visit: Visit) -> bool:
    return PortalPassword.objects.filter(person=visit.person).exists()


def sign_in_url(project: Project) -> str:
    return f"{settings.PUBLIC_URL}/me/sign-in?{urlencode({'project': project.name})}"


def sign_in(project_name: str, user_id: str, password: str, *, address: str) -> str:
    """The token of a new visit. A wrong project, person or password all look and last the same."""
    _count_try(address, TRIES_PER_ADDRESS)
    counter = _count_try(f"{project_name}\n{user_id}", TRIES_PER_ACCOUNT)
    project = Project.objects.filter(name=project_name).first()
    subject = people.find(actors.system(project), user_id) if project else None
    if not _password_matches(subject.person if subject else None, password) or subject is None:
        if subject:
            audit.record(subject, "refusal", operation="portal_sign_in", code="wrong_password")
        raise Unauthenticated("The details do not match.")
    cache.delete(counter)
    with transaction.atomic():
        return _begin(subject.person, "password")


def visit_for(token: str) -> Visit | None:
    row = next(iter(_live(token, _Purpose.VISIT)), None) if token else None
    return Visit(row.id, actors.of_person(row.person), row.person) if row else None


@transaction.atomic
def sign_out(visit: Visit) -> None:
    _end(PortalToken.objects.filter(id=visit.id))
    audit.record(visit.actor, "sign_out")


def receipt(receipt_id: str) -> dict[str, Any]:
    """For the browser that asked for the erasure, whose visit went with it."""
    return Receipt.objects.get(id=receipt_id).document


def sweep() -> dict[str, int]:
    return {"tokens": PortalToken.objects.filter(expires_at__lte=timezone.now()).delete()[0]}


def _issue(person: Person, purpose: str, seconds: int) -> tuple[str, PortalToken]:
    token = secrets.token_urlsafe(32)
    expires_at = timezone.now() + timedelta(seconds=seconds)
    return token, PortalToken.objects.create(
        person=person, purpose=purpose, digest=keys.digest(token), epoch=person.epoch, expires_at=expires_at
    )


def _live(token: str, purpose: str) -> QuerySet[PortalToken]:
    return PortalToken.objects.select_related("person__project").filter(
        digest=keys.digest(token), purpose=purpose, expires_at__gt=timezone.now(), epoch=F("person__epoch")
    )


def _begin(person: Person, method: str) -> str:
    audit.record(actors.of_person(person), "sign_in", method=method)
    return _issue(person, _Purpose.VISIT, VISIT_SECONDS)[0]


def _end(tokens: QuerySet[PortalToken]) -> None:
    for token_id in tokens.filter(purpose=_Purpose.VISIT).values_list("id", flat=True):
        live.closed(_group(token_id))
    tokens.delete()


def _group(visit_id: UUID) -> str:
    return f"visit.{visit_id}"


def _store_password(subject: people.Subject, hashed: str, *, keep: UUID | None = None) -> None:
    PortalPassword.objects.update_or_create(person_id=subject.id, defaults={"hash": hashed})
    _end(PortalToken.objects.filter(person_id=subject.id).exclude(id__in=[keep] if keep else []))
    audit.record(subject, "portal_password")


def _password_matches(person: Person | None, password: str) -> bool:
    stored = PortalPassword.objects.filter(person=person).first() if person else None
    # Django spends the time of a real check on an unusable hash.
    return check_password(password, stored.hash if stored else make_password(None))


def _count_try(who: str, allowed: int) -> str:
    """Counted before the password is checked, so that guesses made at once cannot outrun the limit."""
    counter = "portal-tries:" + salted_hmac("portal tries", who, algorithm="sha256").hexdigest()
    try:
        tries = 1 if cache.add(counter, 1, TRIES_SECONDS) else cache.incr(counter)
    except (RedisError, ValueError) as error:
        raise Unavailable("Passwords cannot be checked just now.") from error
    if tries > allowed:
        raise Throttled("Too many tries. Wait five minutes.")
    return counter
