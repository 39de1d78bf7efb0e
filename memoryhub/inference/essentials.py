"""Finds what an agent must never miss: allergies, drugs to avoid, access needs and standing instructions.

A logistic regression reads each sentence, by its words, parts of words and the cues in each language's
file. It needs no embedder, so a message is known for what it is when it is written.
`python -m benchmarks essentials` trains it.
"""

import re
import zlib
from collections.abc import Iterator
from functools import cache
from importlib.resources import files
from itertools import combinations, pairwise
from typing import Literal

import numpy as np

from memoryhub.language import HAN, language_of, sentences
from memoryhub.language.cues import load_cues

Kind = Literal["warning", "instruction"]
KINDS: tuple[Kind, ...] = ("warning", "instruction")
FACT_KEYS = ("allergy", "dietary_restriction", "access_need", "precaution", "instruction", "reply_language")
WEIGHTS_FILE = "essentials.npy"
SLOTS = 2**16  # features are hashed into these; slot 0 is the bias

# A false alarm stays in every prompt, so a reading that is only likely needs a cue to support it.
_SURE, _PROBABLE, _LIKELY = 0.75, 0.5, 0.12
_WARNING_CUES = {"allergy", "access", "medicine", "reaction"}
_SHORT_MESSAGE = 200  # read and quoted whole, since one sentence may lean on the next
# A longer message is mostly something pasted, with the person's own words at either end.
_LONG_MESSAGE = 600
_SENTENCES_AT_AN_END = 2
_LONGEST_SENTENCE = 400
_CUE_VALUE = 0.3
_TOKEN = re.compile(rf"[a-z]+|\d+|{HAN.pattern}|[?？]")
_PASTE_BEGINS = re.compile(r"[:：\n]")


def find(text: str) -> tuple[Kind, str] | None:
    """What kind of essential a person's message states, and the words of it that do."""
    own = _own_words(text)
    passages = list(_sentences(own))
    if len(passages) > 1 and len(own) <= _SHORT_MESSAGE:
        passages.append(own)
    kinds = [_kinds_of(passage) for passage in passages]
    for kind in KINDS:
        if kind == "instruction" and (len(text) > _LONG_MESSAGE or _sets_a_role(text)):
            break  # The rules of a long brief or of a game are for that one task.
        found = [each for each, its in zip(passages, kinds, strict=True) if kind in its]
        if found:
            return kind, own.strip() if len(own) <= _SHORT_MESSAGE else " … ".join(found)
    return None


def telling_part(text: str) -> str:
    """The sentences that state an essential by themselves, or all of the text if none does."""
    return " ".join(filter(_kinds_of, _sentences(text))) or text


def features(sentence: str) -> tuple[np.ndarray, np.ndarray]:
    """Slots, and the value in each."""
    tokens = ["^", *_TOKEN.findall(sentence.lower().replace("'", "").replace("’", ""))]
    words = {*tokens, *map(" ".join, pairwise(tokens))}
    for word in (f"<{token}>" for token in tokens if len(token) > 3):
        words.update(f"#{word[at : at + 4]}" for at in range(len(word) - 3))
    cues = load_cues("essentials", language_of(sentence))
    heard = sorted(name for name, cue in cues.items() if cue.search(sentence))
    heard += map("+".join, combinations(heard, 2))
    slots = [1 + zlib.crc32(name.encode()) % (SLOTS - 1) for name in (*words, *(f"@{cue}" for cue in heard))]
    values = [len(words) ** -0.5] * len(words) + [_CUE_VALUE] * len(heard)
    return np.array([0, *slots]), np.array([1.0, *values])


def _kinds_of(sentence: str) -> list[Kind]:
    slots, values = features(sentence)
    chances = (1 + np.tanh(values @ _weights()[slots] / 2)) / 2
    cues = load_cues("essentials", language_of(sentence))
    heard = (
        {name for name, cue in cues.items() if cue.search(sentence)} if chances.max() >= _LIKELY else set()
    )
    return [kind for kind, chance in zip(KINDS, chances, strict=True) if chance >= _least_chance(kind, heard)]


def _least_chance(kind: Kind, heard: set[str]) -> float:
    if kind == "warning":
        return _LIKELY if heard & _WARNING_CUES else _PROBABLE
    if "order" in heard or {"for_good", "about_replies"} <= heard:
        return _LIKELY
    return _PROBABLE if heard & {"for_good", "about_replies"} else _SURE


@cache
def _weights() -> np.ndarray:
    with files(__package__).joinpath(WEIGHTS_FILE).open("rb") as file:
        return np.load(file).astype(np.float32)


def _sets_a_role(text: str) -> bool:
    return bool(load_cues("essentials", language_of(text))["role"].search(text))


def _own_words(text: str) -> str:
    """Up to where code, a story or a text to work on begins."""
    text = text.partition("```")[0]
    task = load_cues("essentials", language_of(text))["not_their_own"].search(text[:_LONG_MESSAGE])
    paste = _PASTE_BEGINS.search(text, task.end()) if task else None
    return text[: paste.start()] if paste else text


def _sentences(text: str) -> Iterator[str]:
    if len(text) <= _LONG_MESSAGE:
        spoken = [text[start:end] for start, end in sentences(text)]
    else:
        opening, ending = text[:_LONG_MESSAGE], text[-_LONG_MESSAGE:]
        spoken = [opening[start:end] for start, end in sentences(opening)[:_SENTENCES_AT_AN_END]]
        spoken += [ending[start:end] for start, end in sentences(ending)[-_SENTENCES_AT_AN_END:]]
    return (each for each in dict.fromkeys(spoken) if len(each) <= _LONGEST_SENTENCE and each[0] != ">")
