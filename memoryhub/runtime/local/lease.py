"""A command's claim on the home's servers: they run while at least one claim is held.

Each server has a watchdog process, `python -m memoryhub.runtime.local.lease HOME NAME LOCK_DESCRIPTOR`. It
belongs to no single command, so commands can overlap, and the server still stops after the last is killed.
"""

import signal
import subprocess
import sys
import time
from functools import partial
from pathlib import Path
from typing import Self

from memoryhub.runtime.local import locks, programs
from memoryhub.runtime.local.errors import StartupError
from memoryhub.runtime.local.home import Home
from memoryhub.runtime.local.processes import (
    Child,
    last_words,
    python_command,
    python_environment,
    wait_until,
)
from memoryhub.runtime.local.servers import SERVERS, Server, local_servers

# Crash recovery of a large database can take minutes.
_START_SECONDS = 300
_MAX_FAILED_STARTS = 3


class Lease:
    """Joins the servers that are running, and starts those that are not."""

    def __init__(self, home: Home, servers: list[Server] | None = None) -> None:
        self.servers = local_servers(home) if servers is None else servers
        self._claims: list[int | None] = []
        self._watchdogs: dict[str, subprocess.Popen[bytes]] = {}

    def __enter__(self) -> Self:
        if self.servers:
            programs.install()
        try:
            self._claims = [locks.acquire(_users_lock(server), shared=True) for server in self.servers]
            self.revive()
            for server in self.servers:
                if not wait_until(partial(self._has_started, server), seconds=_START_SECONDS):
                    raise _failure(server)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        """Give up the claim. The last to leave waits until the servers have stopped."""
        while self._claims:
            locks.release(self._claims.pop())
        for server in self.servers:
            wait_until(partial(self._is_settled, server), seconds=40)

    def revive(self) -> None:
        """Start a watchdog for each server that has none."""
        for server in self.servers:
            self._ensure_watchdog(server)

    def _ensure_watchdog(self, server: Server) -> None:
        descriptor = locks.acquire(_watchdog_lock(server), wait=False)
        if descriptor is None:
            return
        with server.home.log(server.name).open("ab") as log:
            self._watchdogs[server.name] = subprocess.Popen(
                python_command(
                    "memoryhub.runtime.local.lease", str(server.home.path), server.name, str(descriptor)
                ),
                env=python_environment(),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                pass_fds=[descriptor],
                start_new_session=True,
            )
        locks.release(descriptor)

    def _has_started(self, server: Server) -> bool:
        watchdog = self._watchdogs.get(server.name)
        if watchdog and watchdog.poll():
            raise _failure(server)
        self._ensure_watchdog(server)
        return server.answers()

    def _is_settled(self, server: Server) -> bool:
        users = _users_lock(server)
        if not locks.is_free(users) and locks.is_free(users, shared=True):
            return True  # another command still needs it
        watchdog = self._watchdogs.get(server.name)
        return locks.is_free(_watchdog_lock(server)) and (watchdog is None or watchdog.poll() is not None)


def _failure(server: Server) -> StartupError:
    return StartupError(f"{server.title} did not start. {last_words(server.home.log(server.name))}")


def _users_lock(server: Server) -> Path:
    """Shared by every command that uses the server. The watchdog takes it whole in order to stop."""
    return server.home.run_file(f"{server.name}.users")


def _watchdog_lock(server: Server) -> Path:
    """Held by the server's watchdog for as long as it lives."""
    return server.home.run_file(f"{server.name}.keeper")


def _keep_running(server: Server) -> None:
    child = Child(server.home, server.name, stop_signal=server.stop_signal, orphan_signal=server.stop_signal)
    child.end_orphan()
    failed_starts = 0
    try:
        # Once won, the lock is kept until exit, so a new command waits for the shutdown to end.
        while locks.acquire(_users_lock(server), wait=False) is None:
            if not child.running:
                failed_starts += 1
                if failed_starts > _MAX_FAILED_STARTS:
                    raise StartupError(f"{server.title} keeps stopping.")
                _start(server, child)
            elif failed_starts and server.answers():
                failed_starts = 0
            child.rotate_log()
            time.sleep(0.1)
    finally:
        child.ask_to_stop()
        child.wait_or_kill(seconds=30)


def _start(server: Server, child: Child) -> None:
    # Every process of the server inherits the folder's lock, so it is free only when all are gone.
    if not wait_until(lambda: locks.is_free(server.folder), seconds=30):
        raise StartupError(f"Processes of an earlier {server.title} still use {server.folder}.")
    descriptor = locks.acquire(server.folder)
    assert descriptor is not None
    try:
        child.start(server.prepare(descriptor), **server.process_options(descriptor))
    finally:
        locks.release(descriptor)


def main(home: str, name: str, lock_descriptor: str) -> None:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    try:
        _keep_running(SERVERS[name](Home(Path(home))))
    except (StartupError, OSError, subprocess.CalledProcessError) as error:
        sys.exit(str(error))
    finally:
        locks.release(int(lock_descriptor))


if __name__ == "__main__":
    main(*sys.argv[1:])
