"""The names that people give to columns, fields and roles, in each language."""

import re
import unicodedata
from functools import cache, lru_cache
from typing import Any

from memoryhub.language import LANGUAGES


def meaning(table: str, word: str) -> str | None:
    """Our name for `word`, whatever its case, width and spacing."""
    return _table(table).get(_folded(word[:80]))


def sorted_out(table: str, given: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The fields that we know, under our names, and the others. Our own spelling wins over a synonym."""
    known: dict[str, Any] = {}
    other: dict[str, Any] = {}
    for name in sorted(given, key=lambda name: meaning(table, name) != name.lower()):
        ours = meaning(table, name)
        if ours and known.get(ours) is None:
            known[ours] = given[name]
        elif given[name] is not None:
            other[name] = given[name]
    return known, other


@cache
def words_for(table: str) -> dict[str, list[str]]:
    """Each list of a table, with the words of every language."""
    lists: dict[str, list[str]] = {}
    for language in LANGUAGES:
        for name, words in language.data("imports")[table].items():
            lists.setdefault(name, []).extend(map(_folded, words))
    return lists


@lru_cache(maxsize=512)
def _folded(word: str) -> str:
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", word).casefold())


@cache
def _table(table: str) -> dict[str, str]:
    return {word: name for name, words in words_for(table).items() for word in (_folded(name), *words)}
