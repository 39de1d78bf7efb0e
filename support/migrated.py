"""An empty, migrated database as SQL, which loads in a tenth of the time that the migrations take."""

import hashlib
import subprocess
from pathlib import Path

from filelock import FileLock

from memoryhub.runtime.local.programs import program
from support.hub import ROOT, scratch_hub


def dump_in(folder: Path) -> Path:
    """Made by `memoryhub migrate`, and again whenever a migration or a pinned package changes."""
    sources = [ROOT / "constraints.txt", *sorted((ROOT / "memoryhub" / "migrations").glob("*.py"))]
    digest = hashlib.sha256(b"".join(path.name.encode() + path.read_bytes() for path in sources))
    dump = folder / f"{digest.hexdigest()[:16]}.sql"
    with FileLock(folder / "lock"):
        if not dump.exists():
            draft = dump.with_suffix(".draft")
            with scratch_hub() as hub, hub.servers():
                hub.run("migrate", "--skip-checks")
                draft.write_bytes(dump_of(hub.database_url))
            draft.rename(dump)
    return dump


def dump_of(database_url: str) -> bytes:
    return subprocess.check_output([program("pg_dump"), "--dbname", database_url])


def load(dump: bytes, database_url: str) -> None:
    psql = [program("psql"), "--no-psqlrc", "--quiet", "--set=ON_ERROR_STOP=1", "--dbname", database_url]
    subprocess.run(psql, input=dump, check=True, stdout=subprocess.DEVNULL)
