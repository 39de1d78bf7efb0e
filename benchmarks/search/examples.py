"""Labelled queries for fitting: the data's own, and further ones derived from it by rule."""

import random
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from benchmarks.search.datasets import Conversation, Question
from benchmarks.search.offline import Indexed
from memoryhub.rules.language import HAN
from memoryhub.rules.search.matching import Matches
from memoryhub.rules.search.ranker import SEEDS, shortlist
from memoryhub.rules.search.terms import query_terms, terms

_KEYWORD_QUERIES = 30
_WORDS = re.compile(rf"[A-Za-z]{{4,}}|{HAN.pattern}{{2,3}}")


@dataclass
class Example:
    """`kind` is `asked`, `keywords`, `few` (memories), `unmentioned` or `few unmentioned`."""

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
    for question in unmentioned(conversation, others):
        yield _example("unmentioned", question, indexed)
        yield _example("few unmentioned", question, indexed, _few(question, indexed, chance))


def unmentioned(
    conversation: Conversation, others: Sequence[Conversation], count: int = 60
) -> list[Question]:
    """The data's own questions without evidence. If it has none, other people's, put to these speakers.

    People share subjects, so a borrowed question is kept only if it has a word that these people never used.
    """
    own = [question for question in conversation.questions if not question.evidence]
    if own or not conversation.speakers:
        return own
    used = {term for turn in conversation.turns for term in terms(f"{turn.name} {turn.text}")}
    borrowed = [
        _renamed(question.query, other.speakers, conversation.speakers)
        for other in others
        for question in other.questions
        if question.category == "single-hop" and _names_its_subject(question, other, used)
    ]
    chosen = random.Random(conversation.user_id).sample(borrowed, min(count, len(borrowed)))
    return [Question(query, frozenset()) for query in chosen]


def _names_its_subject(question: Question, source: Conversation, used: set[str]) -> bool:
    said = {term for turn in source.turns if turn.id in question.evidence for term in terms(turn.text)}
    names = set(terms(" ".join(source.speakers)))
    return any(
        weight == 1 and term in said - used - names for term, weight in query_terms(question.query).items()
    )


def _renamed(query: str, old: list[str], new: list[str]) -> str:
    names = dict(zip(old, new, strict=False))
    return re.sub(r"\w+", lambda word: names.get(word.group(), word.group()), query)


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
