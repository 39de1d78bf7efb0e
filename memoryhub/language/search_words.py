"""The word lists and cues of every language together, since one text may mix them."""

import re
from functools import cache

from memoryhub.language import LANGUAGES, Language
from memoryhub.language.cues import language_file, load_cues


def words(language: str, name: str) -> list[str]:
    return language_file("search", language)[name].split()


@cache
def cue(name: str) -> re.Pattern[str]:
    return re.compile("|".join(load_cues("search", each)[name].pattern for each in LANGUAGES), re.IGNORECASE)


def myself(language: Language, *, possessive: bool) -> str:
    return language_file("search", language)["myself"][possessive]
