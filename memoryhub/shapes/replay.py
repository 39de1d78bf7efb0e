"""A stored message as its provider takes it in the next request."""

import re
import time
from collections.abc import Mapping
from typing import Any

from memoryhub.shapes import forms
from memoryhub.shapes.names import listed
from memoryhub.shapes.parts import Fields, type_of

_REPLY_ONLY = listed("members", "reply_only")
_PARSED = frozenset({"parsed", "parsed_arguments", "parsed_output"})  # added by the SDKs' `parse` methods
_NOT_IN_A_NAME = re.compile(r"[\s<|\\/>]+")  # OpenAI's API refuses these
_MASK = re.compile(r"\*{3}|\[…\]")


def for_provider(fields: Fields) -> dict[str, Any]:
    """In the shape that it was sent in, less what only a reply may have."""
    if isinstance(fields.get("name"), str):
        fields = {**fields, "name": _NOT_IN_A_NAME.sub("_", fields["name"])}
    if forms.is_langchain(fields):
        return forms.as_sent({**fields, "content": fields.get("content") or ""})
    sent = forms.as_sent(fields, with_nulls=False)
    message = {name: value for name, value in sent.items() if name not in _REPLY_ONLY}
    if isinstance(message.get("content"), list):
        message["content"] = [_unparsed(part) for part in message["content"]]
    if forms.is_whole_reply(fields):
        return {"role": message["role"], "content": message.get("content", "")}
    if forms.is_output_message(fields) and "id" in message and not isinstance(message.get("content"), list):
        message["content"] = [{"type": "output_text", "text": message.get("content", ""), "annotations": []}]
    if "role" in message and "parts" not in message and type_of(message) != "additional_tools":
        return _chat_message(message)
    return message


def without_broken_signatures(fields: Fields) -> Fields:
    """For a message that has been masked. Anthropic refuses thinking that differs from what it signed."""
    changed = dict(fields)
    for name in ("content", "thinking_blocks"):
        if isinstance(fields.get(name), list):
            changed[name] = [part for part in fields[name] if not _is_masked_thinking(part)]
    return changed


def _is_masked_thinking(part: Any) -> bool:
    if type_of(part) not in ("thinking", "reasoning"):
        return False
    text = part.get("thinking") or part.get("text") or part.get("reasoning")
    return isinstance(text, str) and _MASK.search(text) is not None


def _chat_message(message: dict[str, Any]) -> dict[str, Any]:
    if message.get("tool_calls"):
        message["tool_calls"] = [_unparsed(call) for call in message["tool_calls"]]
    else:
        message.pop("tool_calls", None)
    if isinstance(audio := message.get("audio"), Mapping):
        message.setdefault("content", audio.get("transcript", ""))
        expires_at = audio.get("expires_at")
        if "id" in audio and not (isinstance(expires_at, int | float) and expires_at <= time.time()):
            message["audio"] = {"id": audio["id"]}
        else:
            del message["audio"]
    calls_a_tool = "tool_calls" in message or "function_call" in message
    message.setdefault("content", None if calls_a_tool else message.get("refusal", ""))
    return message


def _unparsed(part: Any) -> Any:
    if not isinstance(part, Mapping):
        return part
    left = {name: value for name, value in part.items() if name not in _PARSED}
    if isinstance(left.get("function"), Mapping):
        left["function"] = _unparsed(left["function"])
    return left
