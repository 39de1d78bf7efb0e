"""Loads the phrases that the conversation rules listen for.

A data file maps each cue's name to a list of regular expressions. `<name>` inside one stands for
the entry of that name in the file's `parts` table.
"""

import re
import tomllib
from functools import cache
from importlib.resources import files
from typing import Any

from memoryhub.language import Language

Cues = dict[str, re.Pattern[str]]

_PART = re.compile(r"(?<!\?P)<([a-z_]+)>")
_NOT_INSIDE_A_WORD = r"(?!(?<=[a-z])[a-z])"
_WORD_EDGES = {"en": f"{_NOT_INSIDE_A_WORD}(?:{{}}){_NOT_INSIDE_A_WORD}", "zh": "{}"}


@cache
def language_file(name: str, language: Language) -> dict[str, Any]:
    return tomllib.loads(files(__package__).joinpath(language, f"{name}.toml").read_text(encoding="utf-8"))


@cache
def load_cues(name: str, language: Language) -> Cues:
    data = language_file(name, language)

    def compiled(phrases: list[str]) -> re.Pattern[str]:
        source = _PART.sub(lambda part: f"(?:{data['parts'][part.group(1)]})", "|".join(phrases))
        return re.compile(_WORD_EDGES[language].format(source).replace("'", "['’]"), re.IGNORECASE)

    return {cue: compiled(phrases) for cue, phrases in data["cues"].items()}
