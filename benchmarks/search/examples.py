"""Labelled queries for fitting: the data's own, and further ones derived from it by rule."""

import random
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from benchmarks.search.datasets import Conversation, Question
from benchmarks.search.offline import Indexed
from benchmarks.search.unmentioned import about_strangers, absent_subjects, near_misses
from memoryhub.rules.language import HAN
from memoryhub.rules.search.matching import Matches
from memoryhub.rules.search.ranker import SEEDS, shortlist
from memoryhub.rules.search.terms import terms

_KEYWORD_QUERIES = 30
_WORDS = re.compile(rf"[A-Za-z]{{4,}}|{HAN.pattern}{{2,3}}")


@dataclass
class Example:
    """`kind` is `asked`, `keywords`, `absent`, `near miss` or `stranger`, or starts `few` or `long`."""

    kind: str
    question: Question
    matches: Matches
    rows: np.ndarray
    relevant: np.ndarray


def examples(
    conversation: Conversation, others: Sequence[Conversation], indexed: Indexed
) -> Iterator[Example]:
    chance = random.Random(conversation.user_id)
    asked = [question for question in conversation.questions if question.evidence]
    for question in asked:
        yield _example("asked", question, indexed)
    for question in chance.sample(asked, min(len(asked), 25)):
        yield _example("few", question, indexed, _few(question, indexed, chance))
    for question in _keyword_questions(conversation, chance, min(_KEYWORD_QUERIES, len(asked))):
        yield _example("keywords", question, indexed)
        yield _example("few", question, indexed, _few(question, indexed, chance))
    # People who share a language get the same questions, so one who asks little takes few.
    for bare, share in ((False, 1), (True, 3)):
        absent = absent_subjects(conversation, "a", bare=bare)
        for question in chance.sample(absent, min(len(absent), 2 * len(asked)) // share):
            yield _example("absent", question, indexed)
            yield _example("few, absent", question, indexed, _few(question, indexed, chance))
    for question in near_misses(conversation, others):
        yield _example("near miss", question, indexed)
    for question in about_strangers(conversation, others):
        yield _example("stranger", question, indexed)


def in_a_long_chat(conversation: Conversation, indexed: Indexed) -> Iterator[Example]:
    """Among more memories, chance matches are better, and the score has to allow for it."""
    for question in conversation.questions:
        if question.evidence:
            yield _example("long", question, indexed)
    for question in absent_subjects(conversation, "a"):
        yield _example("long, absent", question, indexed)


def _keyword_questions(conversation: Conversation, chance: random.Random, count: int) -> Iterator[Question]:
    """A word or two from any turn, whoever said it and however: the turns that hold them are the evidence."""
    for turn in chance.sample(conversation.turns, count):
        words = [word for word in _WORDS.findall(turn.text) if len(terms(f"{word} x")) > 1]
        picked = chance.sample(words, min(len(words), chance.randint(1, 3)))
        wanted = set(terms(" ".join(picked)))
        holders = frozenset(
            each.id for each in conversation.turns if all(word in each.text for word in picked)
        )
        if wanted and len(holders) <= 2:
            yield Question(" ".join(picked), holders)


def _few(question: Question, indexed: Indexed, chance: random.Random) -> np.ndarray:
    """A person who has only just started: the evidence and a handful of other turns."""
    visible = np.array([turn.id in question.evidence for turn in indexed.turns])
    visible[chance.sample(range(len(visible)), chance.choice([1, 2, 4, 8, 16]))] = True
    return visible


def _example(kind: str, question: Question, indexed: Indexed, visible: np.ndarray | None = None) -> Example:
    matches = indexed.match(question.query, visible)
    rows = shortlist(matches, matches.visible, SEEDS)
    relevant = np.array([indexed.turns[row].id in question.evidence for row in rows])
    return Example(kind, question, matches, rows, relevant)
