import os
from typing import Any

from django.conf import settings
from django.core.management.base import CommandParser

from memoryhub.management.base import HubCommand
from memoryhub.runtime import schema
from memoryhub.runtime.local.home import Home
from memoryhub.runtime.local.launcher import as_typed
from memoryhub.runtime.local.lease import Lease
from memoryhub.runtime.local.supervisor import Supervisor, interrupt_on_stop_signals
from memoryhub.staff import first_admin


class Command(HubCommand):
    help = "Start everything in the foreground, on loopback. Ctrl-C stops all of it."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--port", type=int, default=8000, help="The port to serve on (default 8000).")
        parser.add_argument("--demo", action="store_true", help="Add a demo project to look around in.")

    def handle(self, *args: Any, port: int, demo: bool, **options: Any) -> None:
        interrupt_on_stop_signals()
        try:
            with Supervisor(Home(settings.HOME), port=port) as supervisor:
                self._run(supervisor, demo=demo)
        except KeyboardInterrupt:
            self._say("MemoryHub has stopped.")

    def _run(self, supervisor: Supervisor, *, demo: bool) -> None:
        lease = Lease(supervisor.home)
        if lease.servers:
            self._say("Starting " + " and ".join(server.title for server in lease.servers))
        with lease:
            self._migrate()
            self._say("Checking the keys and loading the embedding model")
            self._say(supervisor.run_step("prepare"))
            self._say("Starting the web server, the worker and beat")
            with supervisor.serving():
                self._announce(supervisor.url, supervisor.run_step("demo") if demo else "")
                supervisor.watch(also=lease.revive)

    def _migrate(self) -> None:
        self._say("Migrating the database")
        schema.connect_directly().close()
        try:
            schema.migrate()
        finally:
            schema.disconnect()

    def _announce(self, url: str, demo: str) -> None:
        self._say(f"\nMemoryHub is ready at {url}\n")
        self._say(f"  API reference  {url}/api/docs\n  Console        {url}/console/")
        self._say(f"  Data and logs  {settings.HOME}")
        self._say(f"\n{demo}" if demo else _first_admin_link(url))
        self._say(
            f"\nNext, in another terminal:\n\n  {as_typed(settings.HOME)} key create --project my-agent\n"
        )
        self._say("Ctrl-C stops everything.")

    def _say(self, text: str) -> None:
        if text:
            self.stdout.write(text + "\n")
            self.stdout.flush()


def _first_admin_link(url: str) -> str:
    """Nothing, once the console has an account."""
    try:
        token = first_admin.new_token()
    finally:
        schema.disconnect()
    if token is None:
        return ""
    if os.environ.get("MEMORYHUB_PUBLIC_URL"):
        url = settings.PUBLIC_URL
    link = f"{url}/console/invitation#{token}"
    return f"\nThe console has no account yet. This link makes the first admin, once:\n\n  {link}"
