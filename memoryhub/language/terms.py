"""Text to index terms: stemmed words, and for Chinese, Japanese, Korean and Thai, characters and pairs."""

import re
import threading
import unicodedata
from collections.abc import Iterator
from functools import lru_cache

import regex
import Stemmer

from memoryhub.language import DEFAULT_LANGUAGE, LANGUAGES, for_rules, search_words

WEAK = 0.25
_SINGLE_CHARACTER = 0.6
_LONGEST_WORD = 64
_NUMBER_DIGITS = 7

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}ー"
_LETTER = rf"[[\p{{L}}\p{{M}}]--[{_UNSPACED}]]"
_TOKEN = regex.compile(rf"([{_UNSPACED}]+)|{_LETTER}+(?:'{_LETTER}+)?|\p{{N}}+|\p{{So}}", regex.V1)
_ACCENTS = regex.compile(r"(?<=\p{Latin})\p{Mn}+|[\p{Cf}\ufe0f]")
_NUMBER = re.compile(r"\d+(?:[ -]\d+)*")
_CODE = re.compile(r"(?<![a-z0-9])(?=[a-z]*[0-9])(?=[0-9]*[a-z])[a-z0-9]{2,64}(?![a-z0-9])")
_CLITIC = re.compile(r"'(?:s|m|d|ll|re|ve)$")
# Stored indexes depend on the stop words and the stemmer, so a new language changes neither.
_STOP = frozenset(search_words.words(DEFAULT_LANGUAGE, "stop"))
_UNSPACED_LANGUAGES = [language for language in LANGUAGES if not language.spaced]
_UNSPACED_STOP = re.compile(
    "|".join(word for each in _UNSPACED_LANGUAGES for word in search_words.words(each, "stop"))
)
_IRREGULAR = map(str.split, DEFAULT_LANGUAGE.data("search")["irregular"])
_BASE_FORMS = {form: base for base, *forms in _IRREGULAR for form in forms}
_stemmer = Stemmer.Stemmer("english", 0)
_stemming = threading.Lock()


def fold(text: str) -> str:
    """Without differences of width, case or Latin accents."""
    if text.isascii():
        return text.lower()
    bare = _ACCENTS.sub("", unicodedata.normalize("NFKD", text))
    return unicodedata.normalize("NFC", bare).casefold().replace("’", "'")


def terms(text: str) -> list[str]:
    """Every term, with repeats. English grammar words count only in a text that has nothing else."""
    folded = fold(text)
    return [*_words(folded, _STOP), *_codes(folded)] or list(_words(folded, frozenset()))


def query_terms(text: str) -> dict[str, float]:
    """The distinct terms of a query, each with a weight of at most 1."""
    letters = list(text)
    for stop in _UNSPACED_STOP.finditer(for_rules(text)):
        letters[stop.start() : stop.end()] = " " * len(stop[0])
    found = terms("".join(letters)) or terms(text)
    return {term: _weight(term) for term in found}


def _words(folded: str, stop: frozenset[str]) -> Iterator[str]:
    for token in _TOKEN.finditer(folded):
        if run := token.group(1):
            yield from run
            yield from map(str.__add__, run, run[1:])
        elif (word := _CLITIC.sub("", token.group())) not in stop:
            yield _stem(word[:_LONGEST_WORD])


def _codes(folded: str) -> Iterator[str]:
    """Codes such as "b12" whole; long numbers however they are grouped, and their last four digits."""
    for number in _NUMBER.findall(folded):
        digits = number.replace(" ", "").replace("-", "")
        if _NUMBER_DIGITS <= len(digits) <= _LONGEST_WORD:
            yield from {digits, digits[-4:]} - set(re.split("[ -]", number))
    yield from _CODE.findall(folded)


@lru_cache(maxsize=20_000)
def _stem(word: str) -> str:
    with _stemming:
        return _stemmer.stemWord(_BASE_FORMS.get(word, word))


_WEAK_TERMS = frozenset(_stem(word) for each in LANGUAGES for word in search_words.words(each, "weak"))
_WEAK_CHARACTERS = frozenset(
    word for each in _UNSPACED_LANGUAGES for word in search_words.words(each, "weak") if len(word) == 1
)


def _weight(term: str) -> float:
    if term.isascii() or len(term) > 2:
        return WEAK if term in _WEAK_TERMS else 1.0
    if len(term) == 1:
        return _SINGLE_CHARACTER * (WEAK if term in _WEAK_TERMS else 1.0)
    return WEAK if term in _WEAK_TERMS or not _WEAK_CHARACTERS.isdisjoint(term) else 1.0
