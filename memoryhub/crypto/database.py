"""The small database behind the key store: a file in the home folder, or a second PostgreSQL."""

import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager
from pathlib import Path
from typing import Any, Protocol

import psycopg
from psycopg_pool import ConnectionPool

from memoryhub.errors import Unavailable
from memoryhub.runtime.postgres import hang_detection

Run = Callable[..., list[tuple[Any, ...]]]
_WRITE_LOCK = 0x6D686B73
_POSTGRES_REFUSALS = (psycopg.errors.ReadOnlySqlTransaction, psycopg.errors.InsufficientPrivilege)


class Database(Protocol):
    def transaction(self, *, write: bool = False) -> AbstractContextManager[Run]:
        """Yield `run(sql, *values)`, with `?` placeholders. Writers go one at a time."""

    def require_writable(self) -> None:
        """Try a write that leaves no trace. It never waits for another writer."""

    def close(self) -> None: ...


def _outage(error: Exception) -> Unavailable:
    sqlite_name = getattr(error, "sqlite_errorname", "")
    if isinstance(error, _POSTGRES_REFUSALS) or sqlite_name.startswith("SQLITE_READONLY"):
        return Unavailable("The key store is read-only.", code="keystore_unavailable")
    return Unavailable(
        f"The key store cannot be reached ({type(error).__name__}).", code="keystore_unavailable"
    )


class FileDatabase:
    def __init__(self, path: Path) -> None:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not path.exists():  # opening and closing the file would drop this process's SQLite locks
            path.touch(mode=0o600)
        self.path = path

    def close(self) -> None:
        """Nothing stays open between transactions."""

    @contextmanager
    def transaction(self, *, write: bool = False) -> Iterator[Run]:
        try:
            with closing(sqlite3.connect(self.path, timeout=20, isolation_level=None)) as connection:
                if write:
                    # A destroyed key must not linger in a free page, nor a new one be lost to a power cut.
                    connection.executescript("PRAGMA secure_delete=ON; PRAGMA synchronous=EXTRA;")
                connection.execute("BEGIN IMMEDIATE" if write else "BEGIN")
                yield lambda sql, *values: connection.execute(sql, values).fetchall()
                connection.execute("COMMIT")
        except sqlite3.DatabaseError as error:
            raise _outage(error) from error

    def require_writable(self) -> None:
        try:
            with closing(sqlite3.connect(self.path, timeout=0, isolation_level=None)) as connection:
                connection.execute("BEGIN IMMEDIATE")
                connection.execute("INSERT INTO mh_meta VALUES ('probe', '')")
                connection.execute("ROLLBACK")
        except sqlite3.DatabaseError as error:
            if error.sqlite_errorname != "SQLITE_BUSY":  # someone else is writing, so it can be done
                raise _outage(error) from error


class PostgresDatabase:
    def __init__(self, url: str) -> None:
        self._watch = hang_detection.watch(url)
        self._pool = ConnectionPool(
            url,
            connection_class=self._watch.connection_class,
            min_size=1,
            max_size=4,
            timeout=3,
            open=True,
            check=ConnectionPool.check_connection,
            kwargs={"prepare_threshold": None, "connect_timeout": 3, **hang_detection.KEEPALIVES},
        )

    def close(self) -> None:
        self._pool.close()

    @contextmanager
    def transaction(self, *, write: bool = False) -> Iterator[Run]:
        try:
            self._watch.require_answer()
            with self._pool.connection() as connection:
                if write:
                    connection.execute("SELECT pg_advisory_xact_lock(%s)", [_WRITE_LOCK])
                yield lambda sql, *values: _run(connection, sql, values)
        except (psycopg.OperationalError, *_POSTGRES_REFUSALS) as error:
            raise _outage(error) from error

    def require_writable(self) -> None:
        with self.transaction() as run:
            run("DELETE FROM mh_keys WHERE false")
            run("INSERT INTO mh_ledger SELECT 0, '' WHERE false")


def _run(connection: psycopg.Connection[Any], sql: str, values: Sequence[Any]) -> list[tuple[Any, ...]]:
    cursor = connection.execute(sql.replace("?", "%s").encode(), values)
    return cursor.fetchall() if cursor.description else []
