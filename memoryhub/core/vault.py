"""This process's way to the key store. A key is asked for with its owner's row in hand, or their space's."""

import atexit
from collections import OrderedDict
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from threading import Lock
from uuid import UUID

from django.conf import settings

from memoryhub.core.models import Person
from memoryhub.crypto.database import FileDatabase, PostgresDatabase
from memoryhub.crypto.datakey import DataKey
from memoryhub.crypto.keyring import Keyring
from memoryhub.crypto.keystore import KeyStore
from memoryhub.crypto.masterkeys import MasterKeys
from memoryhub.crypto.signatures import Signer
from memoryhub.errors import KeyLost, Unavailable

_KEPT = 4_096
_keys: OrderedDict[tuple[str, UUID | None], DataKey] = OrderedDict()
_lock = Lock()


@cache
def keyring() -> Keyring:
    return Keyring(open_store(), master_keys())


@cache
def open_store() -> KeyStore:
    """The store by itself. Unlike `keyring`, this never makes a master key."""
    url, path = settings.KEYSTORE_URL, Path(settings.HOME) / "keys" / "keystore.sqlite3"
    database = PostgresDatabase(url) if url else FileDatabase(path)
    atexit.register(database.close)
    return KeyStore(database)


def master_keys() -> MasterKeys:
    return MasterKeys(settings.MASTER_KEY, Path(settings.HOME) / "keys" / "master.key")


def require_master_key() -> None:
    """Raises KeyStoreError for a missing or wrong one. A key store that is down may yet come back."""
    with suppress(Unavailable):
        keyring()


def store() -> KeyStore:
    return keyring().store


def owner(project_id: UUID | str, person_id: UUID | str | None = None) -> str:
    return f"{project_id}/{person_id}" if person_id else str(project_id)


def project_key(project_id: UUID) -> DataKey:
    return _key(owner(project_id), None)


def person_key(person: Person) -> DataKey:
    """Cached by epoch. A restore changes the epoch, so a key that was cached before it is not reused."""
    key = _key(owner(person.project_id, person.id), person.epoch)
    if person.is_space:
        key.find_author = partial(_author_key, person.project_id, person.epoch)
    return key


def _author_key(project_id: UUID, epoch: UUID, author_id: UUID) -> DataKey:
    return _key(owner(project_id, author_id), epoch)


def staff_key(*, create: bool = False) -> DataKey:
    """For what belongs to staff accounts, which span projects."""
    if create and store().key("staff") is None:
        keyring().create("staff")
    return _key("staff", None)


def signer(project_id: UUID) -> Signer:
    return Signer(project_key(project_id).derive("signing"))


def destroy(project_id: UUID | str, person_id: UUID | str) -> None:
    name = owner(project_id, person_id)
    store().destroy_key(name)
    uncache(name)


def uncache(name: str) -> None:
    with _lock:
        for cached in [cached for cached in _keys if cached[0] == name]:
            del _keys[cached]


def _key(name: str, epoch: UUID | None) -> DataKey:
    with _lock:
        if (name, epoch) in _keys:
            _keys.move_to_end((name, epoch))
            return _keys[name, epoch]
    key = keyring().open(name)
    if key is None:
        raise KeyLost("The key store lacks a key that the database needs. Run `memoryhub doctor`.")
    with _lock:
        _keys[name, epoch] = key
        if len(_keys) > _KEPT:
            _keys.popitem(last=False)
    return key
