"""Tells which encoding a file of text is in, for imports and documents alike."""

import codecs
import re
from typing import IO

import chardet

_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "gb18030", "big5hkscs", "cp1252"]
_SAMPLE_BYTES = 1 << 16
# Long ASCII runs are cut from the sample, two bytes at a time, or they would outweigh a few Chinese words.
_INSIDE_PLAIN_TEXT = re.compile(rb"(?<=[\t-~]{4})(?:[\t-~]{2})+(?=[\t-~]{4})")


def encoding_of(file: IO[bytes]) -> str | None:
    """As Python names it. None if the file is not text."""
    found = chardet.detect(_sample(file), include_encodings=_ENCODINGS)["encoding"]
    return found and codecs.lookup(found).name.removesuffix("-sig")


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
