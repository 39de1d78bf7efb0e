"""A backup is a zip file: `manifest.json`, and each table's rows in PostgreSQL's binary COPY format."""

import json
from dataclasses import asdict, dataclass
from zipfile import ZipFile

FORMAT = 1
_NAME = "manifest.json"


class BackupError(Exception):
    """The backup cannot be written or used. The message says why."""


@dataclass(frozen=True)
class Manifest:
    taken_at: str
    migrations: list[list[str]]  # [app, name] of each one applied
    columns: dict[str, list[str]]  # by table
    sequences: dict[str, int]
    projects: list[str]
    format: int = FORMAT

    def write(self, archive: ZipFile) -> None:
        archive.writestr(_NAME, json.dumps(asdict(self), indent=1))

    @classmethod
    def read(cls, archive: ZipFile) -> "Manifest":
        try:
            content = json.loads(archive.read(_NAME))
            if content["format"] > FORMAT:
                raise BackupError(
                    f"The backup has format {content['format']}, and this release reads up to {FORMAT}. "
                    "Upgrade MemoryHub."
                )
            return cls(**content)
        except (KeyError, TypeError, ValueError):
            raise BackupError("The file is not one that `memoryhub backup` wrote.") from None


def member(table: str) -> str:
    return f"tables/{table}"
