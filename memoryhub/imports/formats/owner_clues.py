"""Finds the fields of a record that might say whose it is, whatever the file calls them."""

import json
import re
import unicodedata
from enum import IntEnum
from functools import cache, lru_cache
from typing import Any

from memoryhub.imports.formats.vocabulary import meaning, words_for

# Where a record lies is a clue too.
FOLDER, FILE, SECTION = "folder in the zip", "file in the zip", "top-level key"

_MAX_FIELDS = 100
_MAX_CHARACTERS = 256
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[^\W\d_]")


class Naming(IntEnum):
    """What the name of a field says about its values. The lower, the better it tells people apart."""

    PERSON_ID = 0  # customer_id, email
    PERSON = 1  # customer, full_name
    OTHER_ID = 2  # crm_id
    UNKNOWN = 3
    ROW = 4  # id, no
    THING = 5  # order_id, source


_PLACES = {FOLDER: Naming.PERSON, FILE: Naming.UNKNOWN, SECTION: Naming.OTHER_ID}


def clues_in(*groups: dict[str, Any]) -> dict[str, str]:
    """The short values among these fields, and among those one level down, as in `user.id`."""
    clues: dict[str, str] = {}
    for fields in groups:
        for name, value in fields.items():
            if isinstance(value, dict):
                members = {f"{name}.{inner}": member for inner, member in value.items()}
            else:
                members = {name: value}
            for path, member in members.items():
                if len(clues) < _MAX_FIELDS and naming(path) is not Naming.THING and (text := _short(member)):
                    clues.setdefault(path, text)
    return clues


def people_in(fields: dict[str, Any]) -> dict[str, str]:
    """Only the clues whose names speak of a person: for formats whose other fields are known to be no one."""
    return {name: value for name, value in clues_in(fields).items() if naming(name) <= Naming.PERSON}


def as_owner(value: Any) -> str | None:
    """A `user_id` as text. Data frames write 7 as 7.0, and some databases write an object."""
    if value in (None, "", [], {}):
        return None
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return value if isinstance(value, str) else json.dumps(value, sort_keys=True)


@lru_cache(maxsize=1024)
def naming(name: str) -> Naming:
    """Judged by how the name ends: `customer_order_id` is an order's, and `order_customer_id` a person's."""
    if name in _PLACES:
        return _PLACES[name]
    words = [word.casefold() for word in _WORD.findall(unicodedata.normalize("NFKC", name[-80:]))]
    whole = "".join(words)
    endings = ["".join(words[start:]) for start in range(len(words))]

    def ends_like(source: str) -> bool:
        return any(_pattern(source).fullmatch(ending) for ending in endings)

    if ends_like("{people}{names}?{ids}+|{contacts}{ids}*"):
        return Naming.PERSON_ID
    if ends_like("{people}{names}*") or _pattern("{names}").fullmatch(whole):
        return Naming.PERSON
    if _pattern("{rows}?{ids}*").fullmatch(whole):
        return Naming.ROW
    if ends_like("{things}s?{names}?{ids}*"):
        return Naming.THING
    return Naming.OTHER_ID if ends_like("{ids}") else Naming.UNKNOWN


@cache
def _pattern(source: str) -> re.Pattern[str]:
    """`{people}` stands for any word of that list in the `[owners]` tables."""
    lists = {name: f"(?:{'|'.join(words)})" for name, words in words_for("owners").items()}
    return re.compile(source.format(**lists))


def _short(value: Any) -> str | None:
    if isinstance(value, bool | list | dict):
        return None
    text = (as_owner(value) or "").strip()
    is_answer = not text.isdigit() and meaning("answers", text) is not None
    return None if is_answer or len(text) > _MAX_CHARACTERS else text
