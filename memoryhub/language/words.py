"""What is known of single words: the word lists, and parts of speech from two taggers' dictionaries."""

import re
import sys
from functools import cache
from importlib.metadata import distribution
from pathlib import Path

from babel import Locale

from memoryhub.language import Language
from memoryhub.language.cues import language_file


@cache
def word_list(language: Language, name: str) -> frozenset[str]:
    """A list in lower case. Chinese text borrows English words, so its lists hold the English ones too."""
    own = re.split(r"\s*[,\n]\s*", language_file("extraction/words", language).get(name, "").lower())
    borrowed = word_list("en", name) if language != "en" else frozenset()
    return (borrowed | set(own) | {word.lower() for word in _from_cldr(language, name)}) - {""}


def _from_cldr(language: Language, name: str) -> list[str]:
    if name == "countries":
        return [word for code, word in Locale(language).territories.items() if code.isalpha()]
    if name == "cities":
        zones = Locale("zh").time_zones
        if language == "en":
            return [str(zone).rpartition("/")[2].replace("_", " ") for zone in zones]
        return [zone.get("city", "") for zone in zones.values()]
    return []


def listed(language: Language, names: tuple[str, ...], phrase: str) -> bool:
    folded = phrase.lower()
    forms = (folded, folded.removesuffix("s"), folded.replace(" ", ""))
    return any(form in word_list(language, name) for name in names for form in forms)


def _textblob_table(name: str) -> list[list[str]]:
    # Importing TextBlob would load all of NLTK, and only its two tables are needed.
    path = Path(str(distribution("textblob").locate_file(f"textblob/en/{name}")))
    return [line.split()[:2] for line in path.read_text(encoding="utf-8").splitlines() if line[:1].isalpha()]


@cache
def _english_tags() -> dict[str, str]:
    return {word: sys.intern(tag) for word, tag in _textblob_table("en-lexicon.txt")}


@cache
def _everyday_english() -> frozenset[str]:
    return frozenset(word for word, count in _textblob_table("en-spelling.txt") if int(count) >= 12)


def english_tag(word: str) -> str | None:
    """The word's most frequent Penn Treebank tag in lower case, or None if it is not an ordinary word."""
    return _english_tags().get(word.lower())


def is_everyday_english(word: str) -> bool:
    return word.lower() in _everyday_english()


def is_english_name(word: str) -> bool:
    """Whether the dictionary knows the word only with a capital, as it does "leeds"."""
    return english_tag(word) in (None, "NNP") and _english_tags().get(word.capitalize()) == "NNP"


def chinese_tags(text: str) -> list[tuple[str, str]]:
    """Words with jieba's tags: ns is a place, nr a person, nt and nz other names, n a noun, v a verb."""
    import rjieba  # Its dictionary takes 40 MB, which a process that meets no Chinese is spared.

    return list(rjieba.tag(text))
