from pydantic import BaseModel, Field

from memoryhub.api.operations import operation
from memoryhub.rules.inputs import Input, Text
from memoryhub.services.base.actors import Actor
from memoryhub.services.privacy import redaction


class TextToCheck(Input):
    text: Text


class Span(BaseModel):
    type: str
    start: int = Field(description="In code points of the text as sent.")
    end: int = Field(description="Exclusive.")


class Redacted(BaseModel):
    sensitivity: int
    categories: list[str]
    spans: list[Span]
    masked: str


@operation("POST /redact", writes=False)
def redact(actor: Actor, request: TextToCheck) -> Redacted:
    """Find and mask what is sensitive in a text. Nothing is stored."""
    found = redaction.redact(actor, request.text)
    spans = [Span(type=mark.category, start=mark.start, end=mark.end) for mark in found.marks]
    return Redacted(sensitivity=found.level, categories=found.categories, spans=spans, masked=found.masked)
