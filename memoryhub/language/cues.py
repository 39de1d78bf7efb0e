"""Loads the phrases that the conversation rules listen for.

A data file maps each cue's name to a list of regular expressions. `<name>` inside one stands for
the entry of that name in the file's `parts` table.
"""

import re
from functools import cache
from typing import Any

from memoryhub.language import language_for

Cues = dict[str, re.Pattern[str]]

_PART = re.compile(r"(?<!\?P)<([a-z_]+)>")
_NOT_INSIDE_A_WORD = r"(?!(?<=[a-z])[a-z])"


@cache
def language_file(name: str, language: str) -> dict[str, Any]:
    return language_for(language).data(name)


@cache
def load_cues(name: str, language: str) -> Cues:
    data = language_file(name, language)

    def compiled(phrases: list[str]) -> re.Pattern[str]:
        source = _PART.sub(lambda part: f"(?:{data['parts'][part.group(1)]})", "|".join(phrases))
        if language_for(language).spaced:
            source = f"{_NOT_INSIDE_A_WORD}(?:{source}){_NOT_INSIDE_A_WORD}"
        return re.compile(source.replace("'", "['’]"), re.IGNORECASE)

    return {cue: compiled(phrases) for cue, phrases in data["cues"].items()}
