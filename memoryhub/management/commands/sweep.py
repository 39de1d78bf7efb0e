from typing import Any

from django.core.management.base import CommandError, CommandParser

from memoryhub.management.base import HubCommand
from memoryhub.worker import sweeps


class Command(HubCommand):
    help = "Run periodic sweeps now, and print their counts. With no name, run them all."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(sweeps.SWEEPS))

    def handle(self, *args: Any, names: list[str], **options: Any) -> None:
        if unknown := [name for name in names if name not in sweeps.SWEEPS]:
            raise CommandError(
                f"There is no sweep called '{unknown[0]}'. Choose from {', '.join(sweeps.SWEEPS)}."
            )
        runs = [sweeps.run(name) for name in names or sweeps.SWEEPS]
        for run in runs:
            counts = ", ".join(f"{count} {what}" for what, count in run.counts.items())
            self.stdout.write(f"{run.name}: {run.error or counts}")
        if any(run.error for run in runs):
            raise CommandError("A sweep failed.")
