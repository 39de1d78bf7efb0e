"""PostgreSQL, pgvector and Redis, installed once and shared between homes."""

import os
import stat
import subprocess
import sys
from pathlib import Path

from memoryhub.runtime.local import locks
from memoryhub.runtime.local.errors import StartupError
from memoryhub.runtime.local.home import cache_dir
from memoryhub.runtime.local.processes import python_command, python_environment

# A data folder opens only under the major version that made it.
POSTGRES_MAJOR = 17
PACKAGES = (f"postgresql {POSTGRES_MAJOR}.*", "pgvector >=0.8,<1", "redis-server >=7.2,<9")

_SYSTEM_CACHE = Path("/var/cache/memoryhub")


def prefix() -> Path:
    """Where the programs are. Root runs them as another user, who cannot enter a private cache."""
    cache = cache_dir()
    if os.geteuid() == 0 and not _open_to_all(cache):
        cache = _SYSTEM_CACHE
    return cache / "programs" / f"postgresql-{POSTGRES_MAJOR}"


def program(name: str) -> str:
    return str(prefix() / "bin" / name)


def install() -> None:
    """Download the programs unless they are already here."""
    target = prefix()
    finished = target / "installed"
    if finished.exists():
        return
    _make_folders(target.parent)
    with locks.held(target.with_suffix(".lock")):
        if not finished.exists():
            print("Installing PostgreSQL, pgvector and Redis (about 55 MB, once)", file=sys.stderr)
            _download(target)
            finished.touch()


def _download(target: Path) -> None:
    # The solver's threads and memory end with this process instead of staying in the supervisor.
    result = subprocess.run(
        python_command("memoryhub.runtime.local.download", str(target), *PACKAGES),
        env=python_environment(),
        capture_output=True,
        text=True,
        umask=0o022,
    )
    if result.returncode != 0:
        cause = (result.stderr.strip().splitlines() or ["no reason given"])[-1].strip()
        raise StartupError(
            f"Could not install PostgreSQL and Redis ({cause}). Check the network, set "
            "MEMORYHUB_CONDA_CHANNEL to a mirror, or set DATABASE_URL and REDIS_URL to your own servers."
        )


def _make_folders(path: Path) -> None:
    previous = os.umask(0o022)
    try:
        path.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise StartupError(
            f"Cannot write to {path} ({error.strerror}). Set MEMORYHUB_CACHE to a folder you can write to."
        ) from error
    finally:
        os.umask(previous)


def _open_to_all(path: Path) -> bool:
    return all(folder.stat().st_mode & stat.S_IXOTH for folder in (path, *path.parents) if folder.exists())
