"""Sends tasks to workers, and notices to open pages, through Redis, from a background thread.

A request never waits for Redis, and a lost message only delays: work is in rows, and pages fetch again.
"""

import asyncio
import atexit
import logging
import threading
import time
from functools import partial
from typing import NamedTuple
from uuid import UUID

from channels.layers import get_channel_layer
from django.db import transaction
from kombu.exceptions import KombuError
from redis.exceptions import RedisError

from memoryhub.celery import app

_TASK_EXPIRES_SECONDS = 10  # by then the `lost_work` sweep has sent a newer one
# A burst of writes becomes one notice, and a write's reply and its caller's next call go before its job.
_GATHER_SECONDS = 0.05
logger = logging.getLogger(__name__)


class _Task(NamedTuple):
    name: str
    job_id: UUID
    queue: str


class _Notice(NamedTuple):
    group: str
    kind: str


class _Sender:
    def __init__(self) -> None:
        self._waiting: list[_Task | _Notice] = []
        self._changed = threading.Condition()
        self._thread: threading.Thread | None = None
        self._busy = False

    def post(self, message: _Task | _Notice) -> None:
        with self._changed:
            self._waiting.append(message)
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
                self._busy = True
            time.sleep(_GATHER_SECONDS)
            with self._changed:
                messages = list(dict.fromkeys(self._waiting))  # in order, without repeats
                self._waiting = []
            try:
                for message in messages:
                    _deliver(message, loop)
            except (KombuError, RedisError, OSError, RuntimeError) as error:
                logger.warning("Redis did not take %d notices (%s)", len(messages), type(error).__name__)
                time.sleep(1)


def _deliver(message: _Task | _Notice, loop: asyncio.AbstractEventLoop) -> None:
    if isinstance(message, _Task):
        app.send_task(
            message.name,
            args=[str(message.job_id), message.queue],
            queue=f"memoryhub.{message.queue}",
            expires=_TASK_EXPIRES_SECONDS,
        )
    else:
        loop.run_until_complete(get_channel_layer().group_send(message.group, {"type": message.kind}))


_sender = _Sender()
atexit.register(_sender.drain)


def send_task(name: str, job_id: UUID, *, queue: str) -> None:
    transaction.on_commit(partial(_sender.post, _Task(name, job_id, queue)))


def changed(project_id: UUID, person_id: UUID | None = None) -> None:
    transaction.on_commit(partial(_sender.post, _Notice(f"project.{project_id}", "changed")))
    if person_id:
        transaction.on_commit(partial(_sender.post, _Notice(f"person.{person_id}", "changed")))


def closed(group: str) -> None:
    """Tell a group's sockets to hang up."""
    transaction.on_commit(partial(_sender.post, _Notice(group, "closed")))
