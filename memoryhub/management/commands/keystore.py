from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management.base import CommandParser

from memoryhub.core import vault
from memoryhub.management.base import HubCommand
from memoryhub.recovery.backups import keys


class Command(HubCommand):
    help = "Back up or restore the key store, or rotate the master key. MemoryHub may keep running."

    def add_arguments(self, parser: CommandParser) -> None:
        actions = parser.add_subparsers(dest="action", required=True)
        backup = actions.add_parser(
            "backup", help="Write the wrapped keys, ledger and checkpoints to a file."
        )
        restore = actions.add_parser("restore", help="Fill an empty key store from such a file.")
        actions.add_parser("rotate", help="Rewrap every key under a new master key. Safe to interrupt.")
        for action in (backup, restore):
            action.add_argument("file", type=Path)

    def handle(self, *args: Any, action: str, **options: Any) -> None:
        if action == "backup":
            self._backup(options["file"])
        elif action == "restore":
            self._restore(options["file"])
        else:
            self._rotate()

    def _backup(self, file: Path) -> None:
        keys.save(vault.store(), file)
        self.stdout.write(
            f"Wrote {file}. It needs the master key, which it does not hold. An erasure is final once "
            "every key store backup from before it has been deleted."
        )

    def _restore(self, file: Path) -> None:
        keys.restore(file, vault.open_store(), vault.master_keys())
        self.stdout.write("Restored the key store. Next: memoryhub restore FILE")

    def _rotate(self) -> None:
        total = 0
        for moved in vault.keyring().rotate():
            total += moved
            if self.stderr.isatty():
                self.stderr.write(f"\rRewrapped {total} keys", str, ending="\r")
        self.stdout.write(f"Rewrapped {total} keys under the new master key.")
        if settings.MASTER_KEY:
            self.stdout.write("Now remove the old key from MEMORYHUB_MASTER_KEY on every node.")
        else:
            self.stdout.write(f"Keep a copy of the new one: {vault.master_keys().path}")
        self.stdout.write("Back up the key store again: earlier backups of it need the old master key.")
