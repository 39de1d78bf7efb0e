"""Questions that a person's memories cannot answer."""

import json
import random
import re
from collections.abc import Sequence

from benchmarks.search.datasets import OWN_DATA, Conversation, Question
from memoryhub.language import language_of
from memoryhub.language.terms import query_terms, terms

_BORROWED = 30
_OWN_GRAMMAR = {
    "{name}'s": "my",
    "does {name}": "do I",
    "has {name}": "have I",
    "Has {name}": "Have I",
    "{name}": "I",
}


def absent_subjects(person: Conversation, part: str, *, bare: bool = False) -> list[Question]:
    """Questions from set `part`, "a" or "b", on subjects for which the person never used a word.

    With `bare`, the query is only the name of the subject.
    """
    language = language_of(" ".join(question.query for question in person.questions[:20]))
    used = _terms_used(person)
    lines = (OWN_DATA / f"unmentioned-{part}.{language}.jsonl").read_text(encoding="utf-8").splitlines()
    kept = [
        each for each in map(json.loads, lines) if not any(set(terms(w)) <= used for w in each["subject"])
    ]
    queries = (
        each["subject"][0] if bare else _put_to(person, each["query"], number, language)
        for number, each in enumerate(kept)
    )
    return [Question(query, frozenset()) for query in queries]


def near_misses(person: Conversation, others: Sequence[Conversation]) -> list[Question]:
    """Questions close to what the person did talk about: the data's own, or other people's, renamed.

    People share subjects, so a borrowed question is kept only if its answer has a word that is new here.
    """
    own = [question for question in person.questions if not question.evidence]
    if own or not person.speakers:
        return own
    used = _terms_used(person)
    borrowed = [
        _renamed(question.query, dict(zip(other.speakers, person.speakers, strict=False)))
        for other in others
        for question in other.questions
        if question.category == "single-hop" and _has_new_word(question, other, used)
    ]
    return _some_of(borrowed, person)


def about_strangers(person: Conversation, others: Sequence[Conversation]) -> list[Question]:
    """Other conversations' questions, unchanged, about speakers whom this person never named."""
    used = _terms_used(person) | set(terms(" ".join(person.speakers)))
    borrowed = [
        question.query
        for other in others
        for question in other.questions
        if (named := [name for name in other.speakers if name in question.query])
        and used.isdisjoint(terms(" ".join(named)))
    ]
    return _some_of(borrowed, person)


def _some_of(borrowed: list[str], person: Conversation) -> list[Question]:
    chosen = random.Random(person.user_id).sample(borrowed, min(_BORROWED, len(borrowed)))
    return [Question(query, frozenset()) for query in chosen]


def _terms_used(person: Conversation) -> set[str]:
    return {term for turn in person.turns for term in terms(turn.text)}


def _put_to(person: Conversation, template: str, number: int, language: str) -> str:
    if person.speakers:
        return template.format(name=person.speakers[number % len(person.speakers)])
    for third, first in _OWN_GRAMMAR.items() if language == "en" else [("{name}", "我")]:
        template = template.replace(third, first)
    return template


def _has_new_word(question: Question, source: Conversation, used: set[str]) -> bool:
    said = {term for turn in source.turns if turn.id in question.evidence for term in terms(turn.text)}
    new = said - used - set(terms(" ".join(source.speakers)))
    return any(weight == 1 and term in new for term, weight in query_terms(question.query).items())


def _renamed(query: str, names: dict[str, str]) -> str:
    return re.sub(r"\w+", lambda word: names.get(word.group(), word.group()), query)
