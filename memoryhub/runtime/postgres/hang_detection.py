"""Give up on a server that hangs with its connections open, as a frozen one does.

A time limit on statements cannot tell that from a slow statement. So a request whose statement is
slow has the server asked over a new connection, and gives up only if that goes unanswered too.
"""

import threading
import time
from collections.abc import Generator
from functools import cache
from typing import Any

import psycopg

from memoryhub.runtime import trace

SLOW_SECONDS = 1.0
ANSWER_SECONDS = 3.0
# With these, the kernel notices a server that has vanished from the network.
KEEPALIVES: dict[str, Any] = {"keepalives_idle": 5, "keepalives_interval": 2, "tcp_user_timeout": 10_000}


class Silent(psycopg.OperationalError):
    """The server has left a question unanswered for too long."""


class Watch:
    """What this process knows of one server. A pool of its `connection_class` keeps that up to date."""

    def __init__(self, url: str) -> None:
        self._url = url
        self._asked_at = float("-inf")
        self._asking = threading.Lock()
        self.connection_class = type("WatchedConnection", (_Connection,), {"watch": self})

    def require_answer(self) -> None:
        """Only a request gives up. Nobody waits for a job or a migration, which go on when they can."""
        if self._asking.locked() and time.monotonic() - self._asked_at > ANSWER_SECONDS and trace.current():
            raise Silent("The server does not answer.")

    def ask(self) -> None:
        now = time.monotonic()
        if not self._asking.locked() and now - self._asked_at > SLOW_SECONDS:
            self._asked_at = now
            if self._asking.acquire(blocking=False):
                threading.Thread(target=self._await_answer, name="database watch", daemon=True).start()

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

    def wait(self, gen: Any, *arguments: Any, **options: Any) -> Any:
        try:
            return super().wait(self._watched(gen), *arguments, **options)
        except Silent:
            self.close()  # its statement is still under way, so it cannot be used again
            raise

    def _watched(self, exchange: Generator[Any, Any, Any]) -> Generator[Any, Any, Any]:
        """psycopg resumes an exchange ten times a second, with nothing ready if nothing has come."""
        quiet_since, ready = None, None
        while True:
            try:
                ready = yield exchange.send(ready)
            except StopIteration as end:
                return end.value
            quiet_since = None if ready else quiet_since or time.monotonic()
            if quiet_since and time.monotonic() - quiet_since > SLOW_SECONDS and trace.current():
                self.watch.ask()
                self.watch.require_answer()


@cache
def watch(url: str) -> Watch:
    return Watch(url)
