"""Labelled queries for fitting: the data's own, and further ones derived from it by rule."""

import random
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import timedelta

import numpy as np

from benchmarks.search.datasets import Conversation, Question, Turn
from benchmarks.search.offline import CachedEmbedder, Indexed
from benchmarks.search.unmentioned import about_strangers, absent_subjects, near_misses
from memoryhub.language import HAN
from memoryhub.language.terms import terms
from memoryhub.search.ranking.features import Candidates

_KEYWORD_QUERIES = 30
_WORDS = re.compile(rf"[A-Za-z]{{4,}}|{HAN.pattern}{{2,3}}")


@dataclass
class Example:
    kind: str
    question: Question
    candidates: list[Candidates]  # for the whole query, and then for each question in it
    evidence: np.ndarray  # for each row of the index
    person: str = ""

    @property
    def whole(self) -> Candidates:
        return self.candidates[0]

    @property
    def relevant(self) -> np.ndarray:
        return self.evidence[self.whole.rows]


def in_a_recall(person: Conversation, others: Sequence[Conversation], indexed: Indexed) -> Iterator[Example]:
    """Of the kinds `asked`, `keywords`, `absent`, `near miss`, `stranger`, `few` and `few, absent`."""
    chance = random.Random(person.user_id)
    asked = [question for question in person.questions if question.evidence]
    for question in asked:
        yield _example("asked", question, indexed)
    for question in chance.sample(asked, min(len(asked), 25)):
        yield _example("few", question, indexed, _few(question, indexed, chance))
    for question in _keyword_questions(person, chance, min(_KEYWORD_QUERIES, len(asked))):
        yield _example("keywords", question, indexed)
        yield _example("few", question, indexed, _few(question, indexed, chance))
    # People who share a language get the same questions, so one who asks little takes few.
    for bare, share in ((False, 1), (True, 3)):
        absent = absent_subjects(person, "a", bare=bare)
        for question in chance.sample(absent, min(len(absent), 2 * len(asked)) // share):
            yield _example("absent", question, indexed)
            yield _example("few, absent", question, indexed, _few(question, indexed, chance))
    for question in near_misses(person, others):
        yield _example("near miss", question, indexed)
    for question in about_strangers(person, others):
        yield _example("stranger", question, indexed)


def in_a_long_chat(person: Conversation, indexed: Indexed) -> Iterator[Example]:
    """Among more memories, chance matches are better, and the score has to allow for it."""
    for question in person.questions:
        if question.evidence:
            yield _example("long", question, indexed)
    for question in absent_subjects(person, "a"):
        yield _example("long, absent", question, indexed)


def in_the_loop(
    person: Conversation, unrelated: Sequence[Question], embedder: CachedEmbedder
) -> Iterator[Example]:
    """Each question is stored before it is asked, and stays. Of the kinds `loop` and `loop, few`."""
    chance = random.Random(person.user_id)
    questions = [*person.questions, *unrelated]
    chance.shuffle(questions)
    later = person.turns[-1].occurred_at + timedelta(days=365)
    said = [Turn(f"q{n}", f"q{n}", "user", None, each.query, later) for n, each in enumerate(questions)]
    indexed = Indexed([*person.turns, *said], embedder)
    for number, question in enumerate(questions):
        visible = np.arange(indexed.corpus.size) < len(person.turns) + number
        yield _example("loop", question, indexed, visible)
        if number % 4 == 0:
            yield _example("loop, few", question, indexed, visible & _few(question, indexed, chance))


def _keyword_questions(person: Conversation, chance: random.Random, count: int) -> Iterator[Question]:
    """A word or two from any turn, whoever said it and however: the turns that hold them are the evidence."""
    for turn in chance.sample(person.turns, count):
        words = [word for word in _WORDS.findall(turn.text) if len(terms(f"{word} x")) > 1]
        picked = chance.sample(words, min(len(words), chance.randint(1, 3)))
        wanted = set(terms(" ".join(picked)))
        holders = frozenset(each.id for each in person.turns if all(word in each.text for word in picked))
        if wanted and len(holders) <= 2:
            yield Question(" ".join(picked), holders)


def _few(question: Question, indexed: Indexed, chance: random.Random) -> np.ndarray:
    """A person who has only just started: the evidence and a handful of other turns."""
    visible = indexed.rows_of(question.evidence)
    visible[chance.sample(range(len(visible)), chance.choice([1, 2, 4, 8, 16]))] = True
    visible[0] = True
    return visible


def _example(kind: str, question: Question, indexed: Indexed, visible: np.ndarray | None = None) -> Example:
    return Example(
        kind, question, indexed.candidates(question.query, visible), indexed.rows_of(question.evidence)
    )
