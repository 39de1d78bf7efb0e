"""Bring the database's schema up to this version, and refuse one from a newer version."""

from collections.abc import Iterator
from contextlib import contextmanager

import psycopg
from django.core.management import call_command
from django.db import DEFAULT_DB_ALIAS, connection, connections
from django.db.migrations.executor import MigrationExecutor

from memoryhub.runtime.local.errors import StartupError

_MIGRATION_LOCK = 0x6D656D6F


def pending() -> bool:
    """Whether any migration has yet to run."""
    executor = MigrationExecutor(connection)
    loader = executor.loader
    unknown = sorted(
        name
        for app, name in loader.applied_migrations
        if app == "memoryhub" and (app, name) not in loader.disk_migrations
    )
    if unknown:
        raise StartupError(
            f"The database was migrated by a newer version of MemoryHub ({unknown[-1]}). Upgrade MemoryHub."
        )
    return bool(executor.migration_plan(loader.graph.leaf_nodes()))


def migrate() -> None:
    if pending():
        with _one_at_a_time():
            call_command("migrate", interactive=False, verbosity=0, skip_checks=True)


def connect_directly() -> psycopg.Connection:
    """A connection outside the pool, whose failure says why instead of only timing out."""
    try:
        return psycopg.connect(**connection.get_connection_params())
    except psycopg.OperationalError as error:
        cause = str(error).strip().partition("\n")[0]
        raise StartupError(f"Cannot connect to the database: {cause}. Check DATABASE_URL.") from error


def disconnect() -> None:
    """Close the pool, so that it does not try to reconnect to a server that is being stopped."""
    connections.close_all()
    connections[DEFAULT_DB_ALIAS].close_pool()  # type: ignore[attr-defined]


@contextmanager
def _one_at_a_time() -> Iterator[None]:
    # A transaction's lock, unlike a session's, also holds behind PgBouncer.
    with connect_directly() as guard:
        guard.execute("SELECT pg_advisory_xact_lock(%s)", [_MIGRATION_LOCK])
        yield
