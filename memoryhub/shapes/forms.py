"""Turns a message as a provider wrote it into the one form that is stored, and back.

The stored form has a chat `role`, and holds what was said under `content`. Parts and all other members
are kept as they came. `sent_as` notes what was renamed, and a provider's `id` is kept as `provider_id`.
"""

import re
from collections.abc import Mapping
from difflib import get_close_matches
from typing import Annotated, Any, Literal

from pydantic import Field

from memoryhub.inputs import Input
from memoryhub.shapes.names import LANGCHAIN_ROLES, listed
from memoryhub.shapes.parts import Fields, type_of

_OURS = listed("members", "ours")
_BESIDE = listed("members", "beside")
_RESERVED = listed("members", "reserved")
_GUESSES = listed("members", "guesses")
_PROVIDERS = listed("members", "providers")
_ITEMS_WITHOUT_ID = listed("items", "without_id")
_TELLTALES = listed("members", "telltales")
_ROLES = ("user", "assistant", "model", "system", "developer", "tool", "function")
_WRAPPING = frozenset({"data", "id", "kwargs", "lc"})
_CHAT_MEMBERS = frozenset({"role", "content", "name", "tool_calls", "tool_call_id"})
_MEMBER_NAME = re.compile(r"[A-Za-z_]{1,64}[0-9]{0,2}[A-Za-z_]{0,64}")
_CLASS_NAME = re.compile(r"[A-Za-z_]{1,24}")

_MemberName = Annotated[str, Field(pattern=f"^{_MEMBER_NAME.pattern}$")]
_ClassName = Annotated[str, Field(pattern=f"^{_CLASS_NAME.pattern}$")]


class Misshapen(ValueError):
    def __init__(self, member: str, fault: str) -> None:
        super().__init__(fault)
        self.member = member


class SentAs(Input):
    """It is never scanned or masked, so it can hold no free text."""

    role: Literal["model", "absent"] | None = None
    content: Literal["parts", "output", "transcript"] | None = None
    nulls: list[_MemberName] | None = None  # members that were sent as null
    data_of: _ClassName | None = None  # LangChain's `message_to_dict`: the type
    kwargs_of: Annotated[list[_ClassName], Field(min_length=1, max_length=5)] | None = None  # its `dumpd`


def stored(sent: Fields) -> dict[str, Any]:
    """Raises Misshapen if it is no provider's message, or has a member that is a mistake for one of ours."""
    given = dict(sent)
    sent_as = _unwrap(given)
    fields = _present(given)
    for name in ("provider_id", "sent_as"):
        if name in fields:
            raise Misshapen(name, "is not a known field")
    if "id" in fields:
        fields["provider_id"] = fields.pop("id")
    if fields.get("role") == "model":
        fields["role"], sent_as["role"] = "assistant", "model"
    elif "role" not in fields:
        fields["role"], sent_as["role"] = _implied_role(fields, sent_as), "absent"
    if "content" not in fields and (sent_under := _take_content(fields)):
        sent_as["content"] = sent_under
    if nulls := [name for name in given if given[name] is None and _is_providers(name)]:
        sent_as["nulls"] = nulls
    if sent_as:
        fields["sent_as"] = sent_as
    _refuse_mistakes(fields)
    return fields


def as_sent(fields: Fields, *, with_nulls: bool = True) -> dict[str, Any]:
    """The message that `stored` was given, without what is ours, such as `metadata`."""
    sent_as = _sent_as(fields)
    message = {name: value for name, value in _present(fields).items() if name not in _BESIDE}
    if "provider_id" in message:
        message["id"] = message.pop("provider_id")
    if sent_as.get("role") == "absent":
        del message["role"]
    elif "role" in sent_as:
        message["role"] = sent_as["role"]
    _put_content_back(message, sent_as.get("content"))
    if with_nulls:
        message = dict.fromkeys(sent_as.get("nulls", ())) | message
    if "data_of" in sent_as:
        return {"type": sent_as["data_of"], "data": message}
    if "kwargs_of" in sent_as:
        return {"lc": 1, "type": "constructor", "id": sent_as["kwargs_of"], "kwargs": message}
    return message


