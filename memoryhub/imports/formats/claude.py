"""Claude's conversations.json."""

from collections.abc import Iterator
from contextlib import suppress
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
from memoryhub.imports.formats.vocabulary import meaning


def read_conversation(entry: Entry, times: TimeReader) -> Iterator[Record]:
    conversation = as_object(entry.value)
    listed = [as_object(message) for message in as_list(conversation.get("chat_messages"))]
    if not listed:
        raise BadRecord("The conversation has no messages.")
    messages = {as_identifier(m.get("uuid")) or fingerprint(number, m): m for number, m in enumerate(listed)}
    session_id = as_identifier(conversation.get("uuid")) or fingerprint(listed[0])
    latest = times.read(conversation.get("created_at"))
    places = {name: f"{entry.place}, message {number}" for number, name in enumerate(messages, 1)}
    for name in _branch(messages, as_identifier(conversation.get("current_leaf_message_uuid")), times):
        place = places.pop(name)
        try:
            latest = times.read(messages[name].get("created_at")) or latest
            fields = _fields(messages[name], as_text(conversation.get("name")))
            yield MessageRecord(place, session_id, fields | present(external_id=name, occurred_at=latest))
        except BadRecord as error:
            yield Skipped(place, str(error))
    yield from (Skipped(place, ABANDONED) for place in places.values())


def _branch(messages: dict[str, Any], leaf: str | None, times: TimeReader) -> list[str]:
    parents: dict[str, str | None] = {}
    written: dict[str, float] = {}
    previous = None
    for name, message in messages.items():
        # Older exports name no parents: each message follows the one before it.
        parents[name] = as_identifier(message.get("parent_message_uuid")) or previous
        previous = name
        with suppress(BadRecord):  # It is reported when the message is read.
            if moment := times.read(message.get("created_at")):
                written[name] = moment.timestamp()
    return kept_branch(parents, written, leaf)


def _fields(message: dict[str, Any], title: str) -> dict[str, Any]:
    if not (text := _text(message)):
        raise BadRecord("It holds no text.")
    files = [*as_list(message.get("attachments")), *as_list(message.get("files"))]
    names = [name for file in files if (name := as_text(as_object(file).get("file_name")))]
    return present(
        role=meaning("roles", as_text(message.get("sender"))),
        content=text,
        metadata=present(source="claude", title=title, attachments=names),
    )


def _text(message: dict[str, Any]) -> str:
    """What was said. The flat `text` also holds the model's reasoning, so blocks come first."""
    blocks = [as_object(block) for block in as_list(message.get("content"))]
    said = [block.get("text") for block in blocks if block.get("type") in ("text", "voice_note")]
    texts = map(as_text, said if blocks else [message.get("text")])
    return "\n\n".join(text for text in texts if text.strip())
