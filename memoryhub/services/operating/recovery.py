"""Replays the ledger, so that a database restored from an older backup honours what happened since."""

from collections.abc import Callable
from datetime import datetime
from typing import Any

from django.contrib.postgres.functions import RandomUUID
from django.db import transaction

from memoryhub.crypto.keystore import KeyStoreError
from memoryhub.models import ApiKey, Invitation, LedgerMark, Person, Project, Session
from memoryhub.services.auditing import audit_chain
from memoryhub.services.base import ledger, people, vault
from memoryhub.services.base.people import Subject
from memoryhub.services.console import staff
from memoryhub.services.privacy import controls, erasure, forgetting, review
from memoryhub.services.replicas import devices

Entry = dict[str, Any]


def before_serving() -> None:
    """Also covers a database that was restored with other tools. Raises KeyStoreError."""
    vault.keyring().check()
    for project in Project.objects.all():
        if vault.store().key(vault.owner(project.id)) is None:
            raise KeyStoreError(
                f"The key store has no key for the project '{project.name}', so it is not this database's. "
                "Put the right one back, or correct MEMORYHUB_KEYSTORE_URL."
            )
    ledger.flush()
    replay()


@transaction.atomic
def after_restore(taken_at: datetime) -> None:
    LedgerMark.objects.all().delete()
    replay()
    Person.objects.update(epoch=RandomUUID())  # Revisions have gone back, so caches and cursors start afresh.
    audit_chain.note_restore(taken_at)
    transaction.on_commit(ledger.flush)


def replay() -> dict[str, int]:
    """An entry whose effect the database already has changes nothing."""
    mark, _ = LedgerMark.objects.get_or_create(id=1)
    entries = list(vault.store().ledger(after=mark.applied))
    # Erasures first: their keys are gone, so nothing else about those people could be opened.
    for _, entry in sorted(entries, key=lambda numbered: numbered[1]["kind"] != "erase"):
        with transaction.atomic():
            _REPLAYS[entry["kind"]](entry)
    if entries:
        LedgerMark.objects.filter(id=1).update(applied=entries[-1][0])
    return {"entries": len(entries)}


def _erase(entry: Entry) -> None:
    for person in Person.objects.filter(id=entry["person"]):
        erasure.delete_rows(person)
    if Project.objects.filter(id=entry["project"]).exists():
        erasure.keep_receipt(entry["receipt"])
    vault.destroy(entry["project"], entry["person"])


def _revoke(entry: Entry) -> None:
    ApiKey.objects.filter(id=entry["key"], revoked_at=None).update(revoked_at=entry["at"])


def _spend_invitation(entry: Entry) -> None:
    Invitation.objects.filter(id=entry["invitation"]).delete()


def _of_person(redo: Callable[[Subject, Entry, datetime], object]) -> Callable[[Entry], None]:
    def replayed(entry: Entry) -> None:
        with people.working_on(entry["person"]) as subject:
            if subject and subject.has_key:
                redo(subject, entry, datetime.fromisoformat(entry["at"]))

    return replayed


def _forget(subject: Subject, entry: Entry, at: datetime) -> None:
    if rows := list(subject.memories.filter(id__in=entry["ids"])):
        forgetting.remove(subject, rows, keep_facts=entry["keep_facts"])
    forgetting.never_again(subject, map(bytes.fromhex, entry["facts"]), at)
    Session.objects.filter(id=entry["session"], person_id=subject.id).delete()


def _standing(subject: Subject, entry: Entry, at: datetime) -> None:
    as_of = datetime.fromisoformat(entry["as_of"])
    if subject.person.standing_at is None or subject.person.standing_at < as_of:
        controls.apply_standing(subject, entry["standing"], as_of)


_REPLAYS: dict[str, Callable[[Entry], None]] = {
    "erase": _erase,
    "revoke": _revoke,
    "roles": staff.withdraw_again,
    "invitation": _spend_invitation,
    "forget": _of_person(_forget),
    "forget_all": _of_person(lambda subject, entry, at: forgetting.wipe(subject, at, entry["revision"])),
    "redact": _of_person(lambda subject, entry, at: review.redact_rows(subject, entry["ids"])),
    "device": _of_person(lambda subject, entry, at: devices.revoke_again(subject, entry["device"], at)),
    "standing": _of_person(_standing),
    "withdraw": _of_person(lambda subject, entry, at: controls.close_opened(subject, entry["category"], at)),
}
