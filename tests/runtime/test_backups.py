import json
import shutil
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.contrib.auth.models import Group
from django.core.management import call_command
from django.db import connection

from memoryhub.crypto.database import FileDatabase
from memoryhub.crypto.keystore import KeyStore
from memoryhub.crypto.masterkeys import MasterKeys
from memoryhub.recovery.backups import keys
from memoryhub.recovery.backups.dump import dump
from memoryhub.recovery.backups.load import inspect, load
from memoryhub.recovery.backups.manifest import BackupError
from memoryhub.runtime import schema
from memoryhub.runtime.local.errors import StartupError
from support.hub import ALL_SCOPES, Hub
from tests.runtime.calls import facts, recalled, say, state

BEES = "I keep three hives of bees on the roof."


def keep_writing(client, stop):
    statuses = []
    while not stop.wait(0.05):
        statuses.append(say(client, "Still talking about the weather.", user_id="busy").status_code)
    return statuses


def test_after_a_restore_the_erased_and_the_forgotten_are_still_gone_and_the_rest_is_whole(
    spare_hub, tmp_path
):
    client = spare_hub.client(spare_hub.key("restored", scopes=ALL_SCOPES))
    for person in ("ida", "omar", "mei"):
        say(client, BEES, user_id=person, wait=True).raise_for_status()
        state(client, "city", "Porto", user_id=person)
    employer = state(client, "employer", "Quillon Mills", user_id="omar")
    mei = facts(client, "mei")
    stop = threading.Event()
    with ThreadPoolExecutor(1) as thread:
        writing = thread.submit(keep_writing, client, stop)
        try:
            said = spare_hub.call("backup", tmp_path / "backup")
            client.post("/api/v1/users/erase", json={"user_id": "ida"}).raise_for_status()
            client.delete(f"/api/v1/facts/{employer['id']}").raise_for_status()
            say(client, "The bees swarmed after the backup.", user_id="mei", wait=True).raise_for_status()
            assert len(recalled(client, "bees", user_id="mei")) == 2
            spare_hub.run("restore", tmp_path / "backup")
        finally:
            stop.set()

    assert "keystore backup" in said
    assert "master.key" in said
    assert set(writing.result()) <= {200, 201, 503}
    assert recalled(client, "bees", user_id="ida") == []
    assert client.post("/api/v1/users/export", json={"user_id": "ida"}).status_code == 404
    assert "Quillon" not in client.post("/api/v1/users/export", json={"user_id": "omar"}).text
    assert facts(client, "omar")["city"] == "Porto"
    assert facts(client, "mei") == mei
    say(client, "The bees are back.", user_id="mei", wait=True).raise_for_status()
    assert set(recalled(client, "bees", user_id="mei")) == {BEES, "The bees are back."}
    assert recalled(client, "谁在屋顶养蜜蜂？", user_id="omar", min_score=0.2) == [BEES]
    assert "restore" in spare_hub.call("audit", "verify").lower()


def test_a_new_machine_needs_both_backups_and_the_rotated_master_key(spare_hub, tmp_path):
    key = spare_hub.key("moved")
    state(spare_hub.client(key), "city", "Porto")
    master = spare_hub.home / "keys" / "master.key"
    old_master = master.read_text()
    spare_hub.call("keystore", "rotate")
    state(spare_hub.client(key), "city", "Ghent", user_id="omar")
    spare_hub.call("backup", tmp_path / "database")
    spare_hub.call("keystore", "backup", tmp_path / "keys")
    assert master.read_text().strip().encode() not in (tmp_path / "keys").read_bytes()

    new = Hub(tmp_path / "home", env={"MEMORYHUB_MASTER_KEY": old_master})
    assert (
        "master key is not the one" in new.run("keystore", "restore", tmp_path / "keys", check=False).stderr
    )
    new.env["MEMORYHUB_MASTER_KEY"] = master.read_text()
    with new.servers():
        assert "lacks the backup's keys" in new.run("restore", tmp_path / "database", check=False).stderr
        new.run("keystore", "restore", tmp_path / "keys")
        new.run("restore", tmp_path / "database")
        try:
            client = new.start().client(key)
            assert (facts(client), facts(client, "omar")) == ({"city": "Porto"}, {"city": "Ghent"})
        finally:
            new.stop()


