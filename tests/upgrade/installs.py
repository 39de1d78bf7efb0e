"""A release's fixture, opened by today's code in this process, with the clock at the day it was written."""

import gzip
import io
import json
import shutil
from contextlib import contextmanager
from datetime import datetime, timedelta
from pathlib import Path
from uuid import uuid4

import httpx
import psycopg
import time_machine
from django.conf import settings
from django.core.handlers.wsgi import WSGIHandler
from django.core.management import call_command
from django.db import connection
from django.test import override_settings

from memoryhub.core import vault
from memoryhub.core.models import Job, Person
from memoryhub.runtime import schema
from memoryhub.runtime.local.home import Home
from memoryhub.runtime.local.servers import Postgres
from memoryhub.search import index_cache
from memoryhub.worker import sweeps, work
from support import migrated
from support.fixtures.api import Caller
from support.fixtures.servers import TEMPLATE

RELEASES = sorted((Path(__file__).parent / "releases").iterdir())
_migrated_dumps = {}  # Each release's database is migrated once, and copied for the tests that follow.


def read_json(path):
    content = path.read_bytes()
    return json.loads(gzip.decompress(content) if path.suffix == ".gz" else content)


def command(*arguments):
    """What it prints."""
    printed = io.StringIO()
    call_command(*arguments, stdout=printed, stderr=printed)
    return printed.getvalue()


class Install:
    def __init__(self, release, clock):
        self.release = release
        self.clock = clock
        self.notes = read_json(release / "notes.json")

    def caller(self, project="default", key="agent"):
        return self.with_key(self.notes["projects"][project][key])

    def with_key(self, key):
        with override_settings(MIDDLEWARE=settings.API_MIDDLEWARE):
            transport = httpx.WSGITransport(WSGIHandler())
        headers = {"Authorization": f"Bearer {key}"}
        return Caller(httpx.Client(transport=transport, base_url="http://localhost", headers=headers), key)

    def catch_up(self, *, reading=False):
        """Do what the worker and beat would: run every sweep and job, until no job is left.

        Reading messages again is meant to change facts, so it is left out unless asked for.
        """
        names = [name for name in sweeps.SWEEPS if reading or name not in ("reading", "topics")]
        for _ in range(10):
            failures = {name: error for name in names if (error := sweeps.run(name).error)}
            assert not failures
            self.clock.shift(timedelta(seconds=5))
            if not work.drain() and not Job.objects.filter(finished_at=None).exists():
                break
        assert list(Job.objects.exclude(status="done").values_list("kind", "error")) == []


@contextmanager
def upgraded(release, home):
    """The release's database and key store as it left them, and then the steps of `memoryhub up`."""
    shutil.copytree(release / "keys", home / "keys")
    with _empty_database() as url, _opened(release, home) as install:
        if release in _migrated_dumps:
            migrated.load(_migrated_dumps[release], url)
        else:
            migrated.load(gzip.decompress((release / "database.sql.gz").read_bytes()), url)
            schema.migrate()
            _migrated_dumps[release] = migrated.dump_of(url)
        command("prepare")
        yield install


@contextmanager
def restored(release, home):
    """A new machine with today's code, and the release's two backups. The database's is the older."""
    (home / "keys").mkdir()
    shutil.copy(release / "keys" / "master.key", home / "keys")
    with _empty_database(TEMPLATE), _opened(release, home) as install:
        command("keystore", "restore", release / "keys.backup")
        command("restore", release / "database.backup")
        command("prepare")
        yield install


@contextmanager
def _opened(release, home):
    written_at = datetime.fromisoformat(read_json(release / "notes.json")["written_at"])
    with override_settings(HOME=home), time_machine.travel(written_at + timedelta(seconds=1)) as clock:
        _forget_the_key_store()
        try:
            yield Install(release, clock)
            # The next copy of the fixture has the same people, at earlier revisions.
            for person_id in Person.objects.values_list("id", flat=True):
                index_cache.shelf.discard(person_id)
        finally:
            _forget_the_key_store()


def _forget_the_key_store():
    vault.uncache("staff")  # the one key whose name is the same in every store
    vault.keyring.cache_clear()
    vault.open_store.cache_clear()


@contextmanager
def _empty_database(template="template1"):
    """Django uses it in place of the test database, and its transactions really commit."""
    server, name, usual = Postgres(Home.from_environment()), uuid4().hex, connection.settings_dict["NAME"]
    with psycopg.connect(server.url(), autocommit=True) as admin:
        admin.execute(f'CREATE DATABASE "{name}" TEMPLATE {template}')
        _use_database(name)
        try:
            yield server.url(name)
        finally:
            _use_database(usual)
            admin.execute(f'DROP DATABASE "{name}" WITH (FORCE)')


def _use_database(name):
    schema.disconnect()
    connection.settings_dict["NAME"] = name
