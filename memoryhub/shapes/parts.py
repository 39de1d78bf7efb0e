"""What each part of a message's content is, whichever provider made it."""

from collections.abc import Mapping
from enum import Enum, auto
from typing import Any

from memoryhub.shapes import opaque
from memoryhub.shapes.names import listed

Fields = Mapping[str, Any]


class Part(Enum):
    TEXT = auto()
    REASONING = auto()
    CALL = auto()  # of a tool that the caller runs
    RESULT = auto()
    ATTACHMENT = auto()
    OTHER = auto()  # mostly a tool that the provider ran, whose call and result need no pairing


_BY_TYPE = {
    name: kind
    for kind in (Part.REASONING, Part.CALL, Part.RESULT, Part.ATTACHMENT)
    for name in listed("parts", kind.name.lower())
}
# Gemini's parts have no type. Its REST API spells their members one way, and its Python SDK another.
_BY_MEMBER = {
    "functionCall": Part.CALL,
    "function_call": Part.CALL,
    "functionResponse": Part.RESULT,
    "function_response": Part.RESULT,
    "inlineData": Part.ATTACHMENT,
    "inline_data": Part.ATTACHMENT,
    "fileData": Part.ATTACHMENT,
    "file_data": Part.ATTACHMENT,
}


def parts_of(content: Any) -> list[Any]:
    if isinstance(content, list):
        return content
    return [content] if content else []


def type_of(value: Any) -> str:
    name = value.get("type") if isinstance(value, Mapping) else None
    return name if isinstance(name, str) else ""


def kind_of(part: Any) -> Part:
    if isinstance(part, str):
        return Part.TEXT
    if not isinstance(part, Mapping) or part.get("providerExecuted"):
        return Part.OTHER
    if type_of(part) in _BY_TYPE:
        return _BY_TYPE[type_of(part)]
    if member := gemini_member(part):
        return _BY_MEMBER[member]
    if part.get("thought") is True:
        return Part.REASONING
    return Part.TEXT if isinstance(text_of(part), str) else Part.OTHER


def gemini_member(part: Fields) -> str | None:
    """The member in which a part of Gemini's holds its call, result or file."""
    return next((name for name in _BY_MEMBER if isinstance(part.get(name), Mapping)), None)


def text_of(part: Any) -> Any:
    if isinstance(part, str):
        return part
    return part.get("refusal") or part.get("text")


def typed_text(content: Any) -> str:
    """The text parts as one text, for a person to correct."""
    return "\n".join(text_of(part) for part in parts_of(content) if kind_of(part) is Part.TEXT)


def with_typed_text(content: Any, text: str) -> Any:
    """`content` with `text` in the place of its first text part, and no other. Files and results stay."""
    if not isinstance(content, list):
        return text
    others = [part for part in content if kind_of(part) is not Part.TEXT]
    for place, part in enumerate(content):
        if kind_of(part) is Part.TEXT:
            others.insert(place, text if isinstance(part, str) else {**part, "text": text})
            break
    return others


def words(content: Any) -> str:
    """What the speaker said: no reasoning, tool traffic or files."""
    said = (text_of(part) for part in parts_of(content) if kind_of(part) is Part.TEXT)
    return "\n".join(opaque.without_files(text, "\n") for text in said)
