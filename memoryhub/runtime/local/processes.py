"""Child processes that do not outlive their parent, and are found again if they do."""

import ctypes
import os
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import psutil

from memoryhub.runtime.local.home import Home

MAX_LOG_BYTES = 20_000_000
_PR_SET_PDEATHSIG = 1


def python_command(module: str, *arguments: str) -> list[str]:
    return [sys.executable, "-P", "-m", module, *arguments]


def python_environment(**extra: str) -> dict[str, str]:
    """An environment in which a child imports this very copy of MemoryHub."""
    environment = {**os.environ, **extra}
    root = Path(__file__).resolve().parents[3]
    if (root / "manage.py").exists():
        environment["PYTHONPATH"] = os.pathsep.join(filter(None, [str(root), os.environ.get("PYTHONPATH")]))
    return environment


def on_parent_death(signal_number: int) -> Callable[[], object] | None:
    """A `preexec_fn` that has Linux signal the child when its parent dies, however it dies."""
    if sys.platform != "linux":
        return None
    return partial(ctypes.CDLL(None).prctl, _PR_SET_PDEATHSIG, int(signal_number))


def wait_until(condition: Callable[[], object], *, seconds: float, every: float = 0.03) -> bool:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(every)
    return True


def last_words(log: Path, lines: int = 5) -> str:
    tail = log.read_text(errors="replace").strip().splitlines()[-lines:] if log.exists() else []
    return "\n".join([f"The end of {log}:", *(f"  {line}" for line in tail)])


def recorded_process(home: Home, name: str) -> psutil.Process | None:
    """The process last started under this name, if it still runs. Its start time rules out a reused id."""
    with suppress(FileNotFoundError, ValueError, psutil.Error):
        pid, started = home.run_file(f"{name}.pid").read_text().split()
        process = psutil.Process(int(pid))
        if abs(process.create_time() - float(started)) < 1.5 and process.status() != psutil.STATUS_ZOMBIE:
            return process
    return None


class Child:
    """One named process, with a log and a record of its id in the home."""

    def __init__(self, home: Home, name: str, *, stop_signal: int, orphan_signal: int) -> None:
        self.home = home
        self.name = name
        self.log = home.log(name)
        self._stop_signal = stop_signal
        self._orphan_signal = orphan_signal
        self._process: subprocess.Popen[bytes] | None = None
        self._started_at = 0.0

    @property
    def running(self) -> bool:
        return self._process is not None and self._process.poll() is None

    @property
    def age(self) -> float:
        return time.monotonic() - self._started_at

    def start(self, command: Sequence[str], *, own_session: bool = True, **options: Any) -> None:
        """Linux may share the cores out by session, and then weighs priorities only within each."""
        with self.log.open("ab") as log:
            # A process group of its own keeps Ctrl-C away: the parent stops its children in order.
            self._process = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=own_session,
                process_group=None if own_session else 0,
                preexec_fn=on_parent_death(self._orphan_signal),
                **options,
            )
        self._started_at = time.monotonic()
        with suppress(psutil.Error, OSError):  # it died at once, or the disk is full
            started = psutil.Process(self._process.pid).create_time()
            self.home.run_file(f"{self.name}.pid").write_text(f"{self._process.pid} {started}")

    def end_orphan(self) -> None:
        """End the process that a killed parent left under this name."""
        if orphan := recorded_process(self.home, self.name):
            with suppress(psutil.NoSuchProcess):
                orphan.send_signal(self._orphan_signal)
            wait_until(lambda: not recorded_process(self.home, self.name), seconds=10)

    def ask_to_stop(self) -> None:
        if self._process:
            self._process.send_signal(self._stop_signal)

    def wait_or_kill(self, *, seconds: float) -> None:
        if self._process and not wait_until(lambda: not self.running, seconds=seconds):
            self._process.send_signal(signal.SIGKILL)
            self._process.wait()

    def rotate_log(self) -> None:
        """Keep one earlier log. The child holds the file open, so it is copied and emptied in place."""
        with suppress(OSError):  # a full disk must not stop supervision
            if self.log.stat().st_size > MAX_LOG_BYTES:
                shutil.copyfile(self.log, self.log.with_suffix(".log.1"))
                os.truncate(self.log, 0)
