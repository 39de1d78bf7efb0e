import json
from pathlib import Path
from typing import Any

from django.core.management.base import CommandError, CommandParser

from memoryhub.crypto.signatures import is_signed
from memoryhub.management.base import HubCommand


class Command(HubCommand):
    help = "Check the signature of an erasure receipt. It needs no server, database or secret."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("action", choices=["verify"])
        parser.add_argument("file", type=Path)
        parser.add_argument("--public-key", help="The project's key, from GET /api/v1/audit/public-key.")

    def handle(self, *args: Any, file: Path, public_key: str | None, **options: Any) -> None:
        receipt = _read(file)
        if not is_signed(receipt, public_key or receipt["public_key"]):
            raise CommandError(
                "The signature is not valid: the receipt was changed, or another key signed it."
            )
        counts = ", ".join(f"{count} {what}" for what, count in receipt["counts"].items())
        self.stdout.write(f"The signature is valid. Erased at {receipt['erased_at']}: {counts}.")
        if not public_key:
            self.stdout.write(
                f"Check that {receipt['public_key']} is the project's key, or pass --public-key."
            )


def _read(file: Path) -> dict[str, Any]:
    try:
        receipt = json.loads(file.read_bytes())
    except OSError as error:
        raise CommandError(f"{file} cannot be read: {error.strerror}.") from None
    except (ValueError, RecursionError):
        raise CommandError(f"{file} is not JSON.") from None
    if (
        not isinstance(receipt, dict)
        or receipt.get("type") != "memoryhub.erasure"
        or "public_key" not in receipt
    ):
        raise CommandError(f"{file} is not an erasure receipt.")
    return receipt
