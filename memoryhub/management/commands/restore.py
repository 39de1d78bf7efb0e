from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from memoryhub.core import ledger, vault
from memoryhub.management.base import HubCommand
from memoryhub.recovery import replay
from memoryhub.recovery.backups.load import inspect, load, people_in
from memoryhub.recovery.backups.manifest import BackupError, Manifest
from memoryhub.serving import health


class Command(HubCommand):
    help = (
        "Replace the database with a backup. What has been erased, forgotten or hidden since stays so. "
        "MemoryHub may keep running: requests wait until the restore is whole."
    )

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path)
        parser.add_argument(
            "--accept-lost-keys",
            action="store_true",
            help="Go on although the key store is older than the backup, and lacks some people's keys.",
        )

    def handle(self, *args: Any, file: Path, accept_lost_keys: bool, **options: Any) -> None:
        manifest = inspect(file)
        _require_project_keys(manifest)
        lost = health.without_a_key(people_in(file))
        if lost and not accept_lost_keys:
            raise BackupError(
                f"The key store is older than this backup. People in it who have no key: {lost:,}. "
                "Nothing was changed. Put a newer backup of the key store in its place. If there is none, "
                "add --accept-lost-keys: those people's memory then cannot be read, but can be erased."
            )
        taken_at = datetime.fromisoformat(manifest.taken_at)
        load(file, before_emptying=ledger.flush, before_commit=partial(replay.after_restore, taken_at))
        self.stdout.write(
            f"Restored the database as of {taken_at:%Y-%m-%d %H:%M:%S} UTC. Whatever has been erased, "
            "forgotten, hidden, edited out or revoked since stays so, and each project keeps its last policy."
        )
        if lost:
            self.stdout.write(
                f"People who have no key: {lost:,}. Until they are erased, their requests get a 503."
            )


def _require_project_keys(manifest: Manifest) -> None:
    store = vault.open_store()
    missing = [project for project in manifest.projects if not store.key(vault.owner(project))]
    if missing and len(missing) == len(manifest.projects):
        raise BackupError(
            "The key store lacks the backup's keys, so nothing was changed. Put the master key in place "
            "and run `memoryhub keystore restore FILE` first."
        )
    if missing:
        raise BackupError(
            f"The key store is older than this backup, and has no key for the project {missing[0]}. "
            "Nothing was changed. Use a newer backup of the key store, or an older one of the database."
        )
    vault.keyring().check()
