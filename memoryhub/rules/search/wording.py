"""The word lists and cues of every language together, since one text may mix them."""

import re
from functools import cache

from memoryhub.rules.cues import language_file, load_cues
from memoryhub.rules.language import LANGUAGES, Language

_PACKAGE = "memoryhub.rules.search"


def words(language: Language, name: str) -> list[str]:
    return language_file(_PACKAGE, language)[name].split()


def base_forms() -> dict[str, str]:
    groups = (group.split() for group in language_file(_PACKAGE, "en")["irregular"])
    return {form: base for base, *forms in groups for form in forms}


@cache
def cue(name: str) -> re.Pattern[str]:
    return re.compile("|".join(load_cues(_PACKAGE, each)[name].pattern for each in LANGUAGES), re.IGNORECASE)


def myself(language: Language, *, possessive: bool) -> str:
    return language_file(_PACKAGE, language)["myself"][possessive]
