"""The record, kept beside the keys, of what a restored database must not undo.

An entry commits as a draft with its cause, and moves to the key store straight afterwards. If that fails
the change still stands, and a sweep moves the entry later. `services.operating.recovery` replays entries.
"""

from typing import Any

from django.db import transaction
from django.utils import timezone

from memoryhub.models import LedgerDraft, LedgerMark
from memoryhub.services.base import vault
from memoryhub.services.base.actors import Actor
from memoryhub.services.base.people import Subject


def note(by: Actor | Subject, kind: str, **ids: Any) -> None:
    actor = by.actor if isinstance(by, Subject) else by
    entry = {"kind": kind, "at": timezone.now().isoformat(), "project": str(actor.project_id), **ids}
    LedgerDraft.objects.create(entry={**entry, "person": str(by.id)} if isinstance(by, Subject) else entry)
    transaction.on_commit(flush, robust=True)


def flush() -> dict[str, int]:
    """An entry may be appended twice, which is harmless. It is never appended out of order."""
    with transaction.atomic():
        list(LedgerMark.objects.select_for_update())  # Flushes take turns, so that the mark keeps up.
        drafts = list(LedgerDraft.objects.select_for_update().order_by("id"))
        entries = [draft.entry for draft in drafts]
        erased = [vault.owner(each["project"], each["person"]) for each in entries if each["kind"] == "erase"]
        if drafts:
            last = vault.store().append(entries, destroying=erased)
            # This database has their effect already, so the next start need not replay them.
            LedgerMark.objects.filter(applied=last).update(applied=last + len(drafts))
        for owner in erased:
            vault.uncache(owner)
        LedgerDraft.objects.filter(id__in=[draft.id for draft in drafts]).delete()
    return {"entries": len(drafts)}
