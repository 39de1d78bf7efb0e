"""From what detection finds and a policy, to how sensitive a memory is and what may be stored."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from memoryhub.core import told_topics
from memoryhub.core.bodies import MASK_LEVELS, MENTION_MASK, Body, Mark, masked_text
from memoryhub.core.leaves import Fields, Leaf, leaves, occurrences, rewritten, spliced, whole_words
from memoryhub.core.policy import Policy
from memoryhub.errors import Rejected
from memoryhub.language import sentences
from memoryhub.sensitivity import CATEGORIES, POSSIBLE_SECRET, Detection, Span, detect, is_credential
from memoryhub.sensitivity.masking import FULL_MASK
from memoryhub.sensitivity.spans import merge

_PLAIN_NAME = re.compile(r"[a-z_]{1,24}")
_PROSE = ("content", "text", "arguments", "refusal", "thinking", "reasoning", "reasoning_content")

_Detections = dict[tuple[str, str, bool, tuple[str, ...]], Detection]  # by the arguments of `detect_in`
_remembered: ContextVar[tuple[Policy, _Detections] | None] = ContextVar("remembered", default=None)


@dataclass(frozen=True)
class Findings:
    marks: list[Mark]
    topics: dict[str, set[int]]  # the leaves that each restricted topic is in


def scan(body: Body, policy: Policy) -> Findings:
    findings = Findings([], {})
    every = leaves(body.fields)
    for topic, told in told_topics.sentences_of(body).items():
        holding = [leaf for leaf in every if any(sentence in leaf.text for sentence in told)]
        reworded = (leaf for leaf in every if leaf.field in ("content", "value") and leaf.label)
        findings.topics[topic] = {leaf.number for leaf in holding or reworded}
    for leaf in every:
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


@contextmanager
def remembering(policy: Policy) -> Iterator[None]:
    """Within the block, the rules read each text once under this policy."""
    token = _remembered.set((policy, {}))
    try:
        yield
    finally:
        _remembered.reset(token)


def detect_in(
    text: str, policy: Policy, *, label: str = "", of_person: bool = False, under: Sequence[str] = ()
) -> Detection:
    remembered = _remembered.get()
    known = remembered[1] if remembered and remembered[0] is policy else {}
    asked = (text, label, of_person, tuple(under))
    if asked not in known:
        known[asked] = detect(
            text,
            label=label,
            of_person=of_person,
            under=under,
            custom=policy.custom_rules,
            strictness=policy.strictness,
        )
    return known[asked]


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
    if leaf.field == "clause" and "role" not in body.fields:
        return _read_clause(leaf.text, body.fields, policy)
    if leaf.field == "key":
        found = detect_in(leaf.text.replace("_", " "), policy, of_person=True)
        return found if found.spans else Detection(detect_in(leaf.text, policy).spans, found.topics)
    if leaf.field == "text" and "headings" in body.fields:
        return detect_in(leaf.text, policy, under=[body.fields["title"], *body.fields["headings"]])
    in_a_message = "role" in body.fields and leaf.field not in ("name", "tags")
    named = leaf.field == "metadata" or (in_a_message and leaf.label not in _PROSE)
    return detect_in(leaf.text, policy, label=leaf.label if named else "")


def _read_clause(clause: str, fact: Fields, policy: Policy) -> Detection:
    """A clause repeats the value, which may be sensitive only because of its key."""
    value = fact["value"]
    of_value = detect_in(value, policy, label=fact["key"], of_person=True)
    if clause == value:
        return of_value
    own = detect_in(clause, policy, of_person=True)
    spans = list(own.spans)
    for span in of_value.spans:
        repeats = re.finditer(re.escape(value[span.start : span.end]), clause, re.IGNORECASE)
        found = [Span(span.type, *repeat.span()) for repeat in repeats]
        is_reworded = not found and all(each.type != span.type for each in own.spans)
        spans += [Span(span.type, 0, len(clause))] if is_reworded else found
    return Detection(tuple(spans), own.topics | of_value.topics)


DECLARED = "declared"  # the gate of a level that the caller gave and no span explains


@dataclass(frozen=True)
class Classification:
    level: int
    floor: int  # the clearance needed to see any of it
    span_level: int  # the clearance needed to see all of its spans
    categories: list[str]
    gates: list[str]  # what raised the floor


def classify(
    body: Body, policy: Policy, *, base: int, lowered_to: int | None = None, refuse: bool = True
) -> Classification:
    """Redact `body` where the policy says so, set its marks, and grade it.

    `base` is the declared level, or the usual one for the kind. Without `refuse`, text that is
    already stored and would now be rejected is redacted instead.
    """
    findings = scan(body, policy)
    if refuse:
        _refuse_rejected(body, findings, policy)
    if _redact(body, findings, policy):
        findings = scan(body, policy)
    cap = 3 if lowered_to is None else lowered_to
    marks = [mark._replace(level=min(mark.level, cap)) for mark in findings.marks]
    topics = {name: policy.treatment(name).level for name in (*findings.topics, *body.topics)}
    others = {name: policy.treatment(name).level for name in {*body.redacted, *(m.category for m in marks)}}
    gates = {name: level for name, level in topics.items() if level > 1}
    # A guess at a secret does not explain why the writer declared a level.
    explained = [mark.level for mark in findings.marks if mark.category != POSSIBLE_SECRET]
    if base > max([1, *topics.values(), *explained]):
        gates[DECLARED] = base
    if body.raised:  # No consent opens it, and no span explains it.
        gates[DECLARED] = max(gates.get(DECLARED, 0), *body.raised.values())
    level = min(cap, max([base, *gates.values(), *topics.values(), *others.values()]))
    floor = min(level, max([1, *gates.values()]))
    body.marks = [mark for mark in marks if mark.level > 1] + _mention_marks(body)
    span_level = max((mark.level for mark in body.marks), default=0)
    gate_names = sorted(gates) if floor > 1 else []
    return Classification(level, floor, span_level, sorted(topics | others), gate_names)


def credentials_in(body: Body, policy: Policy) -> dict[str, str]:
    """The credentials that `body` holds, so that a bare repeat of one can be treated alike."""
    texts = [leaf.text for leaf in leaves(body.fields)]
    marks = (mark for mark in scan(body, policy).marks if is_credential(mark.category))
    return {texts[m.leaf][m.start : m.end]: m.category for m in marks if m.end - m.start >= 6}


def _refuse_rejected(body: Body, findings: Findings, policy: Policy) -> None:
    places = [(mark.category, mark.leaf) for mark in findings.marks]
    topics = [(topic, found) for topic, found in findings.topics.items() if topic not in body.spared]
    for category, leaf in places + [(topic, min(found)) for topic, found in topics]:
        if policy.treatment(category).action == "reject":
            field = leaves(body.fields)[leaf].field
            raise Rejected(f"{field} holds '{category}', which this project's policy rejects.", field=field)


def _redact(body: Body, findings: Findings, policy: Policy) -> bool:
    def unwanted(category: str) -> bool:
        return policy.treatment(category).action in ("redact", "reject") and category not in body.spared

    marks = [mark for mark in findings.marks if unwanted(mark.category)]
    topics = {topic: found for topic, found in findings.topics.items() if unwanted(topic)}
    told = told_topics.sentences_of(body) if topics else {}
    by_leaf: dict[int, list[Mark]] = {}
    for mark in marks:
        by_leaf.setdefault(mark.leaf, []).append(mark)

    def without(leaf: Leaf) -> str:
        text = masked_text(leaf.text, by_leaf.get(leaf.number, []))
        here = {topic for topic, found in topics.items() if leaf.number in found}
        sentences_told = [sentence for topic in here for sentence in told.get(topic, ())]
        return _without_topics(text, here, sentences_told, policy) if here else text

    body.known = {value: category for value, category in body.known.items() if not unwanted(category)}
    if marks or topics:
        body.fields = rewritten(body.fields, without)
        body.redacted = sorted({*body.redacted, *topics, *(mark.category for mark in marks)})
    return bool(marks or topics)


def _without_topics(text: str, topics: set[str], told: list[str], policy: Policy) -> str:
    """Mask the sentences that touch the topics. If that does not remove them, mask the whole text."""
    if any(sentence not in text for sentence in told):
        return FULL_MASK
    found = [at for at in sentences(text) if detect_in(text[at[0] : at[1]], policy).topics & topics]
    found += [at for sentence in told for at in occurrences(sentence, text)]
    rest = spliced(text, ((start, end, FULL_MASK) for start, end in found))
    return FULL_MASK if rest == text or detect_in(rest, policy).topics & topics else rest


def _mention_marks(body: Body) -> list[Mark]:
    return [
        Mark(leaf.number, start, end, MENTION_MASK, level)
        for leaf in (leaves(body.fields) if body.mention_masks else ())
        for rule, level in MASK_LEVELS.items()
        for text in sorted(body.texts_under(rule))
        for start, end in whole_words(text, leaf.text)
    ]
