"""A stored message as text to search and show, and as tokens."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from memoryhub.language.tokens import ATTACHMENT_TOKENS, MESSAGE_OVERHEAD, Counter
from memoryhub.shapes import forms, opaque
from memoryhub.shapes.names import listed
from memoryhub.shapes.opaque import Place
from memoryhub.shapes.parts import Fields, Part, kind_of, parts_of, text_of, type_of

FILE_SIGN = "📎"  # stands for a file in any language
_UNSENT = listed("members", "unsent") | listed("members", "beside")
_MEDIA_TYPES = listed("opaque", "media_types")
_PROTOCOL = (listed("opaque", "ids") - {"tool_name", "toolName"}) | _MEDIA_TYPES | {"state", "status"}
_SETTINGS = frozenset({"cache_control", "callProviderMetadata", "providerMetadata", "providerOptions"})


def message_text(fields: Fields) -> str:
    """Its words, tool calls, results and text documents. Reasoning is left out."""
    lines = [part_text(part) for part in parts_of(fields.get("content"))]
    if forms.is_item(fields) and fields["role"] == "assistant" and type_of(fields) != "reasoning":
        lines.append(_values({name: fields[name] for name in fields if name not in _UNSENT | {"content"}}))
    lines += [_values(call) for call in fields.get("tool_calls") or parts_of(fields.get("function_call"))]
    if not any(lines):
        lines = [_spoken_instead(fields)]
    return "\n".join(filter(None, lines))


def part_text(part: Any) -> str:
    kind = kind_of(part)
    if kind is Part.TEXT:
        return opaque.without_files(text_of(part), FILE_SIGN)
    if kind is Part.ATTACHMENT:
        return _document_text(part)
    return "" if kind is Part.REASONING else _values(part)


def attachments(fields: Fields) -> int:
    """How many images, sounds and files it has beside its words."""
    parts = parts_of(fields.get("content"))
    total = sum(kind_of(part) is Part.ATTACHMENT for part in parts) + len(parts_of(fields.get("images")))
    return total + 1 if type_of(fields) == "image_generation_call" else total


def message_tokens(fields: Fields, count: Counter) -> int:
    """What it costs in a request. Opaque data is free, except that each file costs as a small image does."""
    total = MESSAGE_OVERHEAD + ATTACHMENT_TOKENS * len(parts_of(fields.get("images")))
    for part in parts_of(fields.get("content") or _spoken_instead(fields)):
        total += _part_tokens(part, count)
    total += sum(_json_tokens(call, Place(), count) for call in fields.get("tool_calls") or ())
    for name, value in fields.items():
        if name not in _UNSENT and name not in ("content", "tool_calls", "images") and value:
            total += _json_tokens(value, Place().member(fields, name), count)
    return total


def _spoken_instead(fields: Fields) -> str:
    """A refusal has no content, and nor has a spoken reply that an earlier release stored."""
    audio = fields.get("audio")
    said = fields.get("refusal") or (audio.get("transcript") if isinstance(audio, Mapping) else None)
    return said if isinstance(said, str) else ""


def _values(value: Any) -> str:
    return " ".join(_readable_values(value, Place()))


def _readable_values(value: Any, place: Place) -> Iterator[str]:
    if isinstance(value, str):
        is_protocol = not place.free and place.label in _PROTOCOL
        names_a_tool = place.label in ("name", "tool_name", "toolName")
        if value and not is_protocol and (names_a_tool or not opaque.is_opaque(value, place)):
            yield opaque.without_files(value, FILE_SIGN)
    elif isinstance(value, int | float) and not isinstance(value, bool) and place.free:
        yield str(value)
    elif isinstance(value, list):
        for member in value:
            yield from _readable_values(member, place)
    elif isinstance(value, Mapping) and not place.free and kind_of(value) is Part.ATTACHMENT:
        yield _document_text(value) or FILE_SIGN
    elif isinstance(value, Mapping):
        for name, member in value.items():
            if place.free or name not in _SETTINGS:
                yield from _readable_values(member, place.member(value, name))


def _document_text(part: Fields) -> str:
    """A document may be plain text, which the model reads as it does any other."""
    source = part.get("source")
    if type_of(source) in ("text", "content"):
        return _values(source)
    text = part.get("text")
    return text if isinstance(text, str) else ""


def _part_tokens(part: Any, count: Counter) -> int:
    if kind_of(part) is Part.TEXT:
        return _json_tokens(text_of(part), Place(), count)
    if type_of(part) == "tool_result":  # The model reads its text as it is, with no JSON escapes.
        inner = sum(_part_tokens(each, count) for each in parts_of(part.get("content")))
        return inner + _json_tokens({**part, "content": None}, Place(), count)
    return _json_tokens(part, Place(), count)


def _json_tokens(value: Any, place: Place, count: Counter) -> int:
    files: list[Any] = []
    left = _without_opaque(value, place, files)
    text = left if isinstance(left, str) else json.dumps(left, ensure_ascii=False)
    return (count(text) if text else 0) + ATTACHMENT_TOKENS * len(files)


def _without_opaque(value: Any, place: Place, files: list[Any]) -> Any:
    """What a model reads of `value`. Each file that is taken out is added to `files`."""
    if isinstance(value, str):
        if len(value) > 64 and opaque.is_opaque(value, place):  # A short id is read as text.
            return ""
        found = opaque.files_in(value)
        files += found
        return opaque.without_files(value, " ") if found else value
    if isinstance(value, list):
        return [_without_opaque(member, place, files) for member in value]
    if not isinstance(value, Mapping):
        return value
    if not place.free and kind_of(value) is Part.ATTACHMENT:
        files.append(value)
        return _document_text(value)
    return {
        name: _without_opaque(member, place.member(value, name), files)
        for name, member in value.items()
        if place.free or (member is not None and name not in _SETTINGS)
    }
