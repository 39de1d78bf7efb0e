"""Replays the ledger, so that a database restored from an older backup honours what happened since."""

import json
import math
from collections.abc import Callable
from datetime import datetime, timedelta
from functools import partial
from uuid import UUID

from django.contrib.postgres.functions import RandomUUID
from django.db import transaction
from django.db.models import Max
from django.utils import timezone

from memoryhub.access import devices, passwords
from memoryhub.audit import chain
from memoryhub.core import actors, decisions, jobs, ledger, people, storing, vault
from memoryhub.core.models import ApiKey, AuditEvent, Job, LedgerMark, Person, Project, Session
from memoryhub.core.people import Subject
from memoryhub.crypto.keystore import KeyStoreError
from memoryhub.editing import raising
from memoryhub.imports import imports
from memoryhub.projects import lifespans, policies
from memoryhub.recovery.decision_replay import DecisionReplay, LedgerEntry
from memoryhub.rights import authorship, controls, erasure, expiry, forgetting, holds, register, withdrawal
from memoryhub.spaces import members
from memoryhub.staff import staff
from memoryhub.staff.models import Invitation
from memoryhub.webhooks import webhooks
from memoryhub.worker import work

# An entry is timed before its commit, so a backup a moment later may lack its effect.
_SURELY_BACKED_UP_AFTER = {
    # These overwrite a value, and a backup that is newer than the key store may have a later one.
    "webhook": timedelta(minutes=1),
    "portal_password": timedelta(minutes=1),
    "staff_password": timedelta(minutes=1),
    # These are many, and a restore need not read them all into memory.
    decisions.KIND: timedelta(days=1),
    "request": timedelta(days=1),
}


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
    replay(taken_at)
    expiry.sweep_retention()
    Person.objects.update(epoch=RandomUUID())  # Revisions have gone back, so caches and cursors start afresh.
    chain.note_restore(taken_at)
    transaction.on_commit(ledger.flush)


@transaction.atomic
def replay(taken_at: datetime | None = None) -> dict[str, int]:
    """An entry whose effect the database already has changes nothing. `taken_at` is a backup's time."""
    mark, _ = LedgerMark.objects.get_or_create(id=1)
    last, distinct = mark.applied, {}
    for number, entry in vault.store().ledger(after=mark.applied):
        last = number
        if not (taken_at and _is_in_the_backup(entry, taken_at)):
            distinct[json.dumps(entry, sort_keys=True)] = entry  # It may have been appended twice.
    # Erasures first: their keys are gone, so nothing else about those people could be opened.
    entries = sorted(distinct.values(), key=lambda entry: entry["kind"] != "erase")
    memories = DecisionReplay(entries)
    replays = {
        **_REPLAYS,
        decisions.KIND: _of_person(memories.decide),
        "redact": _of_person(memories.redact),
        "forget": _of_person(partial(_forget, memories)),
        "policy": PolicyReplay(entries).change_again,
    }
    if any(entry["kind"] not in replays for entry in entries):
        raise KeyStoreError("A newer version of MemoryHub has written to the key store. Upgrade MemoryHub.")
    with ledger.replaying():
        _erase_shared([entry["person"] for entry in entries if entry["kind"] == "erase"])
        for entry in filter(memories.is_needed, entries):
            replays[entry["kind"]](entry)
    LedgerMark.objects.filter(id=1).update(applied=last)
    return {"entries": len(entries)}


def _is_in_the_backup(entry: LedgerEntry, taken_at: datetime) -> bool:
    margin = _SURELY_BACKED_UP_AFTER.get(entry["kind"])
    return margin is not None and datetime.fromisoformat(entry["at"]) + margin < taken_at


def _erase_shared(person_ids: list[str]) -> None:
    erased = Person.objects.filter(id__in=person_ids).select_related("project")
    erasure.erase_shared(
        *(people.subject_for(actors.system(each.project, "restore"), each) for each in erased)
    )


def _erase(entry: LedgerEntry) -> None:
    for person in Person.objects.filter(id=entry["person"]):
        erasure.delete_rows(person)
    if Project.objects.filter(id=entry["project"]).exists():
        erasure.keep_receipt(entry["receipt"])
    vault.destroy(entry["project"], entry["person"])


def _revoke(entry: LedgerEntry) -> None:
    ApiKey.objects.filter(id=entry["key"], revoked_at=None).update(revoked_at=entry["at"])


def _spend_invitation(entry: LedgerEntry) -> None:
    Invitation.objects.filter(id=entry["invitation"]).delete()


def _of_person(redo: Callable[[Subject, LedgerEntry, datetime], object]) -> Callable[[LedgerEntry], None]:
    def replayed(entry: LedgerEntry) -> None:
        with people.lock_for_job(entry["person"]) as subject:
            if subject and subject.has_key:
                redo(subject, entry, datetime.fromisoformat(entry["at"]))

    return replayed


