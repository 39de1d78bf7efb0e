"""Put a backup in the database's place, in one transaction: all of it is seen at once, or none."""

import time
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO
from uuid import UUID
from zipfile import BadZipFile, ZipFile

import psycopg
from django.db import connection, transaction
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.graph import MigrationGraph
from psycopg import sql

from memoryhub.recovery.backups.dump import names, sequences
from memoryhub.recovery.backups.manifest import BackupError, Manifest, member

_PEOPLE = "memoryhub_person"
_HEADER_BYTES = 19  # of PostgreSQL's binary COPY format: a signature, flags and an empty extension
_LOCK_SECONDS = 120


def inspect(path: Path) -> Manifest:
    """Read the whole file, so that a damaged one is refused before any request has to wait."""
    with _opened(path) as archive:
        manifest = Manifest.read(archive)
        if archive.testzip() or not set(map(member, manifest.columns)) <= set(archive.namelist()):
            raise BadZipFile
    return manifest


def people_in(path: Path) -> Iterator[tuple[UUID, UUID]]:
    """The project and the id of each person in a backup, read without loading it."""
    with _opened(path) as archive:
        try:
            columns = Manifest.read(archive).columns[_PEOPLE]
            with archive.open(member(_PEOPLE)) as source:
                source.read(_HEADER_BYTES)
                while (width := _number(source, 2)) != -1:
                    values = [_value(source) for _ in range(width)]
                    row = dict(zip(columns, values, strict=True))
                    yield UUID(bytes=row["project_id"]), UUID(bytes=row["id"])
        except (KeyError, ValueError):
            raise BadZipFile from None


def load(path: Path, *, before_emptying: Callable[[], object], before_commit: Callable[[], object]) -> None:
    with _opened(path) as archive, transaction.atomic():
        manifest, database = Manifest.read(archive), connection.connection
        executor = MigrationExecutor(connection)
        undo = _newer_migrations(manifest, executor.loader.graph)
        _lock_every_table(database)
        before_emptying()
        database.execute(sql.SQL("TRUNCATE {}").format(names(_tables())))
        # An older backup goes into the schema of its own day, and is then migrated like any database.
        if undo:
            executor.migrate([], plan=[(executor.loader.graph.nodes[key], True) for key in undo])
        for table, columns in manifest.columns.items():
            _copy_in(database, table, columns, archive)
        _advance_sequences(database, manifest)
        connection.check_constraints()
        if undo:
            MigrationExecutor(connection).migrate(executor.loader.graph.leaf_nodes())
        before_commit()
    connection.connection.execute(sql.SQL("ANALYZE {}").format(names(_tables())))


@contextmanager
def _opened(path: Path) -> Iterator[ZipFile]:
    try:
        with ZipFile(path) as archive:
            yield archive
    except (BadZipFile, EOFError, zlib.error, NotImplementedError, UnicodeDecodeError) as error:
        raise BackupError(f"{path} is damaged, or is not a MemoryHub backup.") from error
    except OSError as error:
        raise BackupError(f"Cannot read {path}: {error.strerror}.") from error
    except (psycopg.DataError, psycopg.ProgrammingError, psycopg.IntegrityError) as error:
        raise BackupError(f"{path} does not fit this database ({type(error).__name__}).") from error


def _newer_migrations(manifest: Manifest, graph: MigrationGraph) -> list[tuple[str, str]]:
    """The migrations that came after the backup, latest first."""
    applied = {(app, name) for app, name in manifest.migrations}
    if unknown := sorted(name for app, name in applied - graph.nodes.keys() if app == "memoryhub"):
        raise BackupError(f"A newer version of MemoryHub made the backup ({unknown[-1]}). Upgrade MemoryHub.")
    in_order = dict.fromkeys(key for leaf in graph.leaf_nodes() for key in graph.forwards_plan(leaf))
    return [key for key in reversed(in_order) if key not in applied]


def _tables() -> list[str]:
    return sorted(connection.introspection.django_table_names(only_existing=True))


def _lock_every_table(database: psycopg.Connection) -> None:
    """Requests take tables in any order. Backing off before PostgreSQL looks for a deadlock spares them."""
    deadline, tables = time.monotonic() + _LOCK_SECONDS, names(_tables())
    while True:
        try:
            with database.transaction():
                database.execute("SET LOCAL lock_timeout = '400ms'")
                database.execute(sql.SQL("LOCK TABLE {}").format(tables))
            break
        except (psycopg.errors.LockNotAvailable, psycopg.errors.DeadlockDetected):
            if time.monotonic() > deadline:
                raise BackupError("The database stayed busy. Stop the workers, and try again.") from None
            time.sleep(0.05)
    database.execute("SET LOCAL lock_timeout = 0")


def _copy_in(database: psycopg.Connection, table: str, columns: list[str], archive: ZipFile) -> None:
    statement = sql.SQL("COPY {} ({}) FROM STDIN (FORMAT binary)").format(names([table]), names(columns))
    with archive.open(member(table)) as source, database.cursor().copy(statement) as rows:
        while block := source.read(2**20):
            rows.write(block)


def _advance_sequences(database: psycopg.Connection, manifest: Manifest) -> None:
    """Never backwards: an id given out after the backup must not be given out again."""
    for name, value in sequences(database).items():
        if manifest.sequences.get(name, 0) > value:
            database.execute("SELECT setval(quote_ident(%s), %s)", [name, manifest.sequences[name]])


def _value(source: IO[bytes]) -> bytes:
    length = _number(source, 4)
    return source.read(length) if length > 0 else b""  # NULL has the length -1


def _number(source: IO[bytes], size: int) -> int:
    raw = source.read(size)
    if len(raw) < size:
        raise BadZipFile
    return int.from_bytes(raw, signed=True)
