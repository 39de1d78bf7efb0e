"""What every reader gives: a message, a fact, or the reason why a record was left out."""

import hashlib
import json
from dataclasses import dataclass, field
from typing import Any


class UnreadableFile(Exception):
    """The file as a whole cannot be imported. The message names the cause and quotes no memory."""


class FileTooLarge(UnreadableFile):
    def __init__(self, size: int, limit: int, *, what: str = "The file") -> None:
        megabytes = round(limit / 2**20, 2)
        super().__init__(
            f"{what} is {size / 2**20:,.1f} MB, and the limit for one import is {megabytes:,g} MB."
        )


class BadRecord(Exception):
    """One record cannot be read. The rest of the file can."""


@dataclass(frozen=True, slots=True)
class Parsed:
    """One parsed value of a file. `section` is the top-level key that held it, if any."""

    place: str
    value: Any
    section: str | None = None


@dataclass(frozen=True, slots=True)
class MessageRecord:
    """`fields` are those of a message in the API, and always hold an `external_id`.

    `owner` is the record's `user_id`, and `clues` are its other fields that might say whose it is.
    """

    place: str
    session_id: str
    fields: dict[str, Any]
    agent_id: str | None = None
    owner: str | None = None
    clues: dict[str, str] = field(default_factory=dict)
    has_session: bool = True  # False when the file gave none, and `session_id` is our default


@dataclass(frozen=True, slots=True)
class FactRecord:
    """`fields` are those of a fact in the API. `identity` is the same each time the record is read."""

    place: str
    identity: str
    fields: dict[str, Any]
    owner: str | None = None
    clues: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class ExportedRecord:
    """A record of our own export, from the `section` of that name."""

    place: str
    section: str
    fields: dict[str, Any]


@dataclass(frozen=True, slots=True)
class Skipped:
    place: str
    reason: str


@dataclass(frozen=True, slots=True)
class Remark:
    """Something to know about how the file was read, though no record was lost."""

    text: str


Record = MessageRecord | FactRecord | ExportedRecord | Skipped


class Fingerprint(str):
    """An identifier for a record that came without one: a hash of its content, never stored as it is."""


def fingerprint(*parts: Any) -> Fingerprint:
    return Fingerprint(hashlib.sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest())


def present(**fields: Any) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value not in (None, "", [], {})}


def as_object(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else ""


def as_identifier(value: Any) -> str | None:
    return str(value) if type(value) is int else as_text(value) or None
