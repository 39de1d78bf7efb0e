"""Portal passwords, for a deployment with no host application."""

from urllib.parse import urlencode
from uuid import UUID

from django.conf import settings
from django.contrib.auth.hashers import check_password, make_password
from django.core.cache import cache
from django.db import transaction
from django.utils.crypto import get_random_string, salted_hmac
from pydantic import BaseModel
from redis import RedisError

from memoryhub.access import models, portal_links
from memoryhub.access.portal_links import Visit
from memoryhub.core import actors, audit, ledger, people
from memoryhub.core.actors import Actor
from memoryhub.core.models import Person, Project
from memoryhub.core.people import Who
from memoryhub.errors import Invalid, Throttled, Unauthenticated, Unavailable

TRIES_PER_ACCOUNT, TRIES_PER_ADDRESS, TRIES_SECONDS = 5, 50, 300

_UNAMBIGUOUS = "abcdefghjkmnpqrstuvwxyz23456789"


class PortalPassword(BaseModel):
    url: str
    password: str


def give(actor: Actor, who: Who) -> PortalPassword:
    """A generated password, in place of any earlier one. Every browser is signed out."""
    actor.require("portal")
    password = "-".join(get_random_string(5, _UNAMBIGUOUS) for _ in range(4))
    hashed = make_password(password)
    with people.lock(actor, who, create=True) as subject:
        _store_password(subject, hashed)
        query = urlencode({"project": subject.person.project.name})
    return PortalPassword(url=f"{settings.PUBLIC_URL}/me/sign-in?{query}", password=password)


def remove(actor: Actor, who: Who) -> None:
    actor.require("portal")
    with people.lock(actor, who) as subject:
        models.PortalPassword.objects.filter(person_id=subject.id).delete()
        portal_links.end_all(subject.id)
        ledger.note(subject, "portal_password", hash=None)
        audit.record(subject, "portal_password", removed=True)


def change(visit: Visit, current: str, new: str) -> None:
    counter = _count_try(str(visit.person.id), TRIES_PER_ACCOUNT)
    if not _password_matches(visit.person, current):
        raise Invalid("That is not the current password.", field="current")
    cache.delete(counter)
    hashed = make_password(new)
    with people.lock(visit.actor, None) as subject:
        _store_password(subject, hashed, keep=visit.id)


def set_again(subject: people.Subject, sealed_hash: str | None) -> None:
    """After a restore, which would bring back a password that has been replaced or removed."""
    models.PortalPassword.objects.filter(person_id=subject.id).delete()
    if sealed_hash:
        models.PortalPassword.objects.create(
            person_id=subject.id, hash=ledger.unseal(subject.key, sealed_hash)
        )


def is_set(visit: Visit) -> bool:
    return models.PortalPassword.objects.filter(person=visit.person).exists()


def sign_in(project_name: str, user_id: str, password: str, *, address: str) -> str:
    """The token of a new visit. A wrong project, person or password gets one answer, equally slowly."""
    _count_try(address, TRIES_PER_ADDRESS)
    counter = _count_try(f"{project_name}\n{user_id}", TRIES_PER_ACCOUNT)
    project = Project.objects.filter(name=project_name).first()
    subject = people.get(actors.system(project), user_id) if project else None
    if not _password_matches(subject.person if subject else None, password) or subject is None:
        if subject:
            audit.record(subject, "refusal", operation="portal_sign_in", code="wrong_password")
        raise Unauthenticated("The details do not match.")
    cache.delete(counter)
    with transaction.atomic():
        return portal_links.begin(subject.person, "password")


def _store_password(subject: people.Subject, hashed: str, *, keep: UUID | None = None) -> None:
    models.PortalPassword.objects.update_or_create(person_id=subject.id, defaults={"hash": hashed})
    portal_links.end_all(subject.id, keep=keep)
    ledger.note(subject, "portal_password", hash=ledger.seal(subject.key, hashed))
    audit.record(subject, "portal_password")


def _password_matches(person: Person | None, password: str) -> bool:
    stored = models.PortalPassword.objects.filter(person=person).first() if person else None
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
