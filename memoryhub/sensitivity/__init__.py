"""Finds personal data, credentials and restricted topics in a text."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain

from memoryhub.language import for_rules
from memoryhub.sensitivity.categories import CATEGORIES, POSSIBLE_SECRET, is_certain_secret, is_credential
from memoryhub.sensitivity.credentials import credential_field, find_credentials
from memoryhub.sensitivity.custom import CustomRule, check_rule, find_custom
from memoryhub.sensitivity.folding import fold, label_words
from memoryhub.sensitivity.identifiers import find_addresses, find_identifiers
from memoryhub.sensitivity.spans import Span, merge
from memoryhub.sensitivity.topics import find_topics

__all__ = [
    "CATEGORIES",
    "POSSIBLE_SECRET",
    "CustomRule",
    "Detection",
    "Span",
    "check_rule",
    "detect",
    "is_certain_secret",
    "is_credential",
]


@dataclass(frozen=True)
class Detection:
    spans: tuple[Span, ...]
    topics: frozenset[str]


def detect(
    text: str,
    *,
    label: str = "",
    of_person: bool = False,
    under: Sequence[str] = (),
    custom: Sequence[CustomRule] = (),
    strictness: Mapping[str, int] | None = None,
) -> Detection:
    """Find the sensitive spans and restricted topics of `text`. Spans are sorted and never overlap.

    `label` names the field that holds the text, and counts as context. `of_person` says that the text
    describes a person, as a fact's value does. `under` is the title and headings of a document's passage.
    `strictness` ranks categories by a project's policy: where spans overlap, the highest names the result.
    """
    words = label_words(label) if label else ""
    folded = fold(text, prefix=f"{words}: " if words else "")
    # Addresses and topics depend on grammar. Cues such as 電話 mean the same in Japanese, so they see it all.
    known = replace(folded, cased=for_rules(folded.cased), lower=for_rules(folded.lower))
    found = chain(find_credentials(folded), find_identifiers(folded), find_addresses(known))
    spans = [Span(span.type, folded.original(span.start), folded.original(span.end)) for span in found]
    spans = _without_logins(spans, text)
    if words and (category := credential_field(words, text)):
        spans.insert(0, Span(category, len(text) - len(text.lstrip()), len(text.rstrip())))
    spans += find_custom(custom, text, folded)
    ranks = strictness or {}
    return Detection(
        merge((span for span in spans if span.start < span.end), lambda name: ranks.get(name, _rank(name))),
        find_topics(known, label=words, of_person=of_person, under=under),
    )


def _without_logins(spans: list[Span], text: str) -> list[Span]:
    """In `postgres://app:SECRET@db.example.com`, the password and the host are no e-mail address."""
    ends = {span.end for span in spans if is_credential(span.type)}
    return [
        span for span in spans if span.type != "email" or text.find("@", span.start, span.end) not in ends
    ]


def _rank(name: str) -> int:
    """Without a policy: certain secrets, then a project's own categories, then the rest by level."""
    if name not in CATEGORIES:
        return 4
    return 5 if is_certain_secret(name) else CATEGORIES[name].level
