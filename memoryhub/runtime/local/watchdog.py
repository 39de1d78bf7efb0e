"""Keep one server running for as long as any command holds a lease on it.

Run as `python -m memoryhub.runtime.local.watchdog HOME NAME LOCK_DESCRIPTOR`. A keeper belongs to no single
command, so commands can overlap freely, and the server still stops after the last one is killed.
"""

import signal
import subprocess
import sys
import time
from pathlib import Path

from memoryhub.runtime.local import locks
from memoryhub.runtime.local.errors import StartupError
from memoryhub.runtime.local.home import Home
from memoryhub.runtime.local.processes import Child, wait_until
from memoryhub.runtime.local.servers import SERVERS, Server

_MAX_FAILED_STARTS = 3


def users_lock(server: Server) -> Path:
    """Shared by every command that uses the server. The keeper takes it whole in order to stop."""
    return server.home.run_file(f"{server.name}.users")


def keeper_lock(server: Server) -> Path:
    """Held by the server's keeper for as long as it lives."""
    return server.home.run_file(f"{server.name}.keeper")


def keep(server: Server) -> None:
    child = Child(server.home, server.name, stop_signal=server.stop_signal, orphan_signal=server.stop_signal)
    child.end_orphan()
    failed_starts = 0
    try:
        # Once won, the lock is kept until exit, so a new command waits for the shutdown to end.
        while locks.acquire(users_lock(server), wait=False) is None:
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
        keep(SERVERS[name](Home(Path(home))))
    except (StartupError, OSError, subprocess.CalledProcessError) as error:
        sys.exit(str(error))
    finally:
        locks.release(int(lock_descriptor))


if __name__ == "__main__":
    main(*sys.argv[1:])
