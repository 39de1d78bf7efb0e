"""Chat messages as JSON: one to a line, or one conversation to a line under `messages`."""

from collections.abc import Iterator
from typing import Any

from memoryhub.imports.formats.owners import as_owner, clues_in
from memoryhub.imports.formats.records import (
    BadRecord,
    MessageRecord,
    Parsed,
    Record,
    Skipped,
    as_identifier,
    as_object,
    as_text,
    fingerprint,
    present,
)
from memoryhub.imports.formats.times import TimeReader
from memoryhub.imports.formats.vocabulary import meaning, sorted_out
from memoryhub.shapes import forms

DEFAULT_SESSION = "imported"
_IDENTIFYING = ("role", "name", "content", "tool_calls", "tool_call_id", "occurred_at")
_SHARED = ("session_id", "agent_id", "user_id", "occurred_at")
_PLACING = (*_SHARED, "metadata")


def is_message(value: dict[str, Any]) -> bool:
    known, _ = sorted_out("message_fields", value)
    is_plain = {"role", "content"} <= known.keys()
    return isinstance(value.get("messages"), list) or is_plain or forms.is_more_than_chat(value)


class MessageReader:
    """Reads one file, giving each message without an id one that a second reading repeats."""

    def __init__(self) -> None:
        self._last: dict[str, tuple[Any, str]] = {}

    def __call__(self, entry: Parsed, times: TimeReader) -> Iterator[Record]:
        if not isinstance(entry.value, dict):
            raise BadRecord("It is not a JSON object.")
        if not isinstance(entry.value.get("messages"), list):
            yield self._message(entry.place, entry.value, {}, {}, times)
            return
        if not entry.value["messages"]:
            raise BadRecord("The conversation has no messages.")
        shared, clues = _shared_fields(entry.value)
        for number, message in enumerate(entry.value["messages"], 1):
            place = f"{entry.place}, message {number}"
            try:
                yield self._message(place, as_object(message), shared, clues, times)
            except BadRecord as error:
                yield Skipped(place, str(error))
        self._last.pop(shared["session_id"], None)

    def _message(
        self, place: str, given: dict[str, Any], shared: dict, clues: dict[str, str], times: TimeReader
    ) -> MessageRecord:
        original, beside = _provider_message(given)
        known, other = sorted_out("message_fields", beside)
        if original:  # It says who spoke and what, so a `sender` or a `text` beside it is only metadata.
            other |= present(**{name: known.pop(name, None) for name in ("role", "content", "name")})
        fields = shared | present(**known) | original
        named_session = as_identifier(fields.pop("session_id", None))
        session_id = named_session or DEFAULT_SESSION
        agent_id, owner = as_identifier(fields.pop("agent_id", None)), as_owner(fields.pop("user_id", None))
        if not original:
            fields["role"] = _role(fields)
        if not isinstance(fields.get("metadata", {}), dict):
            raise BadRecord("Its `metadata` is not a JSON object.")
        fields |= present(
            occurred_at=times.read(fields.get("occurred_at")), metadata=other | fields.get("metadata", {})
        )
        fields["external_id"] = as_identifier(fields.get("external_id")) or self._new_id(session_id, fields)
        if fields.get("role") == "user":  # On a reply, a field such as `sender_id` names the assistant.
            clues = clues | clues_in(fields.get("metadata", {}))
        return MessageRecord(place, session_id, fields, agent_id, owner, clues, named_session is not None)

    def _new_id(self, session_id: str, fields: dict[str, Any]) -> str:
        # Where times do not tell two "ok"s apart, the message before each one does.
        moment = fields.get("occurred_at")
        last_moment, last_id = self._last.get(session_id, (None, ""))
        is_chat = "role" in fields and ("content" in fields or "tool_calls" in fields)
        said = [*map(fields.get, _IDENTIFYING)] if is_chat else [fields]
        new_id = fingerprint(*said, last_id if moment == last_moment else "")
        self._last[session_id] = (moment, new_id)
        return new_id


def _provider_message(given: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """A message to keep in its provider's shape, if it is one, and the members to read by our own names."""
    if not forms.is_more_than_chat(given):
        return {}, given
    placing = {name: given[name] for name in given if meaning("message_fields", name) in _PLACING}
    message, others = forms.separated({name: given[name] for name in given if name not in placing})
    own_id = present(id=as_identifier(given.get("id")))
    return message, own_id | placing | others


def _role(fields: dict[str, Any]) -> str:
    role = meaning("roles", as_text(fields.get("role")))
    if not role:
        raise BadRecord("Its `role` is not user, assistant, system or tool.")
    if "content" not in fields and "tool_calls" not in fields:
        raise BadRecord("It has no `content`.")
    return role


def _shared_fields(conversation: dict[str, Any]) -> tuple[dict[str, Any], dict[str, str]]:
    """What a conversation's messages take from it, and its clues to whose it is."""
    known, other = sorted_out("message_fields", conversation)
    given = as_identifier(known.get("session_id")) or as_identifier(known.get("external_id"))
    shared = present(**{name: known.get(name) for name in _SHARED})
    clues = clues_in(other, present(name=known.get("name")), as_object(known.get("metadata")))
    return shared | {"session_id": given or fingerprint(conversation["messages"])}, clues
