"""Every WebSocket route."""

from typing import Any

from channels.generic.websocket import AsyncWebsocketConsumer
from django.urls import path, re_path

from memoryhub.console.views.access import ConsoleSocket
from memoryhub.portal.views.access import PortalSocket
from memoryhub.web.device_socket import ReplicaSocket


class _Unknown(AsyncWebsocketConsumer):
    async def connect(self) -> None:
        await self.close()


routes: list[Any] = [
    path("me/live", PortalSocket.as_asgi()),
    path("console/<uuid:project>/live/<slug:follows>", ConsoleSocket.as_asgi()),
    path("api/v1/sync/live", ReplicaSocket.as_asgi()),
    re_path("", _Unknown.as_asgi()),
]
