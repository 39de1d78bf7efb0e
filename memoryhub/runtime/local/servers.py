"""How to set up, run and reach the home's own PostgreSQL and Redis.

Both listen only on a socket in a private folder, and both ask for a password.
"""

import os
import pwd
import shutil
import signal
import socket
import subprocess
import sys
from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any
from urllib.parse import quote

from memoryhub.runtime.local.errors import StartupError
from memoryhub.runtime.local.home import Home
from memoryhub.runtime.local.programs import POSTGRES_MAJOR, program

_POSTGRES_SETTINGS = {
    "listen_addresses": "",
    "max_connections": "150",
    "shared_buffers": "128MB",
    "jit": "off",
    "random_page_cost": "1.1",
    "timezone": "UTC",
    "log_checkpoints": "off",
    # Failed statements and their details would put row values in the log.
    "log_min_error_statement": "panic",
    "log_error_verbosity": "terse",
}


class Server(ABC):
    name: str
    title: str
    variable: str  # names an outside server to use instead
    stop_signal: int

    def __init__(self, home: Home) -> None:
        self.home = home

    @property
    def folder(self) -> Path:
        return self.home.folder(self.name)

    @property
    def password(self) -> str:
        return self.home.secret(self.name)

    @abstractmethod
    def url(self) -> str: ...

    @abstractmethod
    def prepare(self, descriptor: int) -> list[str]:
        """Make the folder fit to start from, and return the command. `descriptor` is the open folder."""

    @abstractmethod
    def answers(self) -> bool: ...

    def process_options(self, descriptor: int) -> dict[str, Any]:
        options = {"pass_fds": [descriptor], "cwd": "/", "env": {"PATH": os.defpath, "LC_ALL": "C"}}
        if user := _unprivileged_user():
            return {**options, "user": user.pw_uid, "group": user.pw_gid, "extra_groups": []}
        return options

    def _inside(self, descriptor: int) -> Path:
        """The folder as the server names it.

        The unprivileged user may be barred from the folders above (a home under /root). A path
        through the inherited descriptor skips them, and opens nothing else to that user.
        """
        if _unprivileged_user() and sys.platform == "linux":
            return Path(f"/proc/self/fd/{descriptor}")
        return self.home.socket_folder(self.name)

    def _hand_over(self) -> None:
        """Give the folder to the user who runs the server, also after root has copied the home."""
        user = _unprivileged_user()
        if user and self.folder.stat().st_uid != user.pw_uid:
            for path in [*self.folder.rglob("*"), self.folder]:
                os.chown(path, user.pw_uid, user.pw_gid, follow_symlinks=False)

    def _write_private(self, name: str, text: str) -> None:
        path = self.folder / name
        path.unlink(missing_ok=True)
        with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "w") as file:
            file.write(text)
            if user := _unprivileged_user():
                os.fchown(file.fileno(), user.pw_uid, user.pw_gid)

    def _first_reply(self, socket_name: str, request: bytes) -> bytes:
        with socket.socket(socket.AF_UNIX) as connection:
            connection.settimeout(2)
            try:
                connection.connect(str(self.home.socket_folder(self.name) / socket_name))
                connection.sendall(request)
                return connection.recv(256)
            except OSError:
                return b""


