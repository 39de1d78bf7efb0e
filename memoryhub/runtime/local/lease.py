"""A command's claim on the home's servers: they run while at least one claim is held."""

import subprocess
from functools import partial
from typing import Self

from memoryhub.runtime.local import locks, programs
from memoryhub.runtime.local.errors import StartupError
from memoryhub.runtime.local.home import Home
from memoryhub.runtime.local.processes import last_words, python_command, python_environment, wait_until
from memoryhub.runtime.local.servers import Server, local_servers
from memoryhub.runtime.local.watchdog import keeper_lock, users_lock

# Crash recovery of a large database can take minutes.
_START_SECONDS = 300


class Lease:
    """Joins the servers that are running, and starts those that are not."""

    def __init__(self, home: Home, servers: list[Server] | None = None) -> None:
        self.servers = local_servers(home) if servers is None else servers
        self._claims: list[int | None] = []
        self._keepers: dict[str, subprocess.Popen[bytes]] = {}

    def __enter__(self) -> Self:
        if self.servers:
            programs.install()
        try:
            self._claims = [locks.acquire(users_lock(server), shared=True) for server in self.servers]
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
        """Start a keeper for each server that has none."""
        for server in self.servers:
            self._ensure_keeper(server)

    def _ensure_keeper(self, server: Server) -> None:
        descriptor = locks.acquire(keeper_lock(server), wait=False)
        if descriptor is None:
            return
        with server.home.log(server.name).open("ab") as log:
            self._keepers[server.name] = subprocess.Popen(
                python_command(
                    "memoryhub.runtime.local.watchdog", str(server.home.path), server.name, str(descriptor)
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
        keeper = self._keepers.get(server.name)
        if keeper and keeper.poll():
            raise _failure(server)
        self._ensure_keeper(server)
        return server.answers()

    def _is_settled(self, server: Server) -> bool:
        users = users_lock(server)
        if not locks.is_free(users) and locks.is_free(users, shared=True):
            return True  # another command still needs it
        keeper = self._keepers.get(server.name)
        return locks.is_free(keeper_lock(server)) and (keeper is None or keeper.poll() is not None)


def _failure(server: Server) -> StartupError:
    return StartupError(f"{server.title} did not start. {last_words(server.home.log(server.name))}")
