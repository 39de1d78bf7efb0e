"""The key store's own backup: the same tables in an SQLite file, whichever kind of store they came from."""

import shutil
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from memoryhub.crypto.database import FileDatabase
from memoryhub.crypto.keystore import KeyStore
from memoryhub.crypto.masterkeys import MasterKeys
from memoryhub.recovery.backups.dump import replacing
from memoryhub.recovery.backups.manifest import BackupError


def save(store: KeyStore, path: Path) -> None:
    with replacing(path) as draft:
        store.copy_to(KeyStore(FileDatabase(draft)))


def restore(path: Path, store: KeyStore, masters: MasterKeys) -> None:
    """Only into an empty store: an older key store would bring back the keys of people since erased."""
    with tempfile.TemporaryDirectory() as folder:
        source = KeyStore(FileDatabase(_checked_copy(path, Path(folder, "keys"))))
        for master in filter(None, {source.master(), *source.masters_in_use()}):
            masters.require(master)
        source.copy_to(store)


def _checked_copy(path: Path, copy: Path) -> Path:
    """Opening a store writes to it, and the backup may be read-only."""
    try:
        shutil.copyfile(path, copy)
        with closing(sqlite3.connect(copy)) as database:
            database.execute("SELECT 1 FROM mh_meta, mh_keys LIMIT 1")
            if database.execute("PRAGMA integrity_check").fetchone() != ("ok",):
                raise sqlite3.DatabaseError
    except OSError as error:
        raise BackupError(f"Cannot read {path}: {error.strerror}.") from error
    except sqlite3.DatabaseError as error:
        raise BackupError(f"{path} is damaged, or is not a backup of a key store.") from error
    return copy
