"""Give up on a server that hangs with its connections open, as a frozen one does.

PostgreSQL's own timeouts and TCP keepalives do not cover this. A frozen server enforces no timeout, and
its kernel still answers keepalives: with `statement_timeout` at 1 s and the keepalives below, a statement
was still waiting after 30 s. A time limit in the client would also end statements that are merely slow.

So when a statement is slow, we try the server over a new connection. If that gets no answer either, the
slow statements' sockets are shut down, which psycopg reports as a lost connection. Only a process that
serves requests does this. Nobody waits for a job or a migration, which go on when they can.
"""

import os
import socket
import threading
import time
from contextlib import suppress
from functools import cache
from typing import Any, Self

import psycopg
from psycopg.pq import TransactionStatus

from memoryhub.runtime import trace

SLOW_SECONDS = 1.0
ANSWER_SECONDS = 3.0
_LOOK_EVERY_SECONDS = 0.2
# With these, the kernel notices a server that has vanished from the network.
KEEPALIVES: dict[str, Any] = {"keepalives_idle": 5, "keepalives_interval": 2, "tcp_user_timeout": 10_000}


class Watch:
    """What this process knows of one server. Give its `connection_class` to that server's pool."""

    def __init__(self, url: str) -> None:
        self._url = url
        self._asked_at = float("-inf")
        self._asking = threading.Lock()  # held until the server answers
        self._watchdog_started = threading.Lock()  # never released
        self._sockets: dict[psycopg.Connection[Any], socket.socket] = {}
        self._sockets_lock = threading.Lock()
        self.connection_class = type("WatchedConnection", (_Connection,), {"watch": self})

    def add(self, connection: psycopg.Connection[Any]) -> None:
        with self._sockets_lock:
            self._drop_closed()
            # A copy, since the connection's own descriptor may be closed and reused at any moment.
            self._sockets[connection] = socket.socket(fileno=os.dup(connection.fileno()))

    def require_answer(self) -> None:
        """Fail a request at once while the server hangs. The first request starts the watchdog."""
        if trace.current() is None:
            return
        if self._watchdog_started.acquire(blocking=False):
            threading.Thread(target=self._watchdog, name="database watchdog", daemon=True).start()
        if self._hangs():
            raise psycopg.OperationalError("The server does not answer.")

    def ask(self) -> None:
        """Try the server in the background, unless that is under way or has just been done."""
        now = time.monotonic()
        if not self._asking.locked() and now - self._asked_at > SLOW_SECONDS:
            self._asked_at = now
            if self._asking.acquire(blocking=False):
                threading.Thread(target=self._await_answer, name="database probe", daemon=True).start()

    def _hangs(self) -> bool:
        return self._asking.locked() and time.monotonic() - self._asked_at > ANSWER_SECONDS

    def _watchdog(self) -> None:
        busy_since: dict[psycopg.Connection[Any], float] = {}
        while True:
            time.sleep(_LOOK_EVERY_SECONDS)
            now = time.monotonic()
            with self._sockets_lock:
                self._drop_closed()
                busy_since = {
                    connection: busy_since.get(connection, now)
                    for connection in self._sockets
                    if connection.pgconn.transaction_status == TransactionStatus.ACTIVE
                }
                slow = [connection for connection, since in busy_since.items() if now - since >= SLOW_SECONDS]
                if slow and self._hangs():
                    for connection in slow:
                        with suppress(OSError):  # it is disconnected already
                            self._sockets[connection].shutdown(socket.SHUT_RDWR)
                elif slow:
                    self.ask()

    def _drop_closed(self) -> None:
        for connection in list(self._sockets):
            if connection.closed:
                self._sockets.pop(connection).close()

    def _await_answer(self) -> None:
        try:
            while not self._answers():
                pass
        finally:
            self._asking.release()

    def _answers(self) -> bool:
        """A refusal is an answer too: whoever needs the server will be refused just as quickly."""
        try:
            with psycopg.connect(self._url, autocommit=True, connect_timeout=2, **KEEPALIVES) as connection:
                connection.execute("SELECT 1")  # PgBouncer takes the connection whatever is behind it
        except psycopg.Error as error:
            return not isinstance(error, psycopg.errors.ConnectionTimeout)
        return True


class _Connection(psycopg.Connection[Any]):
    watch: Watch

    @classmethod
    def connect(cls, *arguments: Any, **options: Any) -> Self:
        connection = super().connect(*arguments, **options)
        cls.watch.add(connection)
        return connection


@cache
def watch(url: str) -> Watch:
    return Watch(url)
