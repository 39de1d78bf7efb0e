from typing import Any

from django.core.management.base import CommandError, CommandParser

from memoryhub.audit import verification
from memoryhub.management.base import HubCommand


class Command(HubCommand):
    help = "Check every project's audit chain against its signed checkpoints."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("action", choices=["verify"])

    def handle(self, *args: Any, **options: Any) -> None:
        faults = []
        for proof in verification.verify_all():
            if proof.fault:
                faults.append(f"{proof.project}: {proof.fault}")
                continue
            self.stdout.write(f"{proof.project}: the chain of {proof.events:,} events holds.")
            for gap in proof.gaps:
                self.stdout.write(
                    f"  Signed gap: the restore of a backup taken at {gap['backup_taken_at']} kept "
                    f"{gap['kept']:,} events of a chain that had reached {gap['reached']:,}."
                )
        if faults:
            raise CommandError("The audit chain is broken.\n" + "\n".join(faults))
