"""From a file or a zip to the texts in it, within a size limit."""

import codecs
import io
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import PurePosixPath
from typing import IO

import chardet

from memoryhub.imports.formats.records import FileTooLarge, UnreadableFile

_CONVERSATIONS = re.compile(r"conversations([-_ ]?\d+)?\.json", re.IGNORECASE)
_DATA_SUFFIXES = {".json", ".jsonl", ".ndjson", ".csv", ".tsv"}
_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "gb18030", "cp1252"]
_SAMPLE_BYTES = 1 << 16
# Long ASCII runs are cut from the sample, two bytes at a time, or they would outweigh a few Chinese words.
_INSIDE_PLAIN_TEXT = re.compile(rb"(?<=[\t-~]{4})(?:[\t-~]{2})+(?=[\t-~]{4})")


@dataclass
class Source:
    """One text, which can be read any number of times. `name` is empty outside a zip."""

    name: str
    open_bytes: Callable[[], AbstractContextManager[IO[bytes]]]
    stated_encoding: str | None = None
    title_lines: int = 0

    @contextmanager
    def text(self) -> Iterator[IO[str]]:
        try:
            encoding = "utf-8-sig" if self.encoding == "utf-8" else self.encoding  # drops a byte order mark
            with self.open_bytes() as raw:
                stream = io.TextIOWrapper(raw, encoding=encoding)
                try:
                    for _ in range(self.title_lines):
                        stream.readline()
                    yield stream
                finally:
                    if not raw.closed:
                        stream.detach()
        except UnicodeError:
            raise UnreadableFile(
                f"The file is not valid {self.encoding} throughout. Save it as UTF-8, or name its encoding."
            ) from None
        except (zipfile.BadZipFile, zlib.error, EOFError):
            raise UnreadableFile("The zip is damaged. Download it again.") from None

    @cached_property
    def encoding(self) -> str:
        if self.stated_encoding:
            return self.stated_encoding
        with self.open_bytes() as raw:
            sample = _sample(raw)
        found = chardet.detect(sample, include_encodings=_ENCODINGS)["encoding"]
        if found is None:
            raise UnreadableFile(
                "The file is not text in a known encoding. Save it as UTF-8, or name its encoding."
            )
        return codecs.lookup(found).name.removesuffix("-sig")


def sources(file: IO[bytes], *, max_bytes: int, encoding: str | None = None) -> list[Source]:
    """The file itself, or the members of a zip that hold memories. `file` must be seekable."""
    size = file.seek(0, io.SEEK_END)
    if size > max_bytes:
        raise FileTooLarge(size, max_bytes)
    if _rewound(file).read(4) not in (b"PK\x03\x04", b"PK\x05\x06"):
        return [Source("", lambda: nullcontext(_rewound(file)), encoding)]
    try:
        archive = zipfile.ZipFile(file)
    except (zipfile.BadZipFile, NotImplementedError, ValueError):
        raise UnreadableFile("The zip is damaged or incomplete. Download it again.") from None
    members = _members(archive)
    if any(not 0 <= member.header_offset < size for member in members):
        raise UnreadableFile("The zip is damaged or incomplete. Download it again.")
    # zipfile stops at the size that a member declares, so a false size cannot get round this.
    unzipped = sum(member.file_size for member in members)
    if unzipped > max_bytes:
        raise FileTooLarge(unzipped, max_bytes, what="Unzipped, the file")
    return [Source(member.filename, partial(_open_member, archive, member), encoding) for member in members]


def _open_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> IO[bytes]:
    try:
        return archive.open(member)
    except (NotImplementedError, ValueError) as error:  # a bad flag or name
        raise zipfile.BadZipFile from error


def _rewound(file: IO[bytes]) -> IO[bytes]:
    file.seek(0)
    return file


def _members(archive: zipfile.ZipFile) -> list[zipfile.ZipInfo]:
    if "[Content_Types].xml" in archive.namelist():
        raise UnreadableFile("This is an Office document. Save the sheet as CSV, and import that.")
    paths = {member: PurePosixPath(member.filename) for member in archive.infolist()}
    data = [m for m, path in paths.items() if path.suffix.lower() in _DATA_SUFFIXES and path.name[0] != "."]
    members = [member for member in data if _CONVERSATIONS.fullmatch(paths[member].name)] or data
    if not members:
        raise UnreadableFile(
            "The zip holds no conversations.json, and no other JSON, JSONL or CSV file. "
            "If it holds another zip, import that one."
        )
    if any(member.flag_bits & 1 for member in members):
        raise UnreadableFile("The zip has a password. Unzip it, and import the file inside.")
    # Other methods inflate a whole block at once, however large it turns out to be.
    if any(member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for member in members):
        raise UnreadableFile("The zip is not compressed with Deflate. Unzip it, and import the file inside.")
    return sorted(members, key=lambda member: member.filename)


def _sample(raw: IO[bytes]) -> bytes:
    """The first stretch that is not plain ASCII, which may be far into a file too large to read whole."""
    while block := raw.read(_SAMPLE_BYTES):
        if not block.isascii() or b"\0" in block:
            break
    sample = block + raw.read(_SAMPLE_BYTES)
    end = len(sample)
    if raw.read(1):
        # Cut between characters: at an even offset, after a byte such as a space, a comma or a line break.
        while end and sample[end - 1] >= ord("0"):
            end -= 2
    return _INSIDE_PLAIN_TEXT.sub(b"", sample[:end])
