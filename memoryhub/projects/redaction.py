"""Detection on its own, for text that is not to be stored."""

from dataclasses import dataclass
from uuid import UUID

from memoryhub.core import told_topics
from memoryhub.core.actors import Actor
from memoryhub.core.bodies import Body, Mark, masked_text
from memoryhub.core.classification import scan
from memoryhub.core.people import Subject


@dataclass(frozen=True)
class Redaction:
    level: int
    categories: list[str]
    marks: list[Mark]
    masked: str


def redact(actor: Actor, text: str) -> Redaction:
    """Under the project's policy. A topic has no span, so it raises the level and masks nothing."""
    actor.require("read", "write")
    body = Body({"role": "user", "content": text})
    told_topics.read(body)
    found = scan(body, actor.policy)
    categories = sorted({*found.topics, *(mark.category for mark in found.marks)})
    level = max([1, *(actor.policy.treatment(name).level for name in categories)])
    return Redaction(level, categories, found.marks, _masked(text, found.marks))


def masked_id(actor: Actor, given: str, internal: UUID) -> str:
    """An id that a caller chose. It is personal in itself, so at clearance 0 ours stands in for it."""
    if not actor.clearance:
        return short_id(internal)
    actor.require("read", "write")
    return _masked(given, scan(Body({"content": given}), actor.policy).marks)


def masked_user_id(subject: Subject) -> str:
    if not subject.has_key:
        return short_id(subject.id)
    return masked_id(subject.actor, subject.user_id, subject.id)


def name_of(subject: Subject) -> str:
    """What staff call a person. Masks and stray spaces make two ids look alike, so ours is then added."""
    shown, ours = masked_user_id(subject), short_id(subject.id)
    if shown == ours or shown == " ".join(subject.user_id.split()) == subject.user_id:
        return shown
    return f"{shown} {ours}"


def short_id(internal: UUID) -> str:
    return f"#{internal.hex[:8]}"


def _masked(text: str, marks: list[Mark]) -> str:
    return masked_text(text, [mark for mark in marks if mark.level > 1])
