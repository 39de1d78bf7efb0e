"""The names that people give to columns, fields and roles, in each language."""

import re
import tomllib
import unicodedata
from functools import cache, lru_cache
from pathlib import Path


def meaning(table: str, word: str) -> str | None:
    """Our name for `word`, whatever its case, width and spacing."""
    return _table(table).get(_folded(word[:80]))


@lru_cache(maxsize=512)
def _folded(word: str) -> str:
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", word).casefold())


@cache
def _table(table: str) -> dict[str, str]:
    return {
        _folded(word): name
        for path in sorted((Path(__file__).parent / "words").glob("*.toml"))
        for name, words in tomllib.loads(path.read_text(encoding="utf-8"))[table].items()
        for word in (name, *words)
    }
