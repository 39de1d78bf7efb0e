"""Refuse a body that is too large or too deeply nested while it arrives, before it is held or parsed."""

from contextlib import suppress

import ijson
from django.conf import settings

from memoryhub.errors import HubError, Invalid, TooLarge
from memoryhub.serving.nesting import Nesting
from memoryhub.serving.protocol import Application, Message, Receive, Scope, Send, header, refuse
from memoryhub.serving.uploads import is_upload

MAX_JSON_DEPTH = 32
# The doors hold callers to the exact limit. This one leaves room for a wrapper such as MCP's.
_DEPTH_CUT_OFF = 2 * MAX_JSON_DEPTH
_NAMING_BYTES = 65_536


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
        is_json = b"json" in (header(scope, b"content-type").lower().partition(b";")[0] or b"json")
        self._nesting = Nesting() if is_json and not upload else None
        self._receive = receive
        self._size = 0
        self._opening = b""
        declared = header(scope, b"content-length")
        self.refusal = self._too_large(int(declared)) if declared.isdigit() else None

    async def receive(self) -> Message:
        if not self.refusal:
            message = await self._receive()
            self._take(message.get("body", b""))
        return {"type": "http.disconnect"} if self.refusal else message

    def _take(self, chunk: bytes) -> None:
        self._size += len(chunk)
        self.refusal = self._too_large(self._size)
        if chunk and self._nesting and not self.refusal:
            self._opening += chunk[: _NAMING_BYTES - len(self._opening)]
            self._nesting.feed(chunk)
            if self._nesting.deepest > _DEPTH_CUT_OFF:
                message = f"JSON may be nested at most {MAX_JSON_DEPTH} deep."
                self.refusal = Invalid(message, field=_deep_field(self._opening))

    def _too_large(self, size: int) -> HubError | None:
        if size <= self._limit:
            return None
        return TooLarge(f"The body is larger than {self._limit // 2**20} MB.", field="body")


def _deep_field(opening: bytes) -> str:
    """The field in which the nesting runs away, such as `messages[0].metadata`, if it starts early enough."""
    path: list[str | int] = []
    with suppress(ijson.JSONError, UnicodeError):
        for event, value in ijson.basic_parse(opening, buf_size=256):
            _follow(path, event, value)
            if len(path) > MAX_JSON_DEPTH and isinstance(path[0], str):
                inside_a_list = isinstance(path[1], int) and isinstance(path[2], str)
                return (f"{path[0]}[{path[1]}].{path[2]}" if inside_a_list else path[0])[:255]
    return "body"


def _follow(path: list[str | int], event: str, value: str) -> None:
    if event in ("end_map", "end_array"):
        path.pop()
    elif event == "map_key":
        path[-1] = value
    else:
        if path and isinstance(path[-1], int):
            path[-1] += 1
        if event in ("start_map", "start_array"):
            path.append("" if event == "start_map" else -1)
