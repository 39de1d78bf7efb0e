"""An agent's calls to a scratch hub."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import httpx

from support.hub import running_hub

Json = dict[str, Any]


class Agent:
    def __init__(self, client: httpx.Client) -> None:
        self.client = client

    def post(self, route: str, **fields: Any) -> Json:
        return self.client.post(f"/api/v1{route}", json=fields).raise_for_status().json()

    def say(self, user_id: str, session_id: str, messages: Sequence[Json], *, wait: bool = True) -> list[str]:
        added = self.post("/messages", user_id=user_id, session_id=session_id, messages=messages, wait=wait)
        return [message["id"] for message in added["messages"]]

    def close(self, user_id: str, session_id: str) -> None:
        self.post("/sessions/close", user_id=user_id, session_id=session_id, wait=True)

    def forget(self, user_id: str, session_id: str) -> None:
        names = {"user_id": user_id, "session_id": session_id}
        self.client.delete("/api/v1/sessions", params=names).raise_for_status()

    def episodes(self, user_id: str) -> list[Json]:
        return (
            self.client.get("/api/v1/episodes", params={"user_id": user_id})
            .raise_for_status()
            .json()["results"]
        )


@contextmanager
def scratch_agent(clearance: int = 1) -> Iterator[Agent]:
    """On a hub with no LLM."""
    with running_hub() as hub:
        yield Agent(hub.client(hub.key(clearance=clearance), timeout=600))
