"""Tells which format a file is in, and reads it. A parser is imported only when it is needed."""

import re
from io import BytesIO
from pathlib import PurePath

from memoryhub.documents.formats import plain_text
from memoryhub.documents.formats.blocks import MAX_CHARACTERS, Block, Contents, Refused, tidy
from memoryhub.runtime.encodings import encoding_of

_ZIP = b"PK"
_OLD_OFFICE = b"\xd0\xcf\x11\xe0"  # also the wrapper of a DOCX that has a password
_ENCRYPTED = "EncryptedPackage".encode("utf-16-le")
_OTHER_FORMATS = (b"{\\rtf", b"%!PS", b"\x89PNG", b"\xff\xd8\xff", b"GIF8", b"II*\0", b"MM\0*", b"\x1f\x8b")
_UNPRINTED = re.compile(r"\x1b\[[0-9;]*m|\x00")  # the colours of a saved log, and padding
_OPENS_HTML = re.compile(r"\s*(<\?xml[^>]*>\s*)?<(!doctype html|html)\b", re.IGNORECASE)


def read(data: bytes, name: str) -> Contents:
    """The bytes decide the format. The name only tells kinds of text apart. Raises Refused."""
    found = _contents(data, PurePath(name).suffix.lower())
    tidied = (Block(tidy(block.text).strip(), block.level, block.pages) for block in found.blocks)
    blocks = [block for block in tidied if block.text]
    if not any(character.isalnum() for block in blocks for character in block.text):
        raise Refused("empty_file")
    if sum(len(block.text) for block in blocks) > MAX_CHARACTERS:
        raise Refused("too_much_text")
    return Contents(found.format, blocks, found.scanned_pages)


def _contents(data: bytes, suffix: str) -> Contents:
    if not data.strip():
        raise Refused("empty_file")
    if data.lstrip().startswith(b"%PDF-") or (suffix == ".pdf" and b"%PDF-" in data[:1_024]):
        from memoryhub.documents.formats import pdf

        return pdf.read(data)
    if data.startswith((_ZIP + b"\x03\x04", _ZIP + b"\x05\x06")):
        from memoryhub.documents.formats import word

        return Contents("docx", word.read(data))
    if data.startswith(_OLD_OFFICE):
        raise Refused("encrypted_file" if _ENCRYPTED in data else "unsupported_file")
    if data.startswith(_OTHER_FORMATS):
        raise Refused("unsupported_file")
    if suffix in (".pdf", ".docx"):  # such as an error page that was saved in its place
        raise Refused("unreadable_file")
    return _text_contents(_decoded(data), suffix)


def _text_contents(text: str, suffix: str) -> Contents:
    is_markdown = suffix in (".md", ".markdown")
    if not (is_markdown or suffix in (".html", ".htm", ".xhtml") or _OPENS_HTML.match(text)):
        return Contents("text", plain_text.read(text))
    from memoryhub.documents.formats import markup

    if is_markdown:
        return Contents("markdown", markup.read_markdown(text))
    return Contents("html", markup.read_html(text))


def _decoded(data: bytes) -> str:
    encoding = encoding_of(BytesIO(data))
    if encoding is None:
        raise Refused("unsupported_file")
    try:
        text = data.decode(encoding)
    except UnicodeError:
        raise Refused("unknown_encoding") from None
    return "\n".join(_UNPRINTED.sub("", text.removeprefix("\ufeff")).splitlines())