def is_plain(fields: Fields) -> bool:
    """Whether it has only the members of a chat message, under their own names."""
    return "sent_as" not in fields and fields.keys() <= _CHAT_MEMBERS | _BESIDE


def is_langchain(fields: Fields) -> bool:
    sent_as = _sent_as(fields)
    wrapped = "data_of" in sent_as or "kwargs_of" in sent_as
    return wrapped or type_of(fields) in LANGCHAIN_ROLES or type_of(fields) == "chat"


def is_item(fields: Fields) -> bool:
    """Whether it is an item of the Responses API other than a message: a call, a result or reasoning."""
    has_no_role = _sent_as(fields).get("role") == "absent"
    return has_no_role and bool(type_of(fields)) and not is_langchain(fields)


def is_output_message(fields: Fields) -> bool:
    """Whether it is a reply's message in the Responses API."""
    return type_of(fields) == "message" and fields["role"] == "assistant" and not is_whole_reply(fields)


def is_whole_reply(fields: Fields) -> bool:
    """Anthropic's reply is a message with its model and usage."""
    return type_of(fields) == "message" and ("model" in fields or "usage" in fields)


def is_gemini(fields: Fields) -> bool:
    """The AI SDK's UI messages have `parts` too, and an id."""
    return _sent_as(fields).get("content") == "parts" and "provider_id" not in fields


def is_output(fields: Fields) -> bool:
    """Whether an item is a tool's result. A tool that the provider ran may leave one with no call to name."""
    kind = type_of(fields)
    if kind in ("function_call_output", "local_shell_call_output", "mcp_approval_response"):
        return True
    return kind.endswith("_output") and "call_id" in fields


def is_more_than_chat(given: Fields) -> bool:
    """Whether a record in a file is surely a provider's message, of which a chat message would lose some."""
    kind = type_of(given)
    if kind == "message":
        return str(given.get("id")).startswith("msg_")
    if "role" in given:
        has_parts = isinstance(given.get("parts"), list) and "content" not in given
        return given["role"] in _ROLES and (has_parts or not _TELLTALES.isdisjoint(_present(given)))
    if kind in LANGCHAIN_ROLES or kind == "constructor":
        return isinstance(given.get("content", given.get("data", given.get("kwargs"))), str | list | Mapping)
    return kind.endswith(("_call", "_call_output")) or kind in _ITEMS_WITHOUT_ID


def separated(given: Fields) -> tuple[dict[str, Any], dict[str, Any]]:
    """A provider's message, and the members that someone has put beside its own."""
    kind = type_of(given)
    if "role" not in given and kind not in ("", "constructor", *LANGCHAIN_ROLES):
        return dict(given), {}  # Each kind of item has members of its own.
    own = _OURS | _PROVIDERS | _WRAPPING
    message = {name: given[name] for name in given if name in own}
    return message, {name: given[name] for name in given if name not in own}


def shape_members(fields: Fields) -> dict[str, Any]:
    """What a message needs beside its role and some text, to be one of the same provider's."""
    if is_item(fields):
        return {}
    names = ["sent_as"]
    if is_langchain(fields):
        names += ["type", "provider_id"]
    elif _sent_as(fields).get("content") == "parts":
        names += ["provider_id"]
    return {name: fields[name] for name in names if name in fields}


def check_member(name: str) -> None:
    if name in _RESERVED or not _MEMBER_NAME.fullmatch(name):
        raise Misshapen(name, "is not a known field")


def _sent_as(fields: Fields) -> dict[str, Any]:
    return _present(fields.get("sent_as") or {})


def _is_providers(name: str) -> bool:
    is_ours = name in _OURS | _BESIDE and name not in _CHAT_MEMBERS
    return not is_ours and _MEMBER_NAME.fullmatch(name) is not None


