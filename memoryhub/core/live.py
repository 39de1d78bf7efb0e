"""Wakes workers and open pages through Redis, from a background thread.

A request never waits for Redis, and a lost notice only delays: work is in rows, and pages fetch again.
"""

import asyncio
import atexit
import logging
import threading
import time
from functools import partial
from uuid import UUID

from channels.layers import get_channel_layer
from django.db import transaction
from kombu.exceptions import KombuError
from redis.exceptions import RedisError

from memoryhub.celery import app

_WORKER = ("", "work")
_GATHER_SECONDS = 0.05  # a burst of writes becomes one notice
logger = logging.getLogger(__name__)


class _Courier:
    def __init__(self) -> None:
        self._waiting: set[tuple[str, str]] = set()
        self._changed = threading.Condition()
        self._thread: threading.Thread | None = None
        self._busy = False

    def post(self, *notices: tuple[str, str]) -> None:
        with self._changed:
            self._waiting.update(notices)
            if self._thread is None or not self._thread.is_alive():
                self._thread = threading.Thread(target=self._run, name="notices", daemon=True)
                self._thread.start()
            self._changed.notify_all()

    def drain(self) -> None:
        with self._changed:
            self._changed.wait_for(lambda: not self._waiting and not self._busy, timeout=1)

    def _run(self) -> None:
        loop = asyncio.new_event_loop()
        while True:
            with self._changed:
                self._busy = False
                self._changed.notify_all()
                self._changed.wait_for(lambda: self._waiting)
                notices, self._waiting, self._busy = sorted(self._waiting), set(), True
            try:
                _deliver(notices, loop)
            except (KombuError, RedisError, OSError, RuntimeError) as error:
                logger.warning("Redis did not take %d notices (%s)", len(notices), type(error).__name__)
                time.sleep(1)
            time.sleep(_GATHER_SECONDS)


def _deliver(notices: list[tuple[str, str]], loop: asyncio.AbstractEventLoop) -> None:
    for group, kind in notices:
        if (group, kind) == _WORKER:
            # Well before a tick does, so that a queue of these cannot keep the sweeps from running.
            app.send_task("memoryhub.tasks.work", expires=3)
        else:
            loop.run_until_complete(get_channel_layer().group_send(group, {"type": kind}))


_courier = _Courier()
atexit.register(_courier.drain)


def wake_worker() -> None:
    transaction.on_commit(partial(_courier.post, _WORKER))


def changed(project_id: UUID, person_id: UUID | None = None) -> None:
    groups = [f"project.{project_id}", *([f"person.{person_id}"] if person_id else [])]
    transaction.on_commit(partial(_courier.post, *((group, "changed") for group in groups)))


def closed(group: str) -> None:
    """Tell a group's sockets to hang up."""
    transaction.on_commit(partial(_courier.post, (group, "closed")))
