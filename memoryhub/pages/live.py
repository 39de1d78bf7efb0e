"""The socket behind live pages. It says only that something changed; the page then fetches again."""

import asyncio
from collections.abc import Callable
from typing import Any
from urllib.parse import parse_qs, urlsplit

from channels.db import database_sync_to_async
from channels.generic.websocket import AsyncJsonWebsocketConsumer
from django.conf import settings
from django.http.cookie import parse_cookie

SIGNED_OUT = 4401


class LiveSocket(AsyncJsonWebsocketConsumer):
    """Subclasses say who may listen to what."""

    pause = 0.3  # seconds between notices, however busy the groups are

    _notice: asyncio.Task[None] | None = None
    _wanted = False

    def admit(self, cookies: dict[str, str]) -> list[str]:
        """The groups that this visitor may hear; none refuses them. Asked again before every notice."""
        raise NotImplementedError

    def has_missed(self, cookies: dict[str, str], seen: str) -> bool:
        """Whether anything changed between rendering a page, which gives `?seen=`, and its connecting."""
        return False

    async def connect(self) -> None:
        self.groups = await self._ask(self.admit) if self._is_from_our_page() else []
        if not self.groups:
            await self.close()
            return
        for group in self.groups:
            await self.channel_layer.group_add(group, self.channel_name)
        await self.accept()
        seen = parse_qs(self.scope["query_string"].decode("latin1")).get("seen")
        if seen and await self._ask(self.has_missed, seen[0]):
            await self.changed({})

    async def receive(self, *args: Any, **kwargs: Any) -> None:
        """Pages have nothing to say over the socket."""

    async def disconnect(self, code: int) -> None:
        if self._notice:
            self._notice.cancel()

    async def changed(self, event: dict[str, Any]) -> None:
        self._wanted = True
        if self._notice is None or self._notice.done():
            self._notice = asyncio.create_task(self._tell())

    async def closed(self, event: dict[str, Any]) -> None:
        await self.close(SIGNED_OUT)

    async def _tell(self) -> None:
        while self._wanted:
            self._wanted = False
            if await self._ask(self.admit) != self.groups:
                await self.close(SIGNED_OUT)
                return
            await self.send_json({"type": "changed"})
            await asyncio.sleep(self.pause)

    async def _ask(self, question: Callable[..., Any], *arguments: str) -> Any:
        cookies = parse_cookie(self._header(b"cookie"))
        return await database_sync_to_async(question, thread_sensitive=False)(cookies, *arguments)

    def _is_from_our_page(self) -> bool:
        # The port counts: cookies are shared with every other port on the same host.
        origin = self._header(b"origin").partition("://")[2]
        return bool(origin) and origin in (self._header(b"host"), urlsplit(settings.PUBLIC_URL).netloc)

    def _header(self, name: bytes) -> str:
        return dict(self.scope["headers"]).get(name, b"").decode("latin1")
