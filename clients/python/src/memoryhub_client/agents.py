"""A session for the OpenAI Agents SDK. Items are stored as chat messages, so memory is learnt from them."""

import asyncio
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, cast

from agents import SessionSettings, TResponseInputItem
from agents.memory import SessionABC

from memoryhub_client.client import MemoryHub
from memoryhub_client.errors import NotFound
from memoryhub_client.types import Message

_ITEM = "agents_item"  # in a message's metadata: what the item held beside the chat message
_PART = "agents_part"
_MESSAGES_A_CALL = 500
_YEAR = 365 * 86_400


class MemoryHubSession(SessionABC):
    """`tool_ttl` is in seconds. Tool traffic lasts as long as chat, as models refuse a history with gaps."""

    def __init__(
        self,
        user_id: str,
        session_id: str,
        client: MemoryHub | None = None,
        *,
        agent_id: str | None = None,
        tool_ttl: int = _YEAR,
        session_settings: SessionSettings | None = None,
    ) -> None:
        self.user_id = user_id
        self.session_id = session_id
        self.session_settings = session_settings
        # A session outlives event loops, and an async connection pool would not. Calls run in a thread.
        self._client = client or MemoryHub()
        self._options: dict[str, Any] = {"agent_id": agent_id} if agent_id else {}
        self._tool_ttl = tool_ttl

    async def get_items(self, limit: int | None = None) -> list[TResponseInputItem]:
        if limit is None and self.session_settings:
            limit = self.session_settings.limit
        items = _without_orphans([item for message in await self._messages() for item in _items(message)])
        return cast(list[TResponseInputItem], items if limit is None else items[max(0, len(items) - limit) :])

    async def add_items(self, items: list[TResponseInputItem]) -> None:
        messages = [_message(dict(item), self._tool_ttl) for item in items]
        for start in range(0, len(messages), _MESSAGES_A_CALL):
            some = messages[start : start + _MESSAGES_A_CALL]
            await asyncio.to_thread(self._client.add, self.user_id, self.session_id, some, **self._options)

    async def pop_item(self) -> TResponseInputItem | None:
        """Forgets the last message, and any fact that was learnt from it alone."""
        if not (messages := await self._messages()):
            return None
        await asyncio.to_thread(self._client.forget_message, messages[-1]["id"])
        return cast(TResponseInputItem | None, [None, *_items(messages[-1])][-1])

    async def clear_session(self) -> None:
        """Forgets the conversation, and keeps the facts that were learnt from it."""
        with suppress(NotFound):
            await asyncio.to_thread(
                self._client.forget_session, self.user_id, self.session_id, keep_facts=True
            )

    async def memory_prompt(self, query: str, *, max_tokens: int = 2_000) -> str:
        """What is known about the person and bears on `query`, for the agent's instructions."""
        made = await asyncio.to_thread(
            self._client.context, self.user_id, self.session_id, max_tokens, query=query
        )
        return made["prompt"]

    async def _messages(self) -> list[Message]:
        try:
            return await asyncio.to_thread(self._client.messages, self.user_id, self.session_id)
        except NotFound:
            return []


def _message(item: dict[str, Any], tool_ttl: int) -> dict[str, Any]:
    """Each piece of text is stored once, so that masking or forgetting it leaves no copy."""
    metadata: dict[str, Any] = {_ITEM: item}
    if item.get("type") == "function_call":
        function = {"name": item.pop("name"), "arguments": item.pop("arguments")}
        call = {"id": item.pop("call_id"), "type": "function", "function": function}
        return {"role": "assistant", "tool_calls": [call], "ttl": tool_ttl, "metadata": metadata}
    if item.get("type") == "function_call_output":
        result = {"tool_call_id": item.pop("call_id"), "content": item.pop("output")}
        return {"role": "tool", **result, "ttl": tool_ttl, "metadata": metadata}
    if "role" not in item or "content" not in item:
        return {"role": "assistant", "metadata": metadata}
    content = item.pop("content")
    if isinstance(content, list) and len(content) == 1 and isinstance(content[0].get("text"), str):
        metadata[_PART] = dict(content[0])
        content = metadata[_PART].pop("text")
    return {"role": item.pop("role"), "content": content, "metadata": metadata}


def _items(message: Message) -> Iterator[dict[str, Any]]:
    """Also reads messages that were stored some other way, such as by an import."""
    metadata, content = message["metadata"], message["content"]
    rest = metadata.get(_ITEM, {})
    if message["role"] == "tool":
        yield {
            "type": "function_call_output",
            **rest,
            "call_id": message["tool_call_id"],
            "output": content or "",
        }
    elif content is not None:
        parts = [{**metadata[_PART], "text": content}] if _PART in metadata else content
        yield {**rest, "role": message["role"], "content": parts if _ITEM in metadata else _text(content)}
    elif rest and not message["tool_calls"]:
        yield rest
    for call in message["tool_calls"] or ():
        yield {"type": "function_call", **rest, "call_id": call.get("id"), **call.get("function", {})}


def _text(content: str | list[Any]) -> str:
    if isinstance(content, str):
        return content
    return "\n".join(filter(None, (part if isinstance(part, str) else part.get("text") for part in content)))


def _without_orphans(items: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """A call may have been forgotten or withheld, and a model refuses a result without its call."""
    calls = {item["call_id"] for item in items if item.get("type") == "function_call"}
    return [item for item in items if item.get("type") != "function_call_output" or item["call_id"] in calls]
