"""ASGI's types, and the replies that are given before a request reaches Django."""

import json
from collections.abc import Awaitable, Callable, MutableMapping
from typing import Any

from memoryhub.errors import HubError

Scope = MutableMapping[str, Any]
Message = MutableMapping[str, Any]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]
Application = Callable[[Scope, Receive, Send], Awaitable[None]]

_MEM0_PREFIXES = ("/v1/", "/v2/", "/v3/")
API_PREFIXES = ("/api/", *_MEM0_PREFIXES, "/mcp", "/healthz", "/readyz", "/metrics")


def header(scope: Scope, name: bytes) -> bytes:
    return next((value for found, value in scope["headers"] if found == name), b"")


def declared_length(scope: Scope) -> int:
    """Of the body. 0 for one that comes in chunks."""
    declared = header(scope, b"content-length")
    return int(declared) if declared.isdigit() else 0


def error_body(path: str, error: HubError) -> tuple[str, bytes]:
    """The content type and body of an error, in the shape that the route's callers expect."""
    if path.startswith(_MEM0_PREFIXES):
        return "application/json", json.dumps({"detail": error.message}).encode()
    if path.startswith(API_PREFIXES):
        return "application/json", json.dumps({"error": error.described}).encode()
    return "text/plain; charset=utf-8", error.message.encode()


async def refuse(scope: Scope, send: Send, error: HubError, *, retry_after: int | None = None) -> None:
    content_type, body = error_body(scope["path"], error)
    headers = [
        (b"content-type", content_type.encode()),
        (b"content-length", b"%d" % len(body)),
        (b"x-content-type-options", b"nosniff"),
    ]
    if retry_after is not None:
        headers.append((b"retry-after", b"%d" % retry_after))
    await send({"type": "http.response.start", "status": error.status, "headers": headers})
    await send({"type": "http.response.body", "body": body})
