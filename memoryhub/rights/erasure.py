"""Erases a person: their rows go, their key is destroyed, and a signed receipt is all that is left."""

from typing import Any
from uuid import uuid4

from django.db import connection
from django.utils import timezone

from memoryhub.core import audit, jobs, ledger, live, people, vault
from memoryhub.core.actors import Actor
from memoryhub.core.models import Person, Session
from memoryhub.core.models.audit import Receipt
from memoryhub.core.people import Subject, Who
from memoryhub.errors import Conflict, Forbidden
from memoryhub.rights import controls
from memoryhub.search import index_cache

RECEIPT_FORMAT = 1


def erase(actor: Actor, who: Who) -> dict[str, Any] | None:
    """The receipt; or None under a legal hold, when use is restricted and the erasure waits."""
    actor.require("erase")
    with people.lock(actor, who) as subject:
        if not subject.person.legal_hold:
            return _erase(subject)
        controls.set_standing(subject, erasure_requested=True)
        audit.record(subject, "erase_request")
        return None


def hold(
    actor: Actor, who: Who, *, held: bool, reason: str = "", may_erase: bool = True
) -> dict[str, Any] | None:
    """Place or lift a legal hold. Lifting one completes a waiting erasure, and returns its receipt."""
    if actor.kind == "staff" and not actor.can("review"):
        raise Forbidden("Only a reviewer places or lifts a legal hold.")
    actor.require("review", "admin")
    with people.lock(actor, who) as subject:
        if subject.person.erasure_requested and not (held or may_erase):
            raise Conflict("An erasure has been requested meanwhile, and lifting the hold would complete it.")
        controls.set_standing(subject, legal_hold=held)
        audit.record(subject, "legal_hold", held=held, reason=reason if subject.has_key else "")
        if not held:  # a redaction that the policy asked for meanwhile can now be made
            jobs.enqueue(subject, "reclassify", priority=1)
        return _erase(subject) if subject.person.erasure_requested and not held else None


def counts(subject: Subject) -> dict[str, int]:
    """What an erasure would take."""
    return {**subject.memories.counts(), "sessions": Session.objects.filter(person_id=subject.id).count()}


def receipts(actor: Actor, user_id: str) -> list[dict[str, Any]]:
    """Newest first. Someone who knows the `user_id` can find them, and nobody can learn it from them."""
    actor.require("erase", "review", "admin")
    found = Receipt.objects.filter(
        project_id=actor.project_id, person_digest=people.digest_of(actor.project_id, user_id)
    )
    return [receipt.document for receipt in found.order_by("-created_at")]


def delete_rows(person: Person) -> None:
    """Big tables go by one statement each, and Django's cascade then finds every table that is left."""
    with connection.cursor() as cursor:
        for table in ("link", "indexentry"):
            cursor.execute(f"DELETE FROM memoryhub_{table} WHERE person_id = %s", [person.id])
    while ids := list(person.memory_set.values_list("id", flat=True)[:5_000]):
        person.memory_set.filter(id__in=ids).only("id").delete()
    live.closed(f"person.{person.id}")
    index_cache.shelf.discard(person.id)
    Person.objects.filter(id=person.id).delete()


def keep_receipt(document: dict[str, Any]) -> None:
    receipt = Receipt(document["id"], document["project_id"], document["person_id"], document=document)
    receipt.person_digest, receipt.created_at = bytes.fromhex(document["user_id_hash"]), document["erased_at"]
    Receipt.objects.bulk_create([receipt], ignore_conflicts=True)


def _erase(subject: Subject) -> dict[str, Any]:
    signer = vault.signer(subject.actor.project_id)
    receipt = signer.signed(
        {
            "type": "memoryhub.erasure",
            "format": RECEIPT_FORMAT,
            "id": str(uuid4()),
            "project_id": str(subject.actor.project_id),
            "person_id": str(subject.id),
            "user_id_hash": bytes(subject.person.digest).hex(),
            "erased_at": timezone.now().isoformat(),
            "counts": counts(subject),
            "public_key": signer.public_key,
        }
    )
    audit.record(subject, "erase", receipt=receipt["id"], counts=receipt["counts"])
    keep_receipt(receipt)
    delete_rows(subject.person)
    ledger.note(subject, "erase", receipt=receipt)
    # Before the commit: if the key cannot be destroyed, the person stays, and the caller is told so.
    ledger.flush()
    return receipt
