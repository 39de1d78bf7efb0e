"""Erasure receipts, for staff."""

from datetime import datetime
from uuid import UUID

from django.db.models import QuerySet

from memoryhub.core import paging, people, vault
from memoryhub.core.actors import Actor
from memoryhub.core.models.audit import Receipt
from memoryhub.core.paging import Page, Paging
from memoryhub.crypto.signatures import is_signed
from memoryhub.errors import NotFound


def listing(
    actor: Actor, page: Paging, *, since: datetime | None = None, until: datetime | None = None
) -> Page[Receipt]:
    """Newest first."""
    found = _all(actor)
    if since:
        found = found.filter(created_at__gte=since)
    if until:
        found = found.filter(created_at__lt=until)
    return paging.rows(found, ["-created_at", "-id"], page)


def get(actor: Actor, receipt_id: UUID) -> Receipt:
    receipt = _all(actor).filter(id=receipt_id).first()
    if receipt is None:
        raise NotFound("There is no such receipt.")
    return receipt


def of_person(actor: Actor, who: UUID | str) -> Receipt | None:
    """By internal id; or the latest for a `user_id`, which may have been erased more than once."""
    latest_first = _all(actor).order_by("-created_at")
    if isinstance(who, UUID):
        return latest_first.filter(person_id=who).first()
    return latest_first.filter(person_digest=people.digest_of(actor.project_id, who)).first()


def is_genuine(receipt: Receipt) -> bool:
    """Against the project's own key, not the one that the receipt carries."""
    return is_signed(receipt.document, vault.signer(receipt.project_id).public_key)


def _all(actor: Actor) -> QuerySet[Receipt]:
    actor.require("admin", "review")
    return Receipt.objects.filter(project_id=actor.project_id)
