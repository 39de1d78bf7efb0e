"""English parts of speech, from TextBlob's dictionary, and English articles."""

import re
import sys
from collections.abc import Iterator
from functools import cache
from importlib.metadata import distribution
from itertools import groupby
from pathlib import Path

from memoryhub.language import LANGUAGES, language_for, words
from memoryhub.language.words import TOPIC_LISTS, Span

_ENGLISH = language_for("en")
_ARTICLES = _ENGLISH.data("phrasing")["articles"]
_TOKEN = re.compile(r"[^\W\d_][\w+#'-]*|[^\w\s]")
_TWO_WORDS = re.compile(r"[A-Za-z] [a-z]")
_ADJECTIVE_ENDING = re.compile(r"(?:y|al|ic|ous|ive|ful|less|ble|ish|ing|ed|[ae]nt|some|ar|ate|ile)$|-")
_PLURALS = (("ies", "y"), ("oes", "o"), ("ches", "ch"), ("shes", "sh"), ("s", ""))


class Tagger(words.Tagger):
    def is_noun(self, word: str) -> bool:
        return (_tag(word) or "NN").startswith("NN")

    def is_verb(self, word: str) -> bool:
        return word.islower() and _tag(word) in ("VB", "VBD", "VBP", "VBZ", "MD")

    def is_adjective(self, word: str) -> bool:
        if words.listed(_ENGLISH, (*TOPIC_LISTS, "foods"), word) and word.islower():
            return False
        sure = bool(_ADJECTIVE_ENDING.search(word)) or word.endswith(("que", "made")) or _is_everyday(word)
        return sure and _tag(word) in ("JJ", "VBN")

    def other_numbers(self, phrase: str) -> list[str]:
        if not phrase.isascii() or not phrase[-1:].isalpha():
            return []
        for plural, singular in _PLURALS:
            if phrase.endswith(plural) and not phrase.endswith("ss"):
                return [phrase.removesuffix(plural) + singular]
        plural, singular = next(pair for pair in _PLURALS if phrase.endswith(pair[1]))
        return list(dict.fromkeys((phrase.removesuffix(singular) + plural, f"{phrase}s")))

    def is_name(self, word: str, first_word: str | None, evidence: tuple[str, ...]) -> bool:
        if not word.islower() and not word[0].isdigit():
            return "capital" in evidence
        if first_word and word in ("of", "de", "upon"):
            return first_word[0].isupper()
        if first_word and first_word[0].isupper():
            return word.isdigit()
        unknown = "unknown" in evidence and word.isalpha() and _tag(word) is None
        return unknown or ("dictionary" in evidence and _is_known_name(word))

    def names_a_thing(self, phrase: str, last_word: str) -> bool:
        return not (_tag(last_word) or "NN").startswith(("RB", "PR", "DT", "IN", "MD", "UH", "JJR", "JJS"))

    def is_cut_off(self, words: list[str]) -> bool:
        """True of "creating a safe", which is "creating a safe, warm home" split at its comma."""
        if len(words) < 2:
            return False
        return words[-2] in ("a", "an", "making") and _tag(words[-1]) == "JJ" and words[-1].islower()

    def topics(self, clause: str) -> Iterator[Span]:
        """Each uncommon noun or name, and each pair of nouns: "sourdough", "kitchen renovation"."""
        if any(each.only_lends_script(clause) for each in LANGUAGES) and not _TWO_WORDS.search(clause):
            return  # A whole clause of Japanese would pass for one rare noun.
        tokens = list(_TOKEN.finditer(clause))
        for is_noun, group in groupby(tokens, key=lambda token: _is_topic_noun(token[0])):
            run = list(group)
            if not is_noun or (len(tokens) == len(run) and run[0][0].istitle()):  # "Thanks, Mel" is no topic.
                continue
            special = [token for token in run if _stands_out(token[0], first=token.start() == 0)]
            if len(run) > 1 and all(token[0].istitle() for token in run):
                yield run[0].start(), run[-1].end()
            elif special:
                yield from (token.span() for token in special)
            elif len(run) == 2:
                yield run[0].start(), run[1].end()

    def with_article(self, key: str, value: str) -> str:
        if key in _ARTICLES["named"] and _pattern("takes_the").fullmatch(value):
            return f"the {value}"
        if _is_one_thing(key, value):
            return f"{'an' if _pattern('vowel_sound').match(value) else 'a'} {value}"
        return value


def _is_one_thing(key: str, value: str) -> bool:
    if key not in (*_ARTICLES["things"], *_ARTICLES["kinds"]):
        return False
    if not value.isascii() or _pattern("determined").match(value):
        return False
    noun = _pattern("after_the_noun").split(value)[0].rpartition(" ")[2]
    if not noun or _pattern("uncounted").fullmatch(noun):
        return False
    if key in _ARTICLES["kinds"]:  # "Mills" and "halden" are names, where "small bakery" is a kind.
        is_name = key != "pet" and not noun.islower()
        return not is_name and words.listed(_ENGLISH, (_ARTICLES["kinds"][key],), noun)
    return True


@cache
def _pattern(name: str) -> re.Pattern[str]:
    return re.compile(_ARTICLES[name], re.IGNORECASE)


def _is_topic_noun(word: str) -> bool:
    if len(word) < 3 or "'" in word or words.listed(_ENGLISH, ("vague", "not_topics"), word):
        return False
    tag = _tag(word) or "NN"
    # The dictionary has a rare noun as an adjective if it was only ever seen before another noun.
    modifier = tag == "JJ" and not _ADJECTIVE_ENDING.search(word) and not _is_everyday(word)
    return modifier or tag.startswith("NN") or words.listed(_ENGLISH, TOPIC_LISTS, word)


def _stands_out(word: str, *, first: bool) -> bool:
    if words.listed(_ENGLISH, TOPIC_LISTS, word) or (word[0].isupper() and not first):
        return True
    return len(word) > 4 and not any(map(_is_everyday, (word, word.removesuffix("s"))))


def _textblob_table(name: str) -> list[list[str]]:
    # Importing TextBlob would load all of NLTK, and only its two tables are needed.
    path = Path(str(distribution("textblob").locate_file(f"textblob/en/{name}")))
    return [line.split()[:2] for line in path.read_text(encoding="utf-8").splitlines() if line[:1].isalpha()]


@cache
def _tags() -> dict[str, str]:
    return {word: sys.intern(tag) for word, tag in _textblob_table("en-lexicon.txt")}


@cache
def _everyday_words() -> frozenset[str]:
    return frozenset(word for word, count in _textblob_table("en-spelling.txt") if int(count) >= 12)


def _tag(word: str) -> str | None:
    """The word's most frequent Penn Treebank tag in lower case, or None if it is not an ordinary word."""
    return _tags().get(word.lower())


def _is_everyday(word: str) -> bool:
    return word.lower() in _everyday_words()


def _is_known_name(word: str) -> bool:
    """Whether the dictionary knows the word only with a capital, as it does "leeds"."""
    return _tag(word) in (None, "NNP") and _tags().get(word.capitalize()) == "NNP"
