from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

from django import db
from django.conf import settings
from django.core.management.base import CommandError

from memoryhub.crypto.keystore import KeyStoreError
from memoryhub.errors import Unavailable
from memoryhub.management.base import HubCommand
from memoryhub.management.diagnosis import CHECKS, Caution, Problem
from memoryhub.runtime import schema
from memoryhub.runtime.local.errors import StartupError
from memoryhub.runtime.local.home import Home
from memoryhub.runtime.local.lease import Lease


class Command(HubCommand):
    help = "Check everything that MemoryHub depends on, and name the fix for whatever is wrong."

    def handle(self, *args: Any, **options: Any) -> None:
        self._failed: set[str] = set()
        with ExitStack() as stack:
            self._report("Servers", lambda: _join_servers(stack))
            for name, (check, needs) in CHECKS.items():
                if blocked := needs & self._failed:
                    self._failed.add(name)
                    self._line("skip", name, f"needs {' and '.join(sorted(blocked))}")
                else:
                    self._report(name, check)
        if self._failed:
            raise CommandError("Mend the lines marked FAIL, from the top.")

    def _report(self, name: str, check: Callable[[], str]) -> None:
        try:
            self._line("ok", name, check())
        except Caution as caution:
            self._line("warn", name, str(caution))
        except (Problem, StartupError, KeyStoreError, Unavailable, db.Error, OSError) as problem:
            self._failed.add(name)
            self._line("FAIL", name, str(problem))

    def _line(self, verdict: str, name: str, text: str) -> None:
        self.stdout.write(f"{verdict:<5} {name:<10} {text.strip()}")


def _join_servers(stack: ExitStack) -> str:
    lease = stack.enter_context(Lease(Home(settings.HOME)))
    stack.callback(schema.disconnect)
    own = " and ".join(server.title for server in lease.servers)
    return f"this home runs its own {own}" if own else "named by DATABASE_URL and REDIS_URL"
