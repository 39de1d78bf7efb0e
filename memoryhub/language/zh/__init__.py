"""Chinese word cutting and parts of speech, from jieba, and simplified characters, from OpenCC."""

import re
from collections.abc import Iterator
from functools import cache, lru_cache

from opencc import OpenCC

from memoryhub.language import HAN, words
from memoryhub.language.words import TOPIC_LISTS, Span

_TITLES = ("总", "经理", "老师", "医生", "律师", "主任", "教授", "先生", "女士", "师傅", "总监", "姐", "哥")
_KIN = {each * 2 for each in "爸妈哥姐弟妹爷奶姥舅姑叔婶伯公婆太宝"}


class Tagger(words.Tagger):
    def respell(self, text: str) -> str:
        return "".join(map(_simplified, text))

    def cut(self, text: str, position: int, end: int, stop: re.Pattern[str]) -> list[Span]:
        spans: list[Span] = []
        in_title = False
        for word, _ in _tags(text[position:end]):
            if not in_title and stop.match(text, position, end):
                break
            in_title = word == "《" or (in_title and word != "》")
            if word.strip():
                spans.append((position, position + len(word)))
            position += len(word)
        return spans

    def is_noun(self, word: str) -> bool:
        return _tags(word)[0][1].startswith("n")

    def is_person(self, name: str) -> bool:
        """Most surnames also begin ordinary words, so a surname alone is not enough."""
        tags = [tag for _, tag in _tags(name)]
        tagged = any(tag.startswith(("nr", "eng")) for tag in tags) or len(tags) == len(name) == 3
        likely = tagged or name[0] in "阿小老" or name.endswith(_TITLES) or name == name[0] * 2
        if name.endswith(("座", "氏", "族")) or name in _KIN:
            return False
        return likely and not words.listed(self.language, ("not_names", "jobs", "cities", "animals"), name)

    def is_name(self, word: str, first_word: str | None, evidence: tuple[str, ...]) -> bool:
        return all(tag in evidence for _, tag in _tags(word))

    def names_a_thing(self, phrase: str, last_word: str) -> bool:
        return any(tag[0] in "nvesljaitb" or word == "《" for word, tag in _tags(phrase))

    def topics(self, clause: str) -> Iterator[Span]:
        position = 0
        for word, tag in _tags(clause):
            named = tag in ("n", "ns", "nz", "nt", "vn") or (tag == "eng" and len(word) > 2)
            if len(word) > 1 and (named or words.listed(self.language, (*TOPIC_LISTS, "industries"), word)):
                yield position, position + len(word)
            position += len(word)


def _tags(text: str) -> list[tuple[str, str]]:
    """Words with jieba's tags: ns is a place, nr a person, nt and nz other names, n a noun, v a verb."""
    import rjieba  # Its dictionary takes 40 MB, which a process that meets no Chinese is spared.

    return list(rjieba.tag(text))


@cache
def _converter() -> OpenCC:
    return OpenCC("t2s")


@lru_cache(maxsize=8192)
def _simplified(character: str) -> str:
    return _converter().convert(character)[:1] if HAN.match(character) else character
