"""From a file, a workbook or a zip to the texts in it, within a size limit."""

import io
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from functools import cached_property, partial
from typing import IO

from memoryhub.imports.formats import archives, workbooks
from memoryhub.imports.formats.records import FileTooLarge, UnreadableFile
from memoryhub.runtime.encodings import encoding_of

_ZIP_SIGNATURES = (b"PK\x03\x04", b"PK\x05\x06")
_OLD_OFFICE_SIGNATURE = b"\xd0\xcf\x11\xe0"  # also that of a workbook with a password


@dataclass
class Source:
    """One text, which can be read any number of times. `name` is empty outside a zip."""

    name: str
    open_bytes: Callable[[], AbstractContextManager[IO[bytes]]]
    stated_encoding: str | None = None
    title_lines: int = 0
    is_sheet: bool = False

    @contextmanager
    def text(self) -> Iterator[IO[str]]:
        try:
            encoding = "utf-8-sig" if self.encoding == "utf-8" else self.encoding  # drops a byte order mark
            with archives.damage_reported(), self.open_bytes() as raw:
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

    @cached_property
    def encoding(self) -> str:
        if self.stated_encoding:
            return self.stated_encoding
        with archives.damage_reported(), self.open_bytes() as raw:
            found = encoding_of(raw)
        if found is None:
            raise UnreadableFile(
                "The file is not text in a known encoding. Save it as UTF-8, or name its encoding."
            )
        return found


def sources(file: IO[bytes], *, max_bytes: int, encoding: str | None = None) -> list[Source]:
    """The file itself, a workbook's sheets, or a zip's members that hold memories. It must be seekable."""
    size = file.seek(0, io.SEEK_END)
    if size > max_bytes:
        raise FileTooLarge(size, max_bytes)
    signature = _rewound(file).read(4)
    if signature == _OLD_OFFICE_SIGNATURE:
        raise UnreadableFile(workbooks.OTHER_DOCUMENT)
    if signature not in _ZIP_SIGNATURES:
        return [Source("", lambda: nullcontext(_rewound(file)), encoding)]
    archive, reader = archives.open_zip(file), workbooks.WorkbookReader(max_bytes)
    if "xl/workbook.xml" in archive.namelist():
        return _sheets(reader, _rewound(file))
    if {"[Content_Types].xml", "mimetype"} & set(archive.namelist()):
        raise UnreadableFile(workbooks.OTHER_DOCUMENT)
    found = []
    for member in archives.data_members(archive, max_bytes):
        if member.path.suffix.lower() == ".xlsx":
            with archives.damage_reported(), member.open() as workbook:
                found += _sheets(reader, workbook, prefix=f"{member.path}, ")
        else:
            found.append(Source(str(member.path), member.open, encoding))
    return found


def _sheets(reader: workbooks.WorkbookReader, workbook: IO[bytes], prefix: str = "") -> list[Source]:
    return [
        Source(prefix + title, partial(io.BytesIO, table), "utf-8", is_sheet=True)
        for title, table in reader.sheets(workbook).items()
    ]


def _rewound(file: IO[bytes]) -> IO[bytes]:
    file.seek(0)
    return file
