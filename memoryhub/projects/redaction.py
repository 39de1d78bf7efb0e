"""Detection on its own, for text that is not to be stored."""

from dataclasses import dataclass
from uuid import UUID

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
    found = scan(Body({"content": text}), actor.policy)
    categories = sorted({*found.topics, *(mark.category for mark in found.marks)})
    level = max([1, *(actor.policy.treatment(name).level for name in categories)])
    masked = masked_text(text, [mark for mark in found.marks if mark.level > 1])
    return Redaction(level, categories, found.marks, masked)


def masked_id(actor: Actor, given: str, internal: UUID) -> str:
    """An id that a caller chose. It is personal in itself, so at clearance 0 ours stands in for it."""
    return redact(actor, given).masked if actor.clearance else f"#{internal.hex[:8]}"


def name_of(subject: Subject) -> str:
    if not subject.has_key:
        return f"#{subject.id.hex[:8]}"
    return masked_id(subject.actor, subject.user_id, subject.id)
