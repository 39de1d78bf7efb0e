"""A session for the OpenAI Agents SDK. Items are stored as they are, and memory is learnt from them."""

import asyncio
import json
from collections.abc import Iterator
from contextlib import suppress
from itertools import zip_longest
from typing import Any, cast

from agents import SessionSettings, TResponseInputItem
from agents.memory import SessionABC

from memoryhub_client.client import MemoryHub
from memoryhub_client.errors import NotFound
from memoryhub_client.types import Message

# Release 5b6c417 stored an item as a chat message, with the rest of it under these names in its metadata.
_ITEM = "agents_item"
_PART = "agents_part"
_APPROVALS = ("mcp_approval_request", "mcp_approval_response")
_MESSAGES_A_CALL = 500


class MemoryHubSession(SessionABC):
    """Tool traffic lasts as long as chat, as models refuse a history with gaps, or for `tool_ttl` seconds."""

    def __init__(
        self,
        user_id: str,
        session_id: str,
        client: MemoryHub | None = None,
        *,
        agent_id: str | None = None,
        tool_ttl: int | None = None,
        session_settings: SessionSettings | None = None,
    ) -> None:
        self.user_id = user_id
        self.session_id = session_id
        self.session_settings = session_settings
        # A session outlives event loops, and an async connection pool would not. Calls run in a thread.
        self._client = client or MemoryHub()
        self._options: dict[str, Any] = {"keep_tool_results": True}
        if agent_id:
            self._options["agent_id"] = agent_id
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
        items = list(_items(messages[-1]))
        return cast(TResponseInputItem, items[-1]) if items else None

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


def _message(item: dict[str, Any], tool_ttl: int | None) -> dict[str, Any]:
    is_tool_traffic = "call_id" in item or item.get("type") in (*_APPROVALS, "local_shell_call_output")
    return {**item, "ttl": tool_ttl} if tool_ttl is not None and is_tool_traffic else item


def _items(message: Message) -> Iterator[dict[str, Any]]:
    """Also reads messages that were stored some other way, such as by an import."""
    if (original := message.get("original")) and _is_item(original):
        yield original
        return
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
        whole = _ITEM in metadata or _are_input_parts(content)
        yield {**rest, "role": message["role"], "content": parts if whole else _text(content)}
    elif rest and not message["tool_calls"]:
        yield rest
    for call in message["tool_calls"] or ():
        function = call.get("function") or {
            "name": call.get("name"),
            "arguments": json.dumps(call.get("args")),
        }
        yield {"type": "function_call", **rest, "call_id": call.get("id"), **function}


def _is_item(original: dict[str, Any]) -> bool:
    """As opposed to a message of another provider's."""
    if "role" in original:
        is_message = original.get("type") == "message" and "usage" not in original  # Anthropic's has usage.
        return is_message or original.get("type") == "additional_tools" or "phase" in original
    return "type" in original and original.keys().isdisjoint(("data", "kwargs", "additional_kwargs"))


def _are_input_parts(content: str | list[Any]) -> bool:
    if isinstance(content, str):
        return False
    kinds = [part.get("type") if isinstance(part, dict) else None for part in content]
    return all(str(kind).startswith(("input_", "output_", "refusal")) for kind in kinds)


def _text(content: str | list[Any]) -> str:
    if isinstance(content, str):
        return content
    return "\n".join(filter(None, (part if isinstance(part, str) else part.get("text") for part in content)))


def _without_orphans(items: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """An item may have been forgotten or withheld.

    A model refuses a result without its call, and reasoning without the item that followed it.
    """
    calls = {item.get("call_id") for item in items if not _is_result(item)}
    paired = [item for item in items if not _is_result(item) or item["call_id"] in calls]
    return [
        item
        for item, following in zip_longest(paired, paired[1:], fillvalue={})
        if item.get("type") != "reasoning" or following.get("role") != "user"
    ]


def _is_result(item: dict[str, Any]) -> bool:
    return item.get("type", "").endswith("_output") and "call_id" in item
