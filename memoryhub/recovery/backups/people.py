"""Reads whose memory a backup holds, without loading it."""

from collections.abc import Iterator
from typing import IO
from uuid import UUID
from zipfile import BadZipFile, ZipFile

from memoryhub.recovery.backups.manifest import Manifest, member

_TABLE = "memoryhub_person"
_HEADER_BYTES = 19  # of PostgreSQL's binary COPY format: a signature, flags and an empty extension


def in_backup(archive: ZipFile) -> Iterator[tuple[UUID, UUID]]:
    """The project and the id of each person."""
    columns = Manifest.read(archive).columns[_TABLE]
    with archive.open(member(_TABLE)) as source:
        source.read(_HEADER_BYTES)
        while (width := _number(source, 2)) != -1:
            row = dict(zip(columns, (_value(source) for _ in range(width)), strict=True))
            yield UUID(bytes=row["project_id"]), UUID(bytes=row["id"])


def _value(source: IO[bytes]) -> bytes:
    length = _number(source, 4)
    return source.read(length) if length > 0 else b""  # NULL has the length -1


def _number(source: IO[bytes], size: int) -> int:
    raw = source.read(size)
    if len(raw) < size:
        raise BadZipFile
    return int.from_bytes(raw, signed=True)