def _present(message: Fields) -> dict[str, Any]:
    return {name: value for name, value in message.items() if value is not None}


def _unwrap(fields: dict[str, Any]) -> dict[str, Any]:
    """Take a LangChain message out of what its serialisers put round it, and say which one did."""
    kind, path = type_of(fields), fields.get("id")
    if (kind in LANGCHAIN_ROLES or kind == "chat") and isinstance(fields.get("data"), Mapping):
        del fields["type"]
        fields |= fields.pop("data")
        return {"data_of": kind}
    if kind != "constructor" or fields.get("lc") != 1 or not isinstance(fields.get("kwargs"), Mapping):
        return {}
    if not (isinstance(path, list) and path and all(_CLASS_NAME.fullmatch(str(step)) for step in path)):
        raise Misshapen("id", "must name one of LangChain's message classes")
    del fields["lc"], fields["type"], fields["id"]
    fields |= fields.pop("kwargs")
    return {"kwargs_of": path}


def _implied_role(fields: Fields, sent_as: Fields) -> str:
    kind = sent_as.get("data_of") or sent_as.get("kwargs_of", [type_of(fields)])[-1]
    if kind in LANGCHAIN_ROLES:
        return LANGCHAIN_ROLES[kind]
    if not kind and "parts" in fields:
        return "user"  # Gemini's default
    has_id = "provider_id" in fields or "call_id" in fields
    if kind and kind != "message" and not sent_as and (has_id or kind in _ITEMS_WITHOUT_ID):
        return "tool" if is_output(fields) else "assistant"
    raise Misshapen("role", "is required")


def _take_content(fields: dict[str, Any]) -> str | None:
    """Move what was said to `content`, and return the name that it had."""
    audio = fields.get("audio")
    if "parts" in fields:
        if not isinstance(fields["parts"], list):
            raise Misshapen("parts", "must be a list")
        fields["content"] = fields.pop("parts")
        return "parts"
    if fields["role"] == "tool" and is_output(fields) and isinstance(fields.get("output"), str | list):
        fields["content"] = fields.pop("output")
        return "output"
    if isinstance(audio, Mapping) and isinstance(audio.get("transcript"), str):
        fields["audio"] = dict(audio)
        fields["content"] = fields["audio"].pop("transcript")
        return "transcript"
    return None


def _put_content_back(message: dict[str, Any], name: str | None) -> None:
    """An edit may have left text, or nothing, where the provider wants a list of parts."""
    if name == "transcript" and isinstance(message.get("audio"), Mapping):
        message["audio"] = {**message["audio"], "transcript": message.pop("content", "")}
    elif name == "output":
        message["output"] = message.pop("content", "")
    elif name == "parts":
        content = message.pop("content", "")
        typed = {"type": "text"} if "id" in message else {}
        message["parts"] = content if isinstance(content, list) else [{**typed, "text": content}]


def _refuse_mistakes(fields: Fields) -> None:
    """Providers keep adding members to their replies, so there only a likely mistake is refused."""
    from_a_model = fields["role"] == "assistant"
    for name in fields:
        if name in _OURS or name in _PROVIDERS or name == "sent_as":
            continue
        if is_item(fields) or type_of(fields) == "additional_tools":
            mistaken = _is_like_ours(name)
        else:
            mistaken = not from_a_model or name.lower() in _GUESSES or _is_like_ours(name)
        if mistaken:
            raise Misshapen(name, "is not a known field")


def _is_like_ours(name: str) -> bool:
    spelt = re.sub("(?<=[a-z])(?=[A-Z])", "_", name[:64]).lower()
    for ours in _OURS:
        one_letter_off = len(spelt) == len(ours) and sum(map(str.__ne__, spelt, ours)) <= 1
        is_its_start = len(spelt) >= 3 and ours.startswith(spelt)
        if one_letter_off or is_its_start or sorted(spelt) == sorted(ours):
            return True
    return spelt != "call_id" and bool(get_close_matches(spelt, _OURS, cutoff=0.8))
