"""Refuse a body that is too large or too deeply nested while it arrives, before it is held or parsed."""

from django.conf import settings

from memoryhub.errors import HubError, TooLarge
from memoryhub.inputs import MAX_DEPTH, Nesting
from memoryhub.serving.protocol import (
    API_PREFIXES,
    Application,
    Message,
    Receive,
    Scope,
    Send,
    declared_length,
    header,
    refuse,
)
from memoryhub.serving.uploads import is_upload

_MCP_WRAPPING = 2  # levels of JSON-RPC around a tool's arguments


class Limited:
    def __init__(self, application: Application) -> None:
        self._application = application

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        body = _Body(scope, receive)

        async def send_unless_refused(message: Message) -> None:
            if not body.refusal:
                await send(message)

        if not body.refusal:
            await self._application(scope, body.receive, send_unless_refused)
        if body.refusal:
            await refuse(scope, send, body.refusal)


class _Body:
    """Passes a body on. Once it breaks a limit, the application is told that the client has left."""

    def __init__(self, scope: Scope, receive: Receive) -> None:
        upload = is_upload(scope)
        self._limit = settings.MAX_UPLOAD_BYTES if upload else settings.MAX_BODY_BYTES
        is_json = scope["path"].startswith(API_PREFIXES) or b"/json" in header(scope, b"content-type")
        depth = MAX_DEPTH + _MCP_WRAPPING * scope["path"].startswith("/mcp")
        self._nesting = Nesting(depth) if is_json and not upload else None
        self._receive = receive
        self._size = 0
        self.refusal = self._too_large(declared_length(scope))

    async def receive(self) -> Message:
        if not self.refusal:
            message = await self._receive()
            self._take(message.get("body", b""))
        return {"type": "http.disconnect"} if self.refusal else message

    def _take(self, chunk: bytes) -> None:
        self._size += len(chunk)
        self.refusal = self._too_large(self._size)
        if chunk and self._nesting and not self.refusal:
            self._nesting.feed(chunk)
            self.refusal = self._nesting.fault()

    def _too_large(self, size: int) -> HubError | None:
        if size <= self._limit:
            return None
        return TooLarge(f"The body is larger than {self._limit // 2**20} MB.", field="body")