@pytest.fixture
def backup(transactional_db, tmp_path):
    Group.objects.create(name="before")
    dump(tmp_path / "backup")
    Group.objects.create(name="after")
    return tmp_path / "backup"


def restore(path, before_commit=lambda: None):
    inspect(path)
    load(path, before_emptying=lambda: None, before_commit=before_commit)


def groups():
    return list(Group.objects.order_by("id").values_list("name", flat=True))


def with_manifest(path, **changes):
    edited = path.with_name("edited")
    with zipfile.ZipFile(path) as source, zipfile.ZipFile(edited, "w") as target:
        manifest = json.dumps({**json.loads(source.read("manifest.json")), **changes})
        for name in source.namelist():
            target.writestr(name, manifest if name == "manifest.json" else source.read(name))
    return edited


def test_a_bad_file_or_a_failed_replay_changes_nothing(backup, tmp_path):
    whole = backup.read_bytes()
    with zipfile.ZipFile(backup) as archive:
        rows = archive.getinfo("tables/auth_group")
    flipped = bytearray(whole)
    flipped[rows.header_offset + len(rows.FileHeader(zip64=True)) + 12] ^= 0xFF
    for content in (b"", b"SELECT 1;", whole[: len(whole) // 2], flipped):
        (tmp_path / "bad").write_bytes(content)
        with pytest.raises(BackupError, match="damaged, or is not"):
            restore(tmp_path / "bad")
    with pytest.raises(BackupError, match="No such file"):
        restore(tmp_path / "missing")
    for newer in ({"format": 99}, {"migrations": [["memoryhub", "9999_future"]]}):
        with pytest.raises(BackupError, match="Upgrade MemoryHub"):
            restore(with_manifest(backup, **newer))
    with pytest.raises(BackupError, match="does not fit"):
        restore(with_manifest(backup, columns={"auth_group": ["id", "colour"]}))
    with pytest.raises(ZeroDivisionError):
        restore(backup, before_commit=lambda: 1 / 0)
    assert groups() == ["before", "after"]


def test_a_backup_from_an_older_schema_is_migrated_and_ids_are_not_reused(transactional_db, tmp_path):
    call_command("migrate", "sessions", "zero", verbosity=0)
    Group.objects.create(name="before")
    dump(tmp_path / "backup")
    call_command("migrate", "sessions", verbosity=0)
    later = Group.objects.create(name="after")

    restore(tmp_path / "backup")

    assert groups() == ["before"]
    assert Group.objects.create(name="next").id > later.id
    assert "django_session" in connection.introspection.table_names()
    assert not schema.pending()


def test_a_backup_that_cannot_be_written_says_why_and_leaves_no_file(transactional_db, tmp_path):
    for path in (tmp_path, tmp_path / "missing" / "backup"):
        with pytest.raises(BackupError, match="Cannot write"):
            dump(path)
    assert not list(tmp_path.iterdir())


def test_a_file_that_is_no_key_store_is_refused(tmp_path):
    store, masters = KeyStore(FileDatabase(tmp_path / "store")), MasterKeys(None, tmp_path / "master")
    (tmp_path / "empty").touch()
    for path in (tmp_path / "empty", shutil.copy(__file__, tmp_path)):
        with pytest.raises(BackupError, match="not a backup of a key store"):
            keys.restore(path, store, masters)


def test_a_database_migrated_by_a_newer_release_says_to_upgrade(db):
    with connection.cursor() as cursor:
        cursor.execute(
            "INSERT INTO django_migrations (app, name, applied) VALUES ('memoryhub', '9999', now())"
        )
    with pytest.raises(StartupError, match="Upgrade MemoryHub"):
        schema.pending()
