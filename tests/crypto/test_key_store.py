import base64
import signal
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from uuid import uuid4

import psycopg
import pytest
from django.conf import settings

from memoryhub.crypto import masterkeys
from memoryhub.crypto.database import FileDatabase, PostgresDatabase
from memoryhub.crypto.keyring import Keyring
from memoryhub.crypto.keystore import KeyStore, KeyStoreError
from memoryhub.crypto.masterkeys import MasterKeys
from memoryhub.errors import Unavailable
from memoryhub.runtime.local.home import Home
from memoryhub.runtime.local.servers import Postgres

# Dies inside the transaction of its third batch, with some of that batch's rows already rewritten.
ROTATE_AND_DIE = """
import itertools, os, signal, sys
from pathlib import Path
from memoryhub.crypto.database import FileDatabase, PostgresDatabase
from memoryhub.crypto.keyring import Keyring
from memoryhub.crypto.keystore import KeyStore
from memoryhub.crypto.masterkeys import MasterKeys

place, masters = sys.argv[1:]
wrapped = itertools.count()

class Doomed(Keyring):
    def _wrap(self, *arguments):
        if next(wrapped) == 12:
            os.kill(os.getpid(), signal.SIGKILL)
        return super()._wrap(*arguments)

database = PostgresDatabase(place) if "://" in place else FileDatabase(Path(place))
list(Doomed(KeyStore(database), MasterKeys(None, Path(masters))).rotate(batch=5))
"""


@pytest.fixture(params=["file", "postgres"])
def place(request, tmp_path):
    if request.param == "file":
        return str(tmp_path / "store.sqlite3")
    request.getfixturevalue("servers")
    url, schema = Postgres(Home(settings.HOME)).url(), f"keys_{uuid4().hex}"
    with psycopg.connect(url) as connection:
        connection.execute(f"CREATE SCHEMA {schema}")
    return f"{url}?options=-csearch_path%3D{schema}"


@pytest.fixture
def database(place):
    opened = PostgresDatabase(place) if "://" in place else FileDatabase(Path(place))
    yield opened
    opened.close()


@pytest.fixture
def masters(tmp_path):
    return MasterKeys(None, tmp_path / "master.key")


@pytest.fixture
def keyring(database, masters):
    return Keyring(KeyStore(database), masters)


def fingerprints(keyring, owners):
    return [keyring.open(owner).derive("test") for owner in owners]


def with_keys(keyring, count):
    owners = [f"person-{number}" for number in range(count)]
    for owner in owners:
        keyring.create(owner)
    return owners


def test_each_owner_has_one_key_of_their_own_however_many_ask_at_once(keyring):
    def create_and_open(owner):
        keyring.create(owner)
        return keyring.open(owner).derive("test")

    with ThreadPoolExecutor(4) as threads:
        found = list(threads.map(create_and_open, ["ida"] * 8 + ["omar"] * 8))
    assert len(set(found[:8])) == len(set(found[8:])) == 1
    assert found[0] != found[8]


def test_a_destroyed_key_is_gone_and_its_neighbour_is_not(keyring):
    ida, omar = with_keys(keyring, 2)
    keyring.store.destroy_key(ida)
    assert keyring.open(ida) is None
    assert keyring.open(omar) is not None


def test_a_destroyed_key_leaves_no_bytes_in_the_private_file(tmp_path, masters):
    keyring = Keyring(KeyStore(FileDatabase(tmp_path / "store")), masters)
    ida, *_ = with_keys(keyring, 3)
    _, wrapped = keyring.store.key(ida)
    assert wrapped in (tmp_path / "store").read_bytes()
    keyring.store.destroy_key(ida)
    for path in tmp_path.iterdir():
        assert wrapped not in path.read_bytes()
        assert stat.S_IMODE(path.stat().st_mode) == 0o600


def test_a_missing_or_wrong_master_key_is_refused_and_never_replaced(keyring, masters):
    masters.path.unlink()
    with pytest.raises(KeyStoreError, match="is missing"):
        Keyring(keyring.store, masters)
    with pytest.raises(KeyStoreError, match=r"not the one.*MEMORYHUB_MASTER_KEY"):
        Keyring(keyring.store, MasterKeys(masterkeys.generate(), masters.path))
    assert not masters.path.exists()


def test_a_master_key_is_read_in_hex_or_either_base64(tmp_path):
    key = b"\xfb\xff" * 16
    for text in (key.hex(), base64.b64encode(key).decode(), base64.urlsafe_b64encode(key).decode()[:-1]):
        assert list(MasterKeys(text, tmp_path / "unused").load().values()) == [key]


