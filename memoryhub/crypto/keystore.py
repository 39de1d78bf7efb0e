"""What must outlive a database restore: wrapped keys, the ledger and audit checkpoints."""

import json
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from memoryhub.crypto.database import Database, Run

FORMAT = 1
_TABLES = {
    "mh_meta": "name TEXT PRIMARY KEY, value TEXT NOT NULL",
    "mh_keys": "owner TEXT PRIMARY KEY, master TEXT NOT NULL, wrapped BYTEA NOT NULL",
    "mh_ledger": "number BIGINT PRIMARY KEY, entry TEXT NOT NULL",
    "mh_checkpoints": "project TEXT, number BIGINT, checkpoint TEXT NOT NULL, PRIMARY KEY (project, number)",
}


class KeyStoreError(Exception):
    """The key store or master key is missing or wrong. The message names the fix."""


class KeyStore:
    def __init__(self, database: Database) -> None:
        self._database = database
        with database.transaction(write=True) as run:
            for table, columns in _TABLES.items():
                run(f"CREATE TABLE IF NOT EXISTS {table} ({columns})")
            run("INSERT INTO mh_meta VALUES ('format', ?) ON CONFLICT DO NOTHING", str(FORMAT))
            stored = int(_meta(run, "format") or FORMAT)
        if stored > FORMAT:
            raise KeyStoreError(
                f"The key store has format {stored}, and this release reads up to {FORMAT}. "
                "Upgrade MemoryHub."
            )

    def require_writable(self) -> None:
        self._database.require_writable()

    def master(self) -> str | None:
        """The fingerprint of the master key that wraps new keys."""
        with self._database.transaction() as run:
            return _meta(run, "master")

    def set_master(self, choose: Callable[[str | None], str]) -> None:
        with self._database.transaction(write=True) as run:
            chosen = choose(_meta(run, "master"))
            run("DELETE FROM mh_meta WHERE name = 'master'")
            run("INSERT INTO mh_meta VALUES ('master', ?)", chosen)

    def masters_in_use(self) -> set[str]:
        with self._database.transaction() as run:
            return {master for (master,) in run("SELECT DISTINCT master FROM mh_keys")}

    def add_key(self, owner: str, wrap: Callable[[str], bytes]) -> None:
        """Store `wrap(master)`, reading the master under the write lock so that a rotation cannot miss it."""
        with self._database.transaction(write=True) as run:
            master = _meta(run, "master") or ""
            run("INSERT INTO mh_keys VALUES (?, ?, ?) ON CONFLICT DO NOTHING", owner, master, wrap(master))

    def key(self, owner: str) -> tuple[str, bytes] | None:
        with self._database.transaction() as run:
            rows = run("SELECT master, wrapped FROM mh_keys WHERE owner = ?", owner)
        return (rows[0][0], bytes(rows[0][1])) if rows else None

    def having_keys(self, owners: Sequence[str]) -> set[str]:
        """Those of a few hundred owners who have one."""
        query = f"SELECT owner FROM mh_keys WHERE owner IN ({', '.join('?' * len(owners))})"
        with self._database.transaction() as run:
            return {owner for (owner,) in run(query, *owners)}

    def destroy_key(self, owner: str) -> None:
        with self._database.transaction(write=True) as run:
            run("DELETE FROM mh_keys WHERE owner = ?", owner)

    def rewrap(self, master: str, rewrap: Callable[[str, str, bytes], bytes], *, batch: int) -> int:
        """Move up to `batch` keys under `master` in one transaction, and say how many moved."""
        with self._database.transaction(write=True) as run:
            rows = run("SELECT owner, master, wrapped FROM mh_keys WHERE master <> ? LIMIT ?", master, batch)
            for owner, old, wrapped in rows:
                moved = rewrap(owner, old, bytes(wrapped))
                run("UPDATE mh_keys SET master = ?, wrapped = ? WHERE owner = ?", master, moved, owner)
        return len(rows)

    def append(self, entries: Sequence[dict[str, Any]], *, destroying: Sequence[str] = ()) -> int:
        """Returns the number of the entry before these. The keys of `destroying` go in the same step."""
        with self._database.transaction(write=True) as run:
            for owner in destroying:
                run("DELETE FROM mh_keys WHERE owner = ?", owner)
            last = run("SELECT COALESCE(MAX(number), 0) FROM mh_ledger")[0][0]
            for number, entry in enumerate(entries, last + 1):
                run("INSERT INTO mh_ledger VALUES (?, ?)", number, json.dumps(entry))
        return last

    def ledger(self, *, after: int = 0) -> Iterator[tuple[int, dict[str, Any]]]:
        while True:
            with self._database.transaction() as run:
                rows = run(
                    "SELECT number, entry FROM mh_ledger WHERE number > ? ORDER BY number LIMIT 500", after
                )
            if not rows:
                return
            yield from ((number, json.loads(entry)) for number, entry in rows)
            after = rows[-1][0]

    def add_checkpoint(
        self, project: str, checkpoint: dict[str, Any], *, replacing: int | None = None
    ) -> None:
        with self._database.transaction(write=True) as run:
            last = run("SELECT COALESCE(MAX(number), 0) FROM mh_checkpoints WHERE project = ?", project)[0][0]
            run("INSERT INTO mh_checkpoints VALUES (?, ?, ?)", project, last + 1, json.dumps(checkpoint))
            if replacing is not None:
                run("DELETE FROM mh_checkpoints WHERE project = ? AND number = ?", project, replacing)

    def checkpoints(self, project: str, *, newest: int = 2**31) -> list[tuple[int, dict[str, Any]]]:
        """A project's checkpoints with their numbers, newest first."""
        query = "SELECT number, checkpoint FROM mh_checkpoints WHERE project = ? ORDER BY number DESC LIMIT ?"
        with self._database.transaction() as run:
            return [(number, json.loads(text)) for number, text in run(query, project, newest)]

    def checkpointed_projects(self) -> set[str]:
        with self._database.transaction() as run:
            return {project for (project,) in run("SELECT DISTINCT project FROM mh_checkpoints")}

    def copy_to(self, target: "KeyStore") -> None:
        """Copy everything, as of one moment, into a store that holds no keys."""
        with (
            self._database.transaction(write=True) as read,
            target._database.transaction(write=True) as write,  # noqa: SLF001 (our own class)
        ):
            if write("SELECT 1 FROM mh_keys LIMIT 1"):
                raise KeyStoreError("The target already holds keys, and is left as it is.")
            for table in _TABLES:
                write(f"DELETE FROM {table}")
                for row in read(f"SELECT * FROM {table}"):
                    write(f"INSERT INTO {table} VALUES ({', '.join('?' * len(row))})", *row)


def _meta(run: Run, name: str) -> str | None:
    rows = run("SELECT value FROM mh_meta WHERE name = ?", name)
    return rows[0][0] if rows else None
