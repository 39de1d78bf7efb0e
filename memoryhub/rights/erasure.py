"""Erases a person: their rows go, their key is destroyed, and a signed receipt is all that is left."""

from dataclasses import dataclass
from typing import Any
from uuid import uuid4

from django.db import connection
from django.utils import timezone

from memoryhub.core import audit, jobs, ledger, live, people, stakes, vault
from memoryhub.core.actors import Actor
from memoryhub.core.models import AuditEvent, Person, Session
from memoryhub.core.models.audit import Receipt
from memoryhub.core.models.memories import State as MemoryState
from memoryhub.core.people import Subject, Who
from memoryhub.errors import Conflict, Forbidden
from memoryhub.projects import losses
from memoryhub.rights import authorship, controls, holds, register
from memoryhub.rights.models import RightsRequest
from memoryhub.rights.register import Kind, Outcome, State
from memoryhub.search import index_cache

RECEIPT_FORMAT = 2


@dataclass(frozen=True)
class Outlook:
    """All that a page says before an erasure, or before a hold is lifted."""

    counts: dict[str, int]  # what an erasure would take
    awaits_a_copy: bool  # whether an access request is open
    mark: str
    lapsed: int = 0  # memories that only the hold is keeping
    to_redact: int = 0  # memories that only the hold is keeping from a redaction


def erase(actor: Actor, who: Who, *, confirmed: str | None = None) -> dict[str, Any] | None:
    """The receipt; or None under a legal hold, when use is restricted and the erasure waits.

    `confirmed` is the mark of the `outlook` that a page showed. If that has changed, nothing is done.
    """
    actor.require("erase")
    with people.lock(actor, who) as subject:
        _check(subject, confirmed)
        if not subject.person.legal_hold:
            return _erase(subject)
        _wait(subject)
        return None


def hold(
    actor: Actor, who: Who, *, held: bool, reason: str = "", confirmed: str | None = None
) -> dict[str, Any] | None:
    """Place or lift a legal hold. Lifting one completes a waiting erasure, and returns its receipt."""
    if actor.kind == "staff" and not actor.can("review"):
        raise Forbidden("Only a reviewer places or lifts a legal hold.")
    actor.require("review", "admin")
    with people.lock(actor, who) as subject:
        if not held:
            _check(subject, confirmed)
        controls.set_standing(subject, legal_hold=held)
        holds.record(subject, held=held, grounds=reason)
        if not held:  # a redaction that the policy asked for meanwhile can now be made
            jobs.enqueue(subject, "reclassify", priority=1)
        return _erase(subject) if subject.person.erasure_requested and not held else None


def withdraw(actor: Actor, who: Who) -> None:
    """Take back an erasure that waits for a hold, with every request for it."""
    actor.require("erase")
    with people.lock(actor, who) as subject:
        if not subject.person.erasure_requested:
            raise Conflict("No erasure is waiting.")
        rows = held_requests(subject)
        call_off(subject, rows[0].controls_before if rows else {})
        for row in rows:
            register.close(actor, row, Outcome.WITHDRAWN)


def call_off(subject: Subject, controls_before: dict[str, bool]) -> None:
    """Inside `people.lock`. A control whose earlier value is not known stays on."""
    if subject.actor.kind == "staff" and not subject.actor.can("review"):
        raise Forbidden("Only a reviewer calls off a waiting erasure.")
    controls.set_standing(subject, erasure_requested=False, **controls_before)
    audit.record(subject, "erase_withdraw")


def held_requests(subject: Subject) -> list[RightsRequest]:
    return [row for row in register.pending(subject, Kind.ERASURE) if row.state == State.HELD]


def outlook(subject: Subject) -> Outlook:
    person, stored = subject.person, counts(subject)
    awaits_a_copy = register.of_person(subject).filter(kind=Kind.ACCESS, closed_at=None).exists()
    if person.erasure_requested or not person.legal_hold:  # The next step erases.
        return Outlook(stored, awaits_a_copy, stakes.mark(subject, [stored, awaits_a_copy]))
    lapsed, to_redact = holds.kept_past_their_time(subject), losses.awaiting_redaction(subject)
    return Outlook(stored, awaits_a_copy, stakes.mark(subject, [(lapsed, to_redact)]), lapsed, to_redact)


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


