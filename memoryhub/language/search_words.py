"""The word lists and cues of every language together, since one text may mix them."""

import re
from functools import cache

from memoryhub.language import LANGUAGES, Language
from memoryhub.language.cues import language_file, load_cues


def words(language: Language, name: str) -> list[str]:
    return language_file("search", language)[name].split()


def base_forms() -> dict[str, str]:
    groups = (group.split() for group in language_file("search", "en")["irregular"])
    return {form: base for base, *forms in groups for form in forms}


@cache
def cue(name: str) -> re.Pattern[str]:
    return re.compile("|".join(load_cues("search", each)[name].pattern for each in LANGUAGES), re.IGNORECASE)


def myself(language: Language, *, possessive: bool) -> str:
    return language_file("search", language)["myself"][possessive]
