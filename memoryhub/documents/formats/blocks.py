"""What every reader gives, the limits that it works under, and the ways in which it refuses a file."""

import re
import unicodedata
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

Format = Literal["pdf", "docx", "markdown", "html", "text"]

MAX_PAGES = 2_000
MAX_CHARACTERS = 5_000_000
MAX_UNZIPPED_MB = 100
MAX_MEMORY_MB = 1_024
MAX_SECONDS = 60

# Chinese and Japanese characters, and their punctuation. A line break between two of them is not a space.
UNSPACED = "[\u2e80-\u9fff\uf900-\ufaff\uff00-\uffef\U00020000-\U0002fa1f]"
_BREAK_IN_UNSPACED = re.compile(rf"(?<={UNSPACED})[ \t]*\n[ \t]*(?={UNSPACED})")
_INVISIBLE = re.compile("[\x00-\x08\x0e-\x1f\x7f\xad\u200b\ufeff\ufffe\uffff\ud800-\udfff]")
# Ligatures, and the radicals that some fonts give for the characters which look the same.
_LOOK_ALIKES = re.compile("[\ufb00-\ufb06\u2f00-\u2fdf\uf900-\ufaff]")
_SYMBOL_BULLET = re.compile("[\uf0b7\uf0a7]")  # of Word's fonts Symbol and Wingdings
_LONGEST_UNMARKED_HEADING = 80

_REFUSALS = {
    "unsupported_file": "The file is not a PDF, DOCX, Markdown, HTML or plain text. Save it as one of those.",
    "unreadable_file": "The file is damaged or incomplete. Save or download it again.",
    "unknown_encoding": "The file's text cannot be decoded. Save it as UTF-8, or export the PDF again.",
    "encrypted_file": "The file is protected by a password. Save a copy without one.",
    "scanned_file": "The file is a scan, with pictures and no text. Run it through OCR first.",
    "empty_file": "The file holds no text.",
    "too_many_pages": f"The file has more than {MAX_PAGES:,} pages. Split it.",
    "too_much_text": f"The file holds more than {MAX_CHARACTERS:,} characters of text. Split it.",
    "too_large_unzipped": f"Unzipped, the file's text is larger than {MAX_UNZIPPED_MB} MB. Split it.",
    "too_complex": (
        f"Reading the file takes more than {MAX_SECONDS} seconds or {MAX_MEMORY_MB:,} MB of memory, "
        "or it is nested too deeply. Split it, or save it as plain text."
    ),
}


class Refused(Exception):
    """The message names the cause, and quotes nothing of the file."""

    def __init__(self, code: str) -> None:
        super().__init__(_REFUSALS[code])
        self.code = code


class Block(NamedTuple):
    """A heading, a paragraph, an item of a list or a row of a table."""

    text: str
    level: int = 0  # of a heading, from 1 for the outermost
    pages: tuple[int, int] | None = None  # the first and the last, in a PDF


@dataclass(frozen=True)
class Contents:
    format: Format
    blocks: list[Block]
    scanned_pages: list[int] = field(default_factory=list)  # those with a picture and next to no text


def tidy(text: str) -> str:
    """Without the characters that only a typesetter needs, and which would keep a word from being found."""
    visible = _SYMBOL_BULLET.sub("•", _INVISIBLE.sub("", text)).replace("\xa0", " ")
    plain = _LOOK_ALIKES.sub(lambda found: unicodedata.normalize("NFKC", found[0]), visible)
    return unicodedata.normalize("NFC", plain)


def may_be_a_heading(line: str) -> bool:
    """For a line that stands out, and is not marked as one."""
    is_a_sentence = line.endswith((".", "。", ",", "，", "!", "！"))
    return len(line) <= _LONGEST_UNMARKED_HEADING and any(map(str.isalpha, line)) and not is_a_sentence


def unwrapped(text: str) -> str:
    """On one line."""
    return " ".join(_BREAK_IN_UNSPACED.sub("", text).split())