def _forget(memories: DecisionReplay, subject: Subject, entry: LedgerEntry, at: datetime) -> None:
    if rows := list(subject.memories.filter(id__in=memories.rows_for(entry["ids"]))):
        forgetting.remove(subject, rows, keep_facts=entry["keep_facts"])
    storing.delete(subject, list(subject.memories.filter(id__in=memories.rows_for(entry.get("also", [])))))
    forgetting.never_again(subject, map(bytes.fromhex, entry["facts"]), at)
    Session.objects.filter(id=entry["session"], person_id=subject.id).delete()


def _raise(subject: Subject, entry: LedgerEntry, at: datetime) -> None:
    raising.set_again(subject, entry["key"], entry["level"], entry["ids"], entry.get("category", ""))


def _standing(subject: Subject, entry: LedgerEntry, at: datetime) -> None:
    as_of = datetime.fromisoformat(entry["as_of"])
    person = subject.person
    if person.standing_at is None or person.standing_at < as_of:
        limits = (person.keep_days, person.keep_count)
        controls.apply_standing(subject, entry["standing"], as_of)
        if limits != (person.keep_days, person.keep_count) and not person.legal_hold:
            _delete_beyond_limits(subject, at)


def _delete_beyond_limits(subject: Subject, at: datetime) -> None:
    """What a person's limits deleted at that time stays gone, even if they have been lifted since."""
    days, count = subject.person.keep_days, subject.person.keep_count
    if days is not None:
        days += math.ceil((timezone.now() - at) / timedelta(days=1))
    storing.delete(subject, list(expiry.beyond_limits(subject, keep_days=days, keep_count=count)))


_REPLAYS: dict[str, Callable[[LedgerEntry], None]] = {
    "erase": _erase,
    "revoke": _revoke,
    "roles": staff.withdraw_again,
    "invitation": _spend_invitation,
    "staff_password": staff.set_password_again,
    "webhook": webhooks.change_again,
    "request": register.save_again,
    "hold": holds.record_again,
    "import_cancel": imports.cancel_again,
    "portal_password": _of_person(lambda subject, entry, at: passwords.set_again(subject, entry["hash"])),
    "forget_all": _of_person(lambda subject, entry, at: forgetting.wipe(subject, at, entry["revision"])),
    "member": members.change_again,
    "withdraw_all": _of_person(
        lambda space, entry, at: authorship.remove(space.by(UUID(entry["author"])), at)
    ),
    "device": _of_person(lambda subject, entry, at: devices.revoke_again(subject, entry["device"], at)),
    "raise": _of_person(_raise),
    "standing": _of_person(_standing),
    "withdraw": _of_person(lambda subject, entry, at: withdrawal.withdraw(subject, entry["category"], at)),
}


class PolicyReplay:
    """Repeats changes of policy, and applies only the last one to the memories, before any is read.

    So a change that destroyed text by mistake can be undone: change the policy back, and then restore.
    """

    def __init__(self, entries: list[LedgerEntry]) -> None:
        self._last_entry = {entry["project"]: entry for entry in entries if entry["kind"] == "policy"}
        changes = AuditEvent.objects.filter(project_id__in=list(self._last_entry), action="policy")
        self._changed_at = {
            str(project): at for project, at in changes.values_list("project").annotate(Max("at"))
        }
        self._began = timezone.now()
        self._first_change: dict[str, datetime] = {}

    def change_again(self, entry: LedgerEntry) -> None:
        project = Project.objects.filter(id=entry["project"]).first()
        as_of = datetime.fromisoformat(entry["as_of"])
        changed_at = self._changed_at.get(entry["project"])
        if project is None or (changed_at and changed_at >= as_of):
            return
        actor = actors.system(project, "restore")
        patch = ledger.unseal(vault.project_key(project.id), entry["patch"])
        policies.change(actor, patch, replayed=True)
        since = self._first_change.setdefault(entry["project"], as_of)
        if entry is self._last_entry[entry["project"]]:
            self._bring_into_line(project, since)

    def _bring_into_line(self, project: Project, since: datetime) -> None:
        queued = Job.objects.filter(
            project=project, person=None, finished_at=None, created_at__gte=self._began
        )
        period_jobs = list(queued.filter(kind=lifespans.JOB))
        passes = queued.filter(kind="reclassify")  # One does the work of all, and redacts if any would.
        reclassifying = passes.filter(payload__sparing=False).first() or passes.first()
        queued.filter(kind__in=(lifespans.JOB, "reclassify")).update(
            status=Job.Status.DONE, finished_at=timezone.now()
        )
        for job in period_jobs:
            job.created_at = since  # A longer period reaches whatever had not run out by then.
            _run_to_the_end(job)
        if reclassifying:
            _run_to_the_end(reclassifying)


def _run_to_the_end(job: Job) -> None:
    while True:
        try:
            for step in work.STEPS[job.kind]:
                step(job)
        except jobs.Defer:
            continue
        return
