"""Runs detection over every leaf of a memory, under a project's policy."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from memoryhub.core.bodies import Body, Mark
from memoryhub.core.leaves import Leaf, leaves, occurrences, whole_words
from memoryhub.core.policy import Policy
from memoryhub.sensitivity import CATEGORIES, POSSIBLE_SECRET, Detection, Span, detect
from memoryhub.sensitivity.masking import FULL_MASK
from memoryhub.sensitivity.spans import merge

_PLAIN_NAME = re.compile(r"[a-z_]{1,24}")
_PROSE = ("content", "text", "arguments", "refusal", "thinking", "reasoning", "reasoning_content")


@dataclass(frozen=True)
class Findings:
    marks: list[Mark]
    topics: dict[str, set[int]]  # the leaves that each restricted topic is in


def scan(body: Body, policy: Policy) -> Findings:
    findings = Findings([], {})
    for leaf in leaves(body.fields):
        found = _read(leaf, body, policy)
        inherited = _inherited(body.known, leaf.text)
        spans = merge([*found.spans, *inherited], lambda name: policy.strictness.get(name, 0))
        for span in spans:
            if leaf.text[span.start : span.end] != FULL_MASK:
                level = policy.treatment(span.type).level
                findings.marks.append(Mark(leaf.number, span.start, span.end, span.type, level))
        for topic in found.topics | {span.type for span in spans if is_topic(span.type)}:
            findings.topics.setdefault(topic, set()).add(leaf.number)
    return findings


def is_topic(category: str) -> bool:
    return category in CATEGORIES and CATEGORIES[category].topic


def detect_in(text: str, policy: Policy, *, label: str = "", of_person: bool = False) -> Detection:
    return detect(
        text, label=label, of_person=of_person, custom=policy.custom_rules, strictness=policy.strictness
    )


def _inherited(known: dict[str, str], text: str) -> Iterator[Span]:
    """A possible secret may be a short word, which counts only where it stands alone."""
    for value, category in known.items():
        places = whole_words(value, text) if category == POSSIBLE_SECRET else occurrences(value, text)
        yield from (Span(category, start, end) for start, end in places)


def _read(leaf: Leaf, body: Body, policy: Policy) -> Detection:
    if not leaf.text or (not leaf.label and _PLAIN_NAME.fullmatch(leaf.text) and not policy.custom_rules):
        return Detection((), frozenset())
    if leaf.field == "value":
        return detect_in(leaf.text, policy, label=body.fields["key"], of_person=True)
    if leaf.field == "key":
        found = detect_in(leaf.text.replace("_", " "), policy, of_person=True)
        return found if found.spans else Detection(detect_in(leaf.text, policy).spans, found.topics)
    in_a_message = "role" in body.fields and leaf.field not in ("name", "tags")
    named = leaf.field == "metadata" or (in_a_message and leaf.label not in _PROSE)
    return detect_in(leaf.text, policy, label=leaf.label if named else "")
