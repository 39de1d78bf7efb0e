"""The record, kept beside the keys, of what a restored database must not undo.

An entry commits as a draft with its cause, and moves to the key store straight afterwards. If that fails
the change still stands, and a sweep moves the entry later. `memoryhub.recovery` replays entries.
"""

from base64 import b64decode, b64encode
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from django.db import transaction
from django.utils import timezone

from memoryhub.core import vault
from memoryhub.core.actors import Actor
from memoryhub.core.models import LedgerDraft, LedgerMark
from memoryhub.core.people import Subject
from memoryhub.crypto.datakey import DataKey

_is_replaying = ContextVar("is_replaying", default=False)


def note(by: Actor | Subject | None, kind: str, **ids: Any) -> None:
    """`ids` never holds memory text, even sealed: the key store has the keys. None is for a staff account."""
    if _is_replaying.get():
        return
    entry = {"kind": kind, "at": timezone.now().isoformat(), **ids}
    if isinstance(by, Subject):
        entry |= {"project": str(by.actor.project_id), "person": str(by.id)}
    elif by:
        entry["project"] = str(by.project_id)
    LedgerDraft.objects.create(entry=entry)
    transaction.on_commit(flush, robust=True)


def seal(key: DataKey, setting: Any) -> str:
    """For what an entry has to carry besides ids, such as a password's hash."""
    return b64encode(key.seal_json(setting, "ledger.entry", "")).decode()


def unseal(key: DataKey, sealed: str) -> Any:
    return key.unseal_json(b64decode(sealed), "ledger.entry", "")


@contextmanager
def replaying() -> Iterator[None]:
    """Write no entries inside this block: it repeats changes that the ledger already holds."""
    token = _is_replaying.set(True)
    try:
        yield
    finally:
        _is_replaying.reset(token)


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
