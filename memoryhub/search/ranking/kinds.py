"""Knows that a beagle is a pet, so that a question about pets finds a memory that names only the dog."""

from collections import defaultdict
from collections.abc import Collection
from functools import cache

from memoryhub.language import LANGUAGES
from memoryhub.language.terms import terms

# The terms that a text must all have, to hold a word or a phrase.
Phrase = frozenset[str]

_MOST_KINDS = 4


def _kinds_named(query_terms: Collection[str]) -> dict[Phrase, list[Phrase]]:
    """The instances of each kind among the terms, so that "pet" finds a memory that says only "beagle"."""
    named = [
        (name, members)
        for term in query_terms
        for name, members in _by_one_term().get(term, {}).items()
        if all(each in query_terms for each in name)
    ]
    return dict(named[:_MOST_KINDS])


@cache
def _by_one_term() -> dict[str, dict[Phrase, list[Phrase]]]:
    names: dict[str, list[Phrase]] = defaultdict(list)
    members: dict[str, list[Phrase]] = defaultdict(list)
    for language in LANGUAGES:
        for kind, lists in language.data("kinds").items():
            names[kind] += _listed_phrases(lists["names"])
            members[kind] += _listed_phrases(lists["members"])
    found: dict[str, dict[Phrase, list[Phrase]]] = defaultdict(dict)
    for kind, own_names in names.items():
        for name in own_names:
            found[min(name)].setdefault(name, []).extend(members[kind])
    return dict(found)


def _listed_phrases(listed: str) -> list[Phrase]:
    phrases = (terms(entry.strip()) for entry in listed.split(",") if entry.strip())
    # The pairs of a Chinese word imply its single characters.
    return [frozenset([term for term in phrase if len(term) > 1] or phrase) for phrase in phrases if phrase]
