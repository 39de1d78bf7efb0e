"""The languages that have rules, which one a text is in, and where its sentences begin and end.

A language is a folder here that holds a `language.toml`. Text in any other language is treated as the
default language: it is searched by its words, its shaped identifiers are found, and its frame is English.
"""

import re
import tomllib
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

_FOLDERS = Path(__file__).parent
_SAMPLE = 4000  # characters that decide a text's language
_GRAMMAR_POINTS = 3
_MOST_SHARED_PER_OWN_LETTER = 6  # Even formal Japanese has one kana to every few Chinese characters.

HAN = re.compile(r"[\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0002fa1f]")
_BOUNDARY = re.compile(r"""[。！？；!?.…]+["'”’」』）)\]*]*|\n""")
_WORD_BEFORE = re.compile(r"[A-Za-z0-9.]*\Z")
_NEXT_LETTER = re.compile(r"[ \t]{1,8}(\S)")
_TITLES = frozenset({"mr", "mrs", "ms", "dr", "prof", "st", "mt", "vs", "e.g", "i.e", "cf", "approx"})
_SHORT_FORMS = re.compile(
    r"etc|inc|ltd|co|corp|jr|sr|no|fig|apt|dept|est|incl|jan|feb|mar|apr|jun|jul|aug|sept?|oct|nov|dec"
    r"|(?:[a-z]\.)+[a-z]"
)


@cache
def _read(code: str, name: str) -> dict[str, Any]:
    return tomllib.loads((_FOLDERS / code / f"{name}.toml").read_text(encoding="utf-8"))


class Language(str):
    """One language. As a string it is its code, which is what is stored and sent.

    en/language.toml explains the settings, and `words.tagger_for` gives what takes code rather than data.
    """

    def __init__(self, code: str) -> None:
        settings = self.data("language")
        self.name: str = settings["name"]
        self.locale: str = settings["locale"]
        self.script = re.compile(settings["script"])
        self.spaced: bool = settings["spaced"]
        self.commas_in_lists: bool = settings["commas_in_lists"]
        self.relation_names_are_words: bool = settings["relation_names_are_words"]
        self.context_names_relative: bool = settings["context_names_relative"]
        self.step_joins_choice: bool = settings["step_joins_choice"]
        self.longest: dict[str, int] = settings["longest"]
        self._word = re.compile(settings["word"])
        self._grammar = re.compile(settings["grammar"])
        self._shared = {name: re.compile(each) for name, each in settings.get("shared_script", {}).items()}

    def __reduce__(self) -> tuple[Any, ...]:
        return language_for, (str(self),)  # A copy or a pickle holds only the code.

    def data(self, name: str) -> dict[str, Any]:
        """One of the TOML files in its folder."""
        return _read(self, name)

    def points(self, text: str) -> int:
        return len(self._word.findall(text)) + _GRAMMAR_POINTS * len(self._grammar.findall(text))

    def is_in(self, text: str) -> bool:
        """Whether some of the text may be in this language."""
        return bool(self.script.search(text)) and not self.only_lends_script(text)

    def only_lends_script(self, text: str) -> bool:
        """Whether the text is in another language that uses this one's script, as Japanese uses Chinese."""
        if not self._shared or text.isascii():
            return False
        theirs = sum(map(len, self._shared["theirs"].findall(text)))
        if not theirs or theirs <= 2 * _GRAMMAR_POINTS * len(self._shared["ours"].findall(text)):
            return False
        return theirs * _MOST_SHARED_PER_OWN_LETTER >= len(self.script.findall(text))

    def hide_lent_script(self, text: str) -> str:
        if not self._shared or not self._shared["theirs"].search(text):
            return text
        mostly_lent = self.only_lends_script(text)
        letters = list(text)
        for start, end in sentences(text):
            sentence = text[start:end]
            if self.only_lends_script(sentence) or (
                mostly_lent and not self._shared["ours"].search(sentence)
            ):
                letters[start:end] = self.script.sub("〓", sentence)  # a sign that no rule matches
        return "".join(letters)


DEFAULT_LANGUAGE = Language("en")
_CODES = sorted(path.parent.name for path in _FOLDERS.glob("*/language.toml"))
LANGUAGES = (DEFAULT_LANGUAGE, *(Language(code) for code in _CODES if code != DEFAULT_LANGUAGE))

# For a field of a request or a file, which takes only these codes.
if TYPE_CHECKING:
    LanguageCode = str
else:
    LanguageCode = Literal[tuple(map(str, LANGUAGES))]


def language_for(tag: str | None) -> Language:
    """The language of a stored code or of a tag such as "zh-Hans", or else the default."""
    code = re.split("[-_]", tag or "")[0].lower()
    return next((language for language in LANGUAGES if language == code), DEFAULT_LANGUAGE)


def language_of(text: str) -> Language:
    """The language that most of the text is in. The default wins a tie."""
    sample = text[:_SAMPLE]
    possible = [language for language in LANGUAGES if language.is_in(sample)]
    if len(possible) == 1:
        return possible[0]
    return max(possible, key=lambda language: language.points(sample))


def unspaced_language_in(text: str, *, at_start: bool = False) -> Language | None:
    """A language without spaces, such as Chinese, if any of it occurs in the text or opens it."""
    letters = text[:1] if at_start else text
    for language in LANGUAGES:
        if not language.spaced and language.script.search(letters) and language.is_in(text):
            return language
    return None


def for_rules(text: str) -> str:
    """The text with the Chinese characters of Japanese and Korean sentences hidden. Offsets are unchanged.

    For rules that try every language at once, and would take those characters for Chinese words.
    """
    if not text.isascii():
        for language in LANGUAGES:
            text = language.hide_lent_script(text)
    return text


def sentences(text: str) -> list[tuple[int, int]]:
    """The offsets of each sentence, with its closing punctuation and without the space around it."""
    ends = [mark.end() for mark in _BOUNDARY.finditer(text) if _ends_sentence(text, mark)]
    spans = (_stripped(text, start, end) for start, end in zip([0, *ends], [*ends, len(text)], strict=True))
    return [(start, end) for start, end in spans if start < end]


def _ends_sentence(text: str, mark: re.Match[str]) -> bool:
    if mark.group()[0] in "\n。！？；":
        return True
    following = text[mark.end() : mark.end() + 1]
    if following and not following.isspace() and not HAN.match(following):
        return False  # Inside a number, an address or a file name.
    return mark.group() != "." or not _is_abbreviation(text, mark.start())


def _is_abbreviation(text: str, dot: int) -> bool:
    before = text[max(0, dot - 12) : dot]
    found = _WORD_BEFORE.search(before)
    word = found.group().lower() if found else ""
    if word in _TITLES:
        return True
    if word.isdigit():  # The number of a list item.
        return len(word) <= 2 and not before[: -len(word)].rpartition("\n")[2].strip(" *#")
    following = _NEXT_LETTER.match(text, dot + 1)
    return bool(following and not following.group(1).isupper() and _SHORT_FORMS.fullmatch(word))


def _stripped(text: str, start: int, end: int) -> tuple[int, int]:
    piece = text[start:end]
    return end - len(piece.lstrip()), start + len(piece.rstrip())
