"""MemoryHub's own export. Its sections are given in the order that they depend on each other."""

from collections.abc import Generator, Iterator
from contextlib import suppress
from itertools import groupby, islice
from typing import Any

from memoryhub.imports.formats.json_stream import document_entries
from memoryhub.imports.formats.records import Entry, Record, Restored, Skipped, UnreadableFile, as_object
from memoryhub.imports.formats.sources import Source
from memoryhub.rights import FORMAT, VERSION

_SECTIONS = ("person", "sessions", "messages", "facts", "episodes")


def is_one(source: Source) -> bool:
    with source.text() as stream, suppress(UnreadableFile):
        entries = islice(document_entries(stream), 20)
        return any(map(_gives_it_away, (entry for entry in entries if isinstance(entry, Entry))))
    return False


def read_export(source: Source) -> Iterator[Record]:
    """Tools that sort keys move the sections about, and the file is then read more than once."""
    wanted = yield from _survey(source)
    while wanted:
        with source.text() as stream:
            entries = (entry for entry in document_entries(stream) if isinstance(entry, Entry))
            for section, group in groupby(entries, lambda entry: entry.section):
                if section == wanted[0]:
                    yield from (Restored(entry.place, wanted[0], as_object(entry.value)) for entry in group)
                    if not (wanted := wanted[1:]):
                        break


def _gives_it_away(entry: Entry) -> bool:
    value = as_object(entry.value)
    return (
        (entry.section == "format" and entry.value == FORMAT)
        or (entry.section in _SECTIONS and "kept" in value)
        or (entry.section == "activity" and "actor_kind" in value)
    )


def _survey(source: Source) -> Generator[Skipped, None, list[str]]:
    """Checks the header, gives the records that are too long to read, and returns the sections present."""
    header: dict[str | None, Any] = {}
    with source.text() as stream:
        for entry in document_entries(stream):
            if isinstance(entry, Skipped):
                yield entry
            elif entry.section == "format" and "format" in header:
                raise UnreadableFile("The file holds several exports. Import them one at a time.")
            elif entry.section in (*_SECTIONS, "format", "version", "masked"):
                header[entry.section] = None if entry.section in _SECTIONS else entry.value
    if header.get("version") != VERSION:
        raise UnreadableFile(
            f"The export is not of version {VERSION}, which this release reads. Upgrade MemoryHub."
        )
    if header.get("masked"):
        raise UnreadableFile(
            "The export was masked for staff. Import one made by the person or through the API."
        )
    return [section for section in _SECTIONS if section in header]
