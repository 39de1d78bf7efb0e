"""Every WebSocket route, and the socket that tells a replica when to pull. None carries memory."""

from typing import Any
from urllib.parse import parse_qsl

from channels.generic.websocket import AsyncWebsocketConsumer
from django.urls import path, re_path

from memoryhub.access import devices, keys
from memoryhub.api import origins
from memoryhub.console.views.access import ConsoleSocket
from memoryhub.core import people
from memoryhub.errors import HubError
from memoryhub.pages.live import LiveSocket
from memoryhub.portal.views.access import PortalSocket

PROTOCOL = "memoryhub.sync"


class ReplicaSocket(LiveSocket):
    """A browser cannot set a header here, so it offers its token as a second subprotocol."""

    def admit(self, cookies: dict[str, str]) -> list[str]:
        authorization = self._header(b"authorization")
        offered = map(devices.token_in, [authorization, *self.scope["subprotocols"]])
        origin = origins.foreign(self._header(b"origin"), self._header(b"host"))
        user_id = dict(parse_qsl(self.scope["query_string"].decode("latin1"))).get("user_id")
        try:
            token = next(filter(None, offered), None)
            actor = devices.authenticate(token, origin) if token else keys.authenticate(authorization)
            actor.require("read")
            return [f"person.{people.get_or_404(actor, user_id).id}"]
        except HubError:
            return []

    async def accept(self, *args: Any, **kwargs: Any) -> None:
        await super().accept(PROTOCOL if PROTOCOL in self.scope["subprotocols"] else None)

    def _is_from_our_page(self) -> bool:
        """No cookie is trusted here, and `admit` checks the origin against the project's list."""
        return True


class _Unknown(AsyncWebsocketConsumer):
    async def connect(self) -> None:
        await self.close()


routes: list[Any] = [
    path("me/live", PortalSocket.as_asgi()),
    path("console/<uuid:project>/live/<slug:follows>", ConsoleSocket.as_asgi()),
    path("api/v1/sync/live", ReplicaSocket.as_asgi()),
    re_path("", _Unknown.as_asgi()),
]
