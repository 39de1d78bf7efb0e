"""ChatGPT's conversations.json."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any

from memoryhub.imports.formats.branches import ABANDONED, kept_branch
from memoryhub.imports.formats.records import (
    BadRecord,
    Entry,
    MessageRecord,
    Record,
    Skipped,
    as_identifier,
    as_list,
    as_object,
    as_text,
    fingerprint,
    present,
)
from memoryhub.imports.formats.times import TimeReader

_REASONING = ("thoughts", "reasoning_recap")
_NOT_TO_REMEMBER = ("is_do_not_remember", "is_temporary_chat")


def read_conversation(entry: Entry, times: TimeReader) -> Iterator[Record]:
    conversation = as_object(entry.value)
    if any(conversation.get(flag) for flag in _NOT_TO_REMEMBER):
        raise BadRecord("The conversation was marked in ChatGPT as not to be remembered.")
    nodes = {name: as_object(node) for name, node in as_object(conversation.get("mapping")).items()}
    messages = {name: message for name, node in nodes.items() if (message := as_object(node.get("message")))}
    if not messages:
        raise BadRecord("The conversation has no messages.")
    branch = _branch(nodes, messages, as_identifier(conversation.get("current_node")))
    session_id = _session_id(conversation, messages)
    latest = times.read(conversation.get("create_time") or None)
    places = {name: f"{entry.place}, message {number}" for number, name in enumerate(messages, 1)}
    for name in filter(messages.__contains__, branch):
        message, place = messages[name], places.pop(name)
        try:
            latest = times.read(message.get("create_time") or None) or latest
            if about := _about_the_person(message):
                yield _custom_instructions(place, about, latest)
            elif not _is_scaffolding(message):
                fields = _fields(message, as_text(conversation.get("title")))
                yield MessageRecord(place, session_id, fields | present(external_id=name, occurred_at=latest))
        except BadRecord as error:
            yield Skipped(place, str(error))
    yield from (Skipped(place, ABANDONED) for place in places.values())


def _session_id(conversation: dict[str, Any], messages: dict[str, Any]) -> str:
    given = as_identifier(conversation.get("conversation_id")) or as_identifier(conversation.get("id"))
    return given or fingerprint(conversation.get("create_time"), next(iter(messages.items())))


def _branch(nodes: dict[str, Any], messages: dict[str, Any], leaf: str | None) -> list[str]:
    listed = {as_identifier(c): name for name, node in nodes.items() for c in as_list(node.get("children"))}
    parents = {name: as_identifier(node.get("parent")) or listed.get(name) for name, node in nodes.items()}
    written = {name: message.get("create_time") for name, message in messages.items()}
    return kept_branch(parents, {n: t for n, t in written.items() if isinstance(t, int | float)}, leaf)


def _role(message: dict[str, Any]) -> str:
    return as_text(as_object(message.get("author")).get("role"))


def _is_scaffolding(message: dict[str, Any]) -> bool:
    """A turn that the person neither wrote nor saw."""
    hidden = as_object(message.get("metadata")).get("is_visually_hidden_from_conversation")
    return bool(hidden) or (_role(message) == "system" and not _text(as_object(message.get("content"))))


def _about_the_person(message: dict[str, Any]) -> str:
    given = as_object(as_object(message.get("metadata")).get("user_context_message_data"))
    return as_text(given.get("about_user_message")).strip()


def _custom_instructions(place: str, text: str, moment: datetime | None) -> MessageRecord:
    # They are repeated in every conversation; one session and one id keep a single copy.
    fields = present(role="user", content=text, external_id=fingerprint(text), occurred_at=moment)
    return MessageRecord(place, "chatgpt-custom-instructions", fields)


def _fields(message: dict[str, Any], title: str) -> dict[str, Any]:
    content = as_object(message.get("content"))
    if content.get("content_type") in _REASONING:
        raise BadRecord("It is the model's reasoning, not part of the conversation.")
    if not (text := _text(content)):
        raise BadRecord("It holds no text.")
    details = as_object(message.get("metadata"))
    files = [as_text(as_object(file).get("name")) for file in as_list(details.get("attachments"))]
    return present(
        role=_role(message),
        content=text,
        name=as_text(as_object(message.get("author")).get("name")),
        metadata=present(source="chatgpt", title=title, model=details.get("model_slug"), attachments=files),
    )


def _text(content: dict[str, Any]) -> str:
    """Typed text, voice transcripts, code and tool output. Images and audio are left behind."""
    parts = as_list(content.get("parts")) or [content.get("text") or content.get("result")]
    texts = (as_text(part) or as_text(as_object(part).get("text")) for part in parts)
    return "\n".join(text for text in texts if text.strip())
