from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from memoryhub.backups.load import inspect, load
from memoryhub.backups.manifest import BackupError, Manifest
from memoryhub.management.base import HubCommand
from memoryhub.services.base import ledger, vault
from memoryhub.services.operating import recovery


class Command(HubCommand):
    help = (
        "Replace the database with a backup. What has been erased or forgotten since stays gone. "
        "MemoryHub may keep running: requests wait until the restore is whole."
    )

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path)

    def handle(self, *args: Any, file: Path, **options: Any) -> None:
        manifest = inspect(file)
        _require_keys(manifest)
        taken_at = datetime.fromisoformat(manifest.taken_at)
        load(file, before_emptying=ledger.flush, before_commit=partial(recovery.after_restore, taken_at))
        self.stdout.write(
            f"Restored the database as of {taken_at:%Y-%m-%d %H:%M:%S} UTC. Erasures, forgetting, "
            "restrictions, holds and revocations since then still hold."
        )


def _require_keys(manifest: Manifest) -> None:
    store = vault.open_store()
    if not all(store.key(vault.owner(project)) for project in manifest.projects):
        raise BackupError(
            "The key store lacks the backup's keys, so nothing was changed. Put the master key in place "
            "and run `memoryhub keystore restore FILE` first."
        )
    vault.keyring().check()
