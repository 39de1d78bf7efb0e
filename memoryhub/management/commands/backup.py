from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management.base import CommandParser

from memoryhub.core import vault
from memoryhub.management.base import HubCommand
from memoryhub.recovery.backups.dump import dump


class Command(HubCommand):
    help = "Write the database, without its keys, to one file. MemoryHub may keep running."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path)

    def handle(self, *args: Any, file: Path, **options: Any) -> None:
        dump(file)
        master = "MEMORYHUB_MASTER_KEY" if settings.MASTER_KEY else vault.master_keys().path
        self.stdout.write(
            f"Wrote {file} ({file.stat().st_size / 1e6:.1f} MB). It holds no keys, and cannot be read "
            "without these two. Keep them apart from it:\n"
            "  The key store   memoryhub keystore backup FILE\n"
            f"  The master key  {master}"
        )
