"""Single-use links to the portal, and the visits that a link or a password begins."""

import secrets
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any
from uuid import UUID

from django.conf import settings
from django.db import transaction
from django.db.models import F, QuerySet
from django.utils import timezone
from pydantic import BaseModel

from memoryhub.access import keys
from memoryhub.access.models import PortalToken
from memoryhub.core import actors, audit, live, people
from memoryhub.core.actors import Actor
from memoryhub.core.models import Person
from memoryhub.core.models.audit import Receipt
from memoryhub.core.people import Who
from memoryhub.errors import Unauthenticated

LINK_SECONDS = 600
VISIT_SECONDS = 8 * 3_600

_Purpose = PortalToken.Purpose


class PortalLink(BaseModel):
    url: str
    expires_at: datetime


@dataclass(frozen=True)
class Visit:
    """One signed-in browser. `person` is their row as it was when the request began."""

    id: UUID
    actor: Actor
    person: Person

    @property
    def groups(self) -> list[str]:
        return [f"person.{self.person.id}", _group(self.id)]


def create_link(
    actor: Actor, who: Who, *, seconds: int = LINK_SECONDS, language: str | None = None
) -> PortalLink:
    """Creates the person if need be, so that they can make their choices before they say anything."""
    actor.require("portal")
    with people.lock(actor, who, create=True) as subject:
        token, row = _issue(subject.person, _Purpose.LINK, seconds)
        audit.record(subject, "portal_link")
    query = f"?language={language}" if language else ""
    return PortalLink(url=f"{settings.PUBLIC_URL}/me/enter{query}#{token}", expires_at=row.expires_at)


@transaction.atomic
def redeem(token: str) -> str:
    """Spend a link, and return the token of a new visit."""
    link = _live(token, _Purpose.LINK).first()
    if link is None or not PortalToken.objects.filter(id=link.id).delete()[0]:
        raise Unauthenticated("The link has been used or has expired.")
    return begin(link.person, "link")


def begin(person: Person, method: str) -> str:
    """The token of a new visit, for a person who has proved who they are."""
    audit.record(actors.of_person(person), "sign_in", method=method)
    return _issue(person, _Purpose.VISIT, VISIT_SECONDS)[0]


def end_all(person_id: UUID, *, keep: UUID | None = None) -> None:
    """Void the person's links, and end every visit but `keep`."""
    _end(PortalToken.objects.filter(person_id=person_id).exclude(id__in=[keep] if keep else []))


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


def _end(tokens: QuerySet[PortalToken]) -> None:
    for token_id in tokens.filter(purpose=_Purpose.VISIT).values_list("id", flat=True):
        live.closed(_group(token_id))
    tokens.delete()


def _group(visit_id: UUID) -> str:
    return f"visit.{visit_id}"