class Postgres(Server):
    name = "postgres"
    title = "PostgreSQL"
    variable = "DATABASE_URL"
    stop_signal = signal.SIGINT  # its "fast" shutdown

    def url(self, database: str = "memoryhub") -> str:
        host = quote(str(self.home.socket_folder(self.name)), safe="")
        return f"postgresql://memoryhub:{self.password}@{host}:5432/{database}"

    def prepare(self, descriptor: int) -> list[str]:
        self._hand_over()
        if not (self.folder / "data").exists():
            self._create_cluster(descriptor)
        self._check_version()
        # The caller holds the folder's lock, so no server is alive, whatever these files claim.
        for stale in ("data/postmaster.pid", ".s.PGSQL.5432.lock"):
            (self.folder / stale).unlink(missing_ok=True)
        inside = self._inside(descriptor)
        settings = [f"--{name}={value}" for name, value in _POSTGRES_SETTINGS.items()]
        return [program("postgres"), "-D", str(inside / "data"), "-k", str(inside), *settings]

    def answers(self) -> bool:
        # A start-up packet is answered with "R" (authenticate) only once connections are accepted.
        packet = b"\x00\x03\x00\x00user\x00memoryhub\x00\x00"
        return self._first_reply(".s.PGSQL.5432", (len(packet) + 4).to_bytes(4) + packet).startswith(b"R")

    def _create_cluster(self, descriptor: int) -> None:
        """Build the cluster aside and rename it, so an interrupted first start leaves no half of one."""
        inside = self._inside(descriptor)
        draft = str(inside / "data.new")
        shutil.rmtree(self.folder / "data.new", ignore_errors=True)
        self._write_private("password", self.password)
        options = {"check": True, **self.process_options(descriptor)}
        login = ["--username=memoryhub", "--auth=scram-sha-256", f"--pwfile={inside / 'password'}"]
        locale = ["--encoding=UTF8", "--locale=C", "--locale-provider=builtin", "--builtin-locale=C.UTF-8"]
        subprocess.run([program("initdb"), "-D", draft, "--data-checksums", *login, *locale], **options)
        single_user = [program("postgres"), "--single", "-D", draft, "-c", "exit_on_error=on", "postgres"]
        subprocess.run(single_user, input=b"CREATE DATABASE memoryhub\n", **options)
        (self.folder / "password").unlink()
        (self.folder / "data.new").rename(self.folder / "data")

    def _check_version(self) -> None:
        found = (self.folder / "data" / "PG_VERSION").read_text().strip()
        if found != str(POSTGRES_MAJOR):
            raise StartupError(
                f"{self.folder} was made by PostgreSQL {found}, and this version of MemoryHub runs "
                f"{POSTGRES_MAJOR}. Back it up with the version that made it, then restore."
            )


class Redis(Server):
    name = "redis"
    title = "Redis"
    variable = "REDIS_URL"
    stop_signal = signal.SIGTERM

    def url(self) -> str:
        return f"unix://:{self.password}@{self.home.socket_folder(self.name)}/redis.sock"

    def prepare(self, descriptor: int) -> list[str]:
        self._hand_over()
        inside = self._inside(descriptor)
        settings = [
            "port 0",
            f"unixsocket {inside}/redis.sock",
            "unixsocketperm 700",
            f"requirepass {self.password}",
            'save ""',  # pending work is in PostgreSQL, so Redis holds nothing worth keeping
            "loglevel warning",
        ]
        self._write_private("redis.conf", "\n".join(settings) + "\n")
        return [program("redis-server"), str(inside / "redis.conf")]

    def answers(self) -> bool:
        return self._first_reply("redis.sock", b"PING\r\n").startswith(b"-NOAUTH")


SERVERS: dict[str, type[Server]] = {"postgres": Postgres, "redis": Redis}


def local_servers(home: Home) -> list[Server]:
    """The servers that the environment does not point elsewhere."""
    given = {name.removesuffix("_FILE") for name, value in os.environ.items() if value.strip()}
    return [kind(home) for kind in SERVERS.values() if kind.variable not in given]


def _unprivileged_user() -> pwd.struct_passwd | None:
    """Whom root runs the servers as, since PostgreSQL refuses root. None for everyone else."""
    if os.geteuid() != 0:
        return None
    name = os.environ.get("MEMORYHUB_SERVICE_USER") or "nobody"
    try:
        return pwd.getpwnam(name)
    except KeyError:
        raise StartupError(f"There is no user {name}. Set MEMORYHUB_SERVICE_USER to one.") from None
