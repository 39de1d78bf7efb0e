import select
import time
from typing import Any
from weakref import WeakSet

import psycopg
from django.conf import settings
from django.db.backends.postgresql import base
from psycopg_pool import PoolTimeout

from memoryhub.runtime.postgres import hang_detection

_PATIENCE_SECONDS = 5
_set_up: WeakSet[psycopg.Connection[Any]] = WeakSet()


class DatabaseWrapper(base.DatabaseWrapper):
    def get_new_connection(self, conn_params: dict[str, Any]) -> Any:
        while True:
            connection = self._from_the_pool(conn_params)
            if not _was_hung_up_on(connection):
                return connection
            connection.close()
            self.pool.putconn(connection)

    def init_connection_state(self) -> None:
        """Statements are prepared only where no pooler such as PgBouncer could swap the session.

        A pooler shows itself by giving its clients a made-up process id.
        """
        super().init_connection_state()
        connection = self.connection
        if connection not in _set_up:
            if connection.execute("SELECT pg_backend_pid()").fetchone() == (connection.info.backend_pid,):
                connection.prepare_threshold = 0
                connection.execute("SET plan_cache_mode = force_generic_plan")  # or most are planned anew
            _set_up.add(connection)

    def binding_cursor(self) -> Any:
        """As `cursor`, but the values travel apart from the statement, so the server can keep its plan."""
        self.ensure_connection()
        self.validate_thread_sharing()
        with self.wrap_database_errors:
            cursor: Any = psycopg.Cursor(self.connection)
        return self.make_debug_cursor(cursor) if self.queries_logged else self.make_cursor(cursor)

    def _from_the_pool(self, conn_params: dict[str, Any]) -> psycopg.Connection[Any]:
        """Wait for the pool only while the server is up.

        The pool alone cannot tell "busy" from "down": it makes every caller wait out its timeout.
        """
        deadline = time.monotonic() + _PATIENCE_SECONDS
        watch = hang_detection.watch(settings.DATABASE_URL)
        while True:
            watch.require_answer()
            try:
                return super().get_new_connection(conn_params)
            except PoolTimeout:
                watch.ask()
                watch.require_answer()
                psycopg.connect(**conn_params).close()  # fails at once, and with the cause
                if time.monotonic() > deadline:
                    raise
                self.pool.check()


def _was_hung_up_on(idle: psycopg.Connection[Any]) -> bool:
    """A server says nothing to an idle connection but goodbye. Asking it would cost a round trip."""
    poll = select.poll()
    poll.register(idle.fileno(), select.POLLIN)
    return bool(poll.poll(0))