def erase_shared(*authors: Subject) -> int:
    """Delete what these people wrote in spaces, inside their locks and before `delete_rows`. Says how much.

    All of it goes before any fact is settled again, since after a restore none of it can be opened.
    """
    parts = [part for author in authors for part in people.lock_each_space(author)]
    deleted = 0
    for part, written in [(part, authorship.delete(part)) for part in parts]:
        authorship.close_up(part, written)
        rows = [row for row in written if row.state != MemoryState.MARKER]
        deleted += len(rows)
        if rows:
            audit.record(part, "forget", rows, scope="author")
    return deleted


def erase_space(space: Subject) -> dict[str, Any]:
    """Inside its lock. The receipt is a person's, with the space in their place."""
    space.refuse_if_held()
    stated = {"requested_at": timezone.now().isoformat(), "delayed_by_hold": False, "space": True}
    return _destroy(space, "space_delete", counts=counts(space), **stated)


def keep_receipt(document: dict[str, Any]) -> None:
    receipt = Receipt(document["id"], document["project_id"], document["person_id"], document=document)
    receipt.person_digest, receipt.created_at = bytes.fromhex(document["user_id_hash"]), document["erased_at"]
    Receipt.objects.bulk_create([receipt], ignore_conflicts=True)


def _check(subject: Subject, confirmed: str | None) -> None:
    if confirmed is not None and confirmed != outlook(subject).mark:
        raise Conflict("This person's memory or its legal hold has changed meanwhile.", code="stale_preview")


def _wait(subject: Subject) -> None:
    person = subject.person
    rows = register.pending(subject, Kind.ERASURE) or [register.draft_for(subject, Kind.ERASURE)]
    before = {"restricted": person.restricted, "paused": person.paused}
    before = next((row.controls_before for row in rows if row.state == State.HELD), before)
    for row in rows:
        if row.state != State.HELD:
            row.state, row.controls_before = State.HELD, before
            register.save(subject.actor, row)
    controls.set_standing(subject, erasure_requested=True)
    audit.record(subject, "erase_request")


def _was_delayed(subject: Subject, request: RightsRequest) -> bool:
    """Also when a letter lay in the register during a hold, and staff erased only once it was lifted."""
    lifted = AuditEvent.objects.filter(
        project_id=request.project_id, action="legal_hold", person_id=subject.id, at__gte=request.received_at
    )
    return subject.person.erasure_requested or lifted.exists()


def _erase(subject: Subject) -> dict[str, Any]:
    requests = register.pending(subject, Kind.ERASURE) or [register.draft_for(subject, Kind.ERASURE)]
    for row in requests:
        register.close(subject.actor, row, Outcome.ERASED)
    erased = counts(subject)
    if shared := erase_shared(subject):
        erased["in_spaces"] = shared
    return _destroy(
        subject,
        "erase",
        requested_at=requests[0].received_at.isoformat(),
        delayed_by_hold=_was_delayed(subject, requests[0]),
        counts=erased,
    )


def _destroy(subject: Subject, action: str, **stated: Any) -> dict[str, Any]:
    """Delete the rows and the key, and sign a receipt that also says what is `stated`."""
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
            "erased_by": {"kind": subject.actor.kind, "name": subject.actor.name},
            **stated,
            "public_key": signer.public_key,
        }
    )
    audit.record(subject, action, receipt=receipt["id"], counts=receipt["counts"])
    keep_receipt(receipt)
    holds.keep_older_grounds(subject)
    delete_rows(subject.person)
    ledger.note(subject, "erase", receipt=receipt)
    # Before the commit: if the key cannot be destroyed, the person stays, and the caller is told so.
    ledger.flush()
    return receipt
