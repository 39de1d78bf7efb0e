"""How many tokens a text will cost the caller's chat model."""

import math
import re
from collections.abc import Callable

from memoryhub.language import HAN

Counter = Callable[[str], int]

# What a chat API adds around each message: the role and its delimiters.
MESSAGE_OVERHEAD = 4
# An image or a file is never fetched, so it is charged as a low-detail image.
ATTACHMENT_TOKENS = 85

_ESTIMATED_PIECE = re.compile(r"[A-Za-z]{1,5}|[0-9]{1,2}|\s\s+|\n|[!-~]")
_UNSEEN_BY_SUBWORDS = re.compile(r"\n+|[ \t]{2,16}|[\U00010000-\U0010ffff]")


def estimate(text: str) -> int:
    """Errs high: a token for five letters, two digits or a sign, and 0.4 for each byte outside ASCII."""
    other_bytes = len(text.encode(errors="replace")) - len(text.encode("ascii", errors="ignore"))
    return len(_ESTIMATED_PIECE.findall(text)) + math.ceil(other_bytes * 0.4)


def rough(text: str) -> int:
    """A quick guess that errs neither way, for choosing which texts are worth counting."""
    return (len(text.encode(errors="replace")) + 3) // 4


def with_subwords(count_subwords: Counter) -> Counter:
    """A counter built on the embedder's tokenizer.

    That tokenizer drops line breaks and indents, reads a run of unknown signs as one token, and has
    longer Chinese words than chat models do. Each of those would undercount, so each is made up for.
    """

    def count(text: str) -> int:
        characters = len(HAN.findall(text))
        floor = math.ceil(characters * 0.75 + (len(text) - characters) / 8)
        return max(count_subwords(text) + len(_UNSEEN_BY_SUBWORDS.findall(text)), floor)

    return count
