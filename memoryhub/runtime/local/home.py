"""Where things are kept: the home folder for one installation's data, the cache for downloads."""

import hashlib
import os
import re
import secrets
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import platformdirs

from memoryhub.runtime.local import locks
from memoryhub.runtime.local.errors import StartupError

FORMAT_VERSION = 1

# A socket's path holds 103 bytes on macOS and 107 on Linux; this leaves room for its name.
_FIT_FOR_A_SOCKET = re.compile(r"[A-Za-z0-9_./-]{1,85}")


def cache_dir() -> Path:
    """The folder for programs and models, shared between homes."""
    chosen = os.environ.get("MEMORYHUB_CACHE")
    return Path(chosen).expanduser().resolve() if chosen else platformdirs.user_cache_path("memoryhub")


@dataclass(frozen=True)
class Home:
    path: Path

    @classmethod
    def from_environment(cls) -> "Home":
        chosen = os.environ.get("MEMORYHUB_HOME") or platformdirs.user_data_path("memoryhub")
        home = cls(Path(chosen).expanduser().resolve())
        try:
            home.path.mkdir(mode=0o700, parents=True, exist_ok=True)
            home._check_format()
        except OSError as error:
            raise StartupError(
                f"Cannot use {home.path} as the home folder ({error.strerror}). "
                "Set MEMORYHUB_HOME to a folder you can write to."
            ) from error
        return home

    def folder(self, name: str) -> Path:
        """A private folder in the home, made on first use."""
        path = self.path / name
        path.mkdir(mode=0o700, exist_ok=True)
        return path

    def log(self, name: str) -> Path:
        return self.folder("logs") / f"{name}.log"

    def run_file(self, name: str) -> Path:
        return self.folder("run") / name

    def secret(self, name: str) -> str:
        """A random value made on first use, and the same ever after."""
        return self._write_once(self.folder("secrets") / name, secrets.token_hex(32))

    def address(self) -> str | None:
        """Where `memoryhub up` last served."""
        path = self.run_file("address")
        return (path.read_text() or None) if path.exists() else None

    def record_address(self, url: str) -> None:
        self.run_file("address").write_text(url)

    def socket_folder(self, name: str) -> Path:
        """A path to the folder `name` that is short and plain enough for a socket and its URL."""
        folder = self.path / name
        if _FIT_FOR_A_SOCKET.fullmatch(str(folder)):
            return folder
        link = _links_folder() / hashlib.sha256(bytes(folder)).hexdigest()[:20]
        with suppress(FileExistsError):
            link.symlink_to(folder)
        return link

    def _check_format(self) -> None:
        found = self._write_once(self.path / "format", str(FORMAT_VERSION))
        if not found.isdecimal() or int(found) > FORMAT_VERSION:
            raise StartupError(
                f"{self.path} has format {found[:20]}, and this version of MemoryHub reads up to "
                f"{FORMAT_VERSION}. Upgrade MemoryHub, or set MEMORYHUB_HOME to another folder."
            )

    def _write_once(self, path: Path, value: str) -> str:
        if not path.exists():
            with locks.held(self.run_file("home.lock")):
                if not path.exists():
                    _write_durably(path, value)
        return path.read_text().strip()


def _write_durably(path: Path, value: str) -> None:
    draft = path.with_suffix(".new")
    with os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "w") as file:
        file.write(value)
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)


def _links_folder() -> Path:
    # Not TMPDIR: every command must arrive at the same path, and TMPDIR may itself be long.
    folder = Path(f"/tmp/memoryhub-{os.geteuid()}")
    folder.mkdir(mode=0o700, exist_ok=True)
    status = folder.lstat()
    if status.st_uid != os.geteuid() or status.st_mode & 0o077:
        raise StartupError(f"{folder} is open to other users. Remove it, or use a shorter MEMORYHUB_HOME.")
    return folder
