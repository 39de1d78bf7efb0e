"""Gives an English value the article that its sentence needs. Values are stored without one."""

import re
from functools import cache
from typing import Any

from memoryhub.language import words
from memoryhub.language.cues import language_file


def with_article(key: str, value: str) -> str:
    if key in _table()["named"] and _pattern("takes_the").fullmatch(value):
        return f"the {value}"
    if _is_one_thing(key, value):
        return f"{'an' if _pattern('vowel_sound').match(value) else 'a'} {value}"
    return value


def _is_one_thing(key: str, value: str) -> bool:
    table = _table()
    if key not in (*table["things"], *table["kinds"]):
        return False
    if not value.isascii() or _pattern("determined").match(value):
        return False
    noun = _pattern("after_the_noun").split(value)[0].rpartition(" ")[2]
    if not noun or _pattern("uncounted").fullmatch(noun):
        return False
    if key in table["kinds"]:  # "Mills" and "halden" are names, where "small bakery" is a kind.
        is_name = key != "pet" and not noun.islower()
        return not is_name and words.listed("en", (table["kinds"][key],), noun)
    return True


def _table() -> dict[str, Any]:
    return language_file("phrasing", "en")["articles"]


@cache
def _pattern(name: str) -> re.Pattern[str]:
    return re.compile(_table()[name], re.IGNORECASE)
