"""The ASGI application: the API, pages, WebSockets and start-up."""

import os
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager

import django
from channels.routing import URLRouter
from django.conf import settings
from django.urls import get_resolver

from memoryhub.serving.bridge import Bridge, Receive, Scope, Send

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "memoryhub.settings")
django.setup()

_API_PREFIXES = ("/api/", "/v1/", "/v2/", "/v3/", "/mcp", "/healthz", "/readyz", "/metrics")

_threads = ThreadPoolExecutor(settings.WEB_THREADS, thread_name_prefix="request")
_api = Bridge(settings.API_MIDDLEWARE, _threads)
_pages = Bridge(settings.MIDDLEWARE, _threads)
_sockets = URLRouter([])


@asynccontextmanager
async def _running() -> AsyncIterator[None]:
    """Do before the first request whatever would make it slow."""
    get_resolver().url_patterns  # noqa: B018 (imports every view)
    yield


async def _lifespan(receive: Receive, send: Send) -> None:
    await receive()
    async with _running():
        await send({"type": "lifespan.startup.complete"})
        await receive()
    await send({"type": "lifespan.shutdown.complete"})


async def application(scope: Scope, receive: Receive, send: Send) -> None:
    if scope["type"] == "lifespan":
        await _lifespan(receive, send)
    elif scope["type"] == "websocket":
        await _sockets(scope, receive, send)
    elif scope["path"].startswith(_API_PREFIXES):
        await _api(scope, receive, send)
    else:
        await _pages(scope, receive, send)
