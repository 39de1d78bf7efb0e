import time
from typing import Any

import psycopg
from django.conf import settings
from django.db.backends.postgresql import base
from psycopg_pool import PoolTimeout

from memoryhub.runtime.postgres import hang_detection

_PATIENCE_SECONDS = 5


class DatabaseWrapper(base.DatabaseWrapper):
    def get_new_connection(self, conn_params: dict[str, Any]) -> Any:
        """Wait for the pool only while the server is up.

        The pool alone cannot tell "busy" from "down": it makes every caller wait out its timeout,
        and after a restart it finds its dead connections one at a time, with a pause after each.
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
