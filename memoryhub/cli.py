"""The `memoryhub` command: Django's management commands, with the servers they need made ready."""

import os
import sys
from contextlib import ExitStack

import django
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.core.management import ManagementUtility, get_commands
from django.db import OperationalError

from memoryhub.crypto.keystore import KeyStoreError
from memoryhub.errors import HubError
from memoryhub.recovery.backups.manifest import BackupError
from memoryhub.runtime import garbage, logs, schema
from memoryhub.runtime.local.errors import StartupError
from memoryhub.runtime.local.home import Home
from memoryhub.runtime.local.lease import Lease
from memoryhub.runtime.local.servers import local_servers
from memoryhub.runtime.local.supervisor import SUPERVISED

# These need no server, or start the servers themselves.
_STANDALONE = {
    "check",
    "collectstatic",
    "compilemessages",
    "diffsettings",
    "doctor",
    "findstatic",
    "keystore",
    "makemessages",
    "makemigrations",
    "receipt",
    "spectacular",
    "up",
}
# These work on a database whatever its schema, and the three roles outlast a database that is down.
_ANY_SCHEMA = {"migrate", "showmigrations", "sqlmigrate", "dbshell", "web", "worker", "beat"}


def main() -> None:
    os.environ["DJANGO_SETTINGS_MODULE"] = "memoryhub.settings"
    try:
        _run(sys.argv[1:])
    except (StartupError, ImproperlyConfigured, KeyStoreError, BackupError, HubError) as error:
        sys.exit(str(error))
    except OperationalError as error:
        cause = str(error).strip().partition("\n")[0]
        sys.exit(f"The database is not available ({cause}). Run `memoryhub doctor`.")
    except KeyboardInterrupt:
        sys.exit(130)


def _run(arguments: list[str]) -> None:
    with garbage.loading():
        django.setup()
    logs.capture_stray_output()
    with ExitStack() as stack:
        if _needs_servers(arguments):
            stack.enter_context(Lease(Home(settings.HOME)))
            stack.callback(schema.disconnect)
            if arguments[0] not in _ANY_SCHEMA:
                _ready_schema()
        ManagementUtility(["memoryhub", *arguments]).execute()


def _needs_servers(arguments: list[str]) -> bool:
    if not arguments or os.environ.get(SUPERVISED) or {"-h", "--help"} & set(arguments):
        return False
    if arguments[0] == "mcp" and os.environ.get("MEMORYHUB_URL"):  # It only relays.
        return False
    if arguments[0] == "audit" and any(each.startswith("--public-key") for each in arguments):
        return False
    return arguments[0] in get_commands() and arguments[0] not in _STANDALONE


def _ready_schema() -> None:
    """The home's own database is migrated on the way. Someone else's is changed only when asked."""
    if any(server.name == "postgres" for server in local_servers(Home(settings.HOME))):
        schema.migrate()
    elif schema.pending():
        raise StartupError("The database has not been migrated. Run `memoryhub migrate`.")