@pytest.mark.parametrize("text", ["hunter2", "z" * 64, "密钥", "ab" * 16])
def test_anything_else_as_a_master_key_is_refused_with_the_fix(text, tmp_path):
    with pytest.raises(KeyStoreError, match="openssl rand"):
        MasterKeys(text, tmp_path / "unused").load()


def test_rotation_killed_half_way_loses_no_key_and_the_next_one_finishes(keyring, masters, place):
    owners = with_keys(keyring, 20)
    before, (old,) = fingerprints(keyring, owners), masters.load()

    killed = subprocess.run([sys.executable, "-c", ROTATE_AND_DIE, place, masters.path])

    assert killed.returncode == -signal.SIGKILL
    assert len(keyring.store.masters_in_use()) == 2
    assert fingerprints(keyring, owners) == before
    keyring.create("newcomer")
    assert sum(keyring.rotate()) == 10
    assert old not in masters.load()
    assert keyring.store.masters_in_use() == set(masters.load())
    assert fingerprints(keyring, owners) == before
    assert keyring.open("newcomer") is not None


def test_a_configured_master_key_rotates_only_once_the_new_one_is_listed(database, masters):
    old, new = masterkeys.generate(), masterkeys.generate()

    def keyring_with(configured):
        return Keyring(KeyStore(database), MasterKeys(configured, masters.path))

    owners = with_keys(keyring_with(old), 3)
    before = fingerprints(keyring_with(old), owners)
    with pytest.raises(KeyStoreError, match="NEW,OLD"):
        list(keyring_with(old).rotate())
    assert sum(keyring_with(f"{new},{old}").rotate()) == 3
    assert fingerprints(keyring_with(new), owners) == before
    assert not masters.path.exists()


def test_the_ledger_is_read_back_in_order_from_any_point(database):
    store = KeyStore(database)
    store.append([{"id": number} for number in range(1, 601)])
    store.append([{"id": 601}])
    assert list(store.ledger(after=3)) == [(number, {"id": number}) for number in range(4, 602)]


def test_checkpoints_are_kept_by_project_newest_first(database):
    store = KeyStore(database)
    for project, sequence in [("a", 1), ("b", 9), ("a", 2)]:
        store.add_checkpoint(project, {"sequence": sequence})
    store.add_checkpoint("a", {"sequence": 3}, replacing=2)
    assert store.checkpoints("a") == [(3, {"sequence": 3}), (1, {"sequence": 1})]
    assert store.checkpointed_projects() == {"a", "b"}


def test_a_copy_opens_the_same_keys_and_never_overwrites_any(keyring, masters, tmp_path):
    owners = with_keys(keyring, 2)
    keyring.store.append([{"erased": "mei"}])
    copy = KeyStore(FileDatabase(tmp_path / "copy"))
    keyring.store.copy_to(copy)
    assert fingerprints(Keyring(copy, masters), owners) == fingerprints(keyring, owners)
    assert list(copy.ledger()) == [(1, {"erased": "mei"})]
    with pytest.raises(KeyStoreError, match="already holds keys"):
        copy.copy_to(keyring.store)


def test_a_key_store_from_a_newer_release_says_to_upgrade(database):
    KeyStore(database)
    with database.transaction(write=True) as run:
        run("UPDATE mh_meta SET value = '99' WHERE name = 'format'")
    with pytest.raises(KeyStoreError, match="Upgrade MemoryHub"):
        KeyStore(database)


def test_a_damaged_key_store_is_an_outage_and_not_a_missing_key(tmp_path):
    store = KeyStore(FileDatabase(tmp_path / "store"))
    (tmp_path / "store").write_bytes(b"not a database" * 100)
    with pytest.raises(Unavailable):
        store.key("ida")


def test_a_store_that_cannot_be_written_says_so_and_a_busy_one_does_not(place, database):
    store = KeyStore(database)
    with database.transaction(write=True):
        store.require_writable()
    if "://" in place:
        refusing = PostgresDatabase(place + "%20-cdefault_transaction_read_only%3Don")
    else:
        with Path(place).open("r+b") as file:  # a write version that SQLite does not know
            file.seek(18)
            file.write(b"\x03")
        refusing = FileDatabase(Path(place))
    with pytest.raises(Unavailable, match="read-only"):
        refusing.require_writable()
    refusing.close()
