"""Detection on its own, for text that is not to be stored."""

from dataclasses import dataclass

from memoryhub.rules.bodies import Body, Mark, masked_text
from memoryhub.rules.scanning import scan
from memoryhub.services.base.actors import Actor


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
    return Redaction(
        level, categories, found.marks, masked_text(text, [mark for mark in found.marks if mark.level > 1])
    )
