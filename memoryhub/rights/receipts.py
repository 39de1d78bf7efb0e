"""Erasure receipts, for staff."""

from datetime import datetime
from uuid import UUID

from django.db.models import Q, QuerySet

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
    within = (Q(created_at__gte=since) if since else Q()) & (Q(created_at__lt=until) if until else Q())
    return paging.rows(_all(actor).filter(within), ["-created_at", "-id"], page)


def get(actor: Actor, receipt_id: UUID) -> Receipt:
    receipt = _all(actor).filter(id=receipt_id).first()
    if receipt is None:
        raise NotFound("There is no such receipt.")
    return receipt


def of_person(actor: Actor, who: UUID | str) -> Receipt | None:
    """By internal id; or the latest for a `user_id`, which may have been erased more than once."""
    named = (
        {"person_id": who}
        if isinstance(who, UUID)
        else {"person_digest": people.digest_of(actor.project_id, who)}
    )
    return _all(actor).filter(**named).order_by("-created_at").first()


def is_genuine(receipt: Receipt) -> bool:
    """Against the project's own key, not the one that the receipt carries."""
    return is_signed(receipt.document, vault.signer(receipt.project_id).public_key)


def _all(actor: Actor) -> QuerySet[Receipt]:
    actor.require("admin", "review")
    return Receipt.objects.filter(project_id=actor.project_id)
