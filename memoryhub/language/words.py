"""What is known of single words: each language's word lists, and its tagger."""

import re
from collections.abc import Iterator
from functools import cache
from importlib import import_module

from babel import Locale

from memoryhub.language import DEFAULT_LANGUAGE, Language

Span = tuple[int, int]

TOPIC_LISTS = ("hobbies", "played", "tools", "editors", "databases", "cities", "countries", "languages")
_WORD = re.compile(
    r"""[ ]?(["“]?[$€£.]?\w(?:
        [\w+#&] | [./-](?=\w) | '(?!s\b)(?=\w)
        | (?:(?<=\b[DM]r)|(?<=\bMs)|(?<=\bMrs)|(?<=\bProf))\.  # a title's full stop
        | 's(?=[ ][A-Z])  # St Olav's Hospital
    )*["”]? | &)""",
    re.VERBOSE,
)


@cache
def word_list(language: Language, name: str) -> frozenset[str]:
    """A list in lower case. Every language borrows English words, so its lists hold the English ones too."""
    own = re.split(r"\s*[,\n]\s*", language.data("extraction/words").get(name, "").lower())
    borrowed = word_list(DEFAULT_LANGUAGE, name) if language != DEFAULT_LANGUAGE else frozenset()
    return (borrowed | set(own) | {word.lower() for word in _from_cldr(language, name)}) - {""}


def _from_cldr(language: Language, name: str) -> list[str]:
    if name == "countries":
        return [word for code, word in Locale(language).territories.items() if code.isalpha()]
    if name == "peoples":  # Most peoples have the name of their language.
        return list(Locale(language).languages.values())
    if name == "cities" and language == DEFAULT_LANGUAGE:
        # A zone's id is its city in English, so only a translation lists all the zones.
        return [str(zone).rpartition("/")[2].replace("_", " ") for zone in Locale("zh").time_zones]
    if name == "cities":
        return [zone.get("city", "") for zone in Locale(language).time_zones.values()]
    return []


def listed(language: Language, names: tuple[str, ...], phrase: str) -> bool:
    folded = phrase.lower()
    forms = (folded, folded.removesuffix("s"), folded.replace(" ", ""))
    return any(form in word_list(language, name) for name in names for form in forms)


class Tagger:
    """What rules ask about words. These answers suit a language with spaces and no dictionary.

    A language that knows better has a subclass named `Tagger` in its folder's `__init__.py`.
    """

    def __init__(self, language: Language) -> None:
        self.language = language

    def respell(self, text: str) -> str:
        """The spelling that the rules are written in, one character for one."""
        return text

    def cut(self, text: str, position: int, end: int, stop: re.Pattern[str]) -> list[Span]:
        """The words from `position` on, up to the first at which `stop` matches."""
        spans: list[Span] = []
        while (word := _WORD.match(text, position, end)) and not stop.match(text, word.start(1), end):
            spans.append(word.span(1))
            position = word.end()
        return spans

    def is_noun(self, word: str) -> bool:
        return True

    def is_verb(self, word: str) -> bool:
        return False

    def is_adjective(self, word: str) -> bool:
        return False

    def other_numbers(self, phrase: str) -> list[str]:
        """The phrase as it might be in the plural, or in the singular if it is a plural."""
        return []

    def is_person(self, name: str) -> bool:
        return True

    def is_name(self, word: str, first_word: str | None, evidence: tuple[str, ...]) -> bool:
        """Whether `word` begins a name, or goes on with the one that `first_word` began."""
        return "capital" in evidence and word[0].isupper()

    def names_a_thing(self, phrase: str, last_word: str) -> bool:
        return True

    def is_cut_off(self, words: list[str]) -> bool:
        return False

    def topics(self, clause: str) -> Iterator[Span]:
        return iter(())

    def with_article(self, key: str, value: str) -> str:
        """A fact's value as it stands in a sentence. Values are stored without an article."""
        return value


@cache
def tagger_for(language: Language) -> Tagger:
    folder = import_module(f"{__package__}.{language}")
    return getattr(folder, "Tagger", Tagger)(language)
