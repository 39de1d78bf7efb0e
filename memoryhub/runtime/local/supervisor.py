"""Run the web server, the worker and beat for one home, and restart whichever dies."""

import errno
import http.client
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from typing import NoReturn, Self

from memoryhub.runtime.local import locks
from memoryhub.runtime.local.errors import StartupError
from memoryhub.runtime.local.home import Home
from memoryhub.runtime.local.processes import (
    Child,
    last_words,
    on_parent_death,
    python_command,
    python_environment,
    wait_until,
)

HOST = "127.0.0.1"
ROLES = ("web", "worker", "beat")
# Tells a child that its parent has already started the servers and migrated.
SUPERVISED = "MEMORYHUB_SUPERVISED"
WORKER_IS_WARM = "worker.warm"  # a run file

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_READY_SECONDS = 180
_WARMING_SECONDS = 10
_GRACE_SECONDS = 6
_SECONDS_BETWEEN_STARTS = 2


class Supervisor:
    """Owns the home and the port from entry to exit."""

    def __init__(self, home: Home, *, port: int) -> None:
        self.home = home
        self.port = port
        self.url = f"http://{HOST}:{port}"
        self._lock: int | None = None
        # An orphan is killed outright: its work is in rows, and it must not keep the port.
        self._children = [
            Child(home, role, stop_signal=signal.SIGTERM, orphan_signal=signal.SIGKILL) for role in ROLES
        ]

    def __enter__(self) -> Self:
        if not wait_until(self._take_home, seconds=1):
            raise StartupError(
                f"MemoryHub is already running from {self.home.path}, at {self.home.address()}."
            )
        for child in self._children:
            child.end_orphan()
        _check_port(self.port)
        self.home.record_address(self.url)
        return self

    def __exit__(self, *_: object) -> None:
        locks.release(self._lock)

    def run_step(self, command: str) -> str:
        """Run a management command in a process of its own, so that its memory is given back."""
        result = subprocess.run(
            python_command("memoryhub", command),
            env=self._environment(),
            stdout=subprocess.PIPE,
            text=True,
            start_new_session=True,
            preexec_fn=on_parent_death(signal.SIGKILL),
        )
        if result.returncode != 0:
            raise StartupError(f"MemoryHub did not start, because `memoryhub {command}` failed.")
        return result.stdout.rstrip()

    @contextmanager
    def serving(self) -> Iterator[None]:
        """Start every role, enter once requests are served, and stop them all on the way out."""
        warm = self.home.run_file(WORKER_IS_WARM)
        warm.unlink(missing_ok=True)
        try:
            for child in self._children:
                self._start(child)
            if not wait_until(self._is_ready, seconds=_READY_SECONDS):
                raise StartupError(f"{self.url}/readyz never answered 200. Run `memoryhub doctor`.")
            wait_until(warm.exists, seconds=_WARMING_SECONDS)
            yield
        finally:
            self._stop()

    def watch(self, also: Callable[[], None]) -> NoReturn:
        while True:
            time.sleep(0.25)
            try:
                also()
                for child in self._children:
                    self._tend(child)
            except OSError as error:  # out of disk or processes: the next round may do better
                print(f"Could not restart a process: {error.strerror}", file=sys.stderr)

    def _tend(self, child: Child) -> None:
        child.rotate_log()
        if not child.running and child.age > _SECONDS_BETWEEN_STARTS:
            self._start(child)
            print(f"The {child.name} process stopped and was restarted; see {child.log}", file=sys.stderr)

    def _take_home(self) -> bool:
        self._lock = locks.acquire(self.home.run_file("up.lock"), wait=False)
        return self._lock is not None

    def _environment(self) -> dict[str, str]:
        return python_environment(MEMORYHUB_HOME=str(self.home.path), **{SUPERVISED: "1"})

    def _start(self, child: Child) -> None:
        options = ["--port", str(self.port)] if child.name == "web" else []
        # In one session, the worker's low priority makes it yield to the web server.
        command = python_command("memoryhub", child.name, *options)
        child.start(command, own_session=False, env=self._environment())

    def _stop(self) -> None:
        for child in self._children:
            child.ask_to_stop()
        deadline = time.monotonic() + _GRACE_SECONDS
        for child in self._children:
            child.wait_or_kill(seconds=deadline - time.monotonic())

    def _is_ready(self) -> bool:
        for child in self._children:
            if not child.running:
                raise StartupError(f"The {child.name} process did not start. {last_words(child.log, 15)}")
        with closing(http.client.HTTPConnection(HOST, self.port, timeout=10)) as connection:
            try:
                connection.request("GET", "/readyz")
                return connection.getresponse().status == 200
            except (OSError, http.client.HTTPException):
                return False


def interrupt_on_stop_signals() -> None:
    """Turn the first stop signal into KeyboardInterrupt, and let no later one cut the clean-up short."""

    def interrupt(*_: object) -> None:
        for number in _STOP_SIGNALS:
            signal.signal(number, signal.SIG_IGN)
        raise KeyboardInterrupt

    for number in _STOP_SIGNALS:
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # honour nohup
            signal.signal(number, interrupt)


def _check_port(port: int) -> None:
    try:
        socket.create_server((HOST, port)).close()
    except OverflowError:
        raise StartupError(f"{port} is not a port. Choose one from 1 to 65535 with --port.") from None
    except OSError as error:
        cause = "is already in use" if error.errno == errno.EADDRINUSE else "cannot be opened by this user"
        raise StartupError(f"Port {port} {cause}. Choose another with --port.") from None
