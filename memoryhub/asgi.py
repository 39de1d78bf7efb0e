"""The ASGI application: the API, pages, WebSockets and start-up."""

import gc
import os
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import django
from channels.routing import URLRouter
from django.conf import settings
from django.db import connection

from memoryhub.inference.embedding import choice
from memoryhub.runtime.meter import Meter, Sample
from memoryhub.serving.limits import Limited
from memoryhub.serving.observed import Observed
from memoryhub.serving.processes import RequestProcesses
from memoryhub.serving.protocol import OPENAI_PREFIXES, PROBES, Receive, Scope, Send
from memoryhub.serving.throttle import Throttle

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "memoryhub.settings")
django.setup()

# These import models, which have to wait for the line above.
from memoryhub.mcp import http as mcp  # noqa: E402
from memoryhub.projects import usage  # noqa: E402
from memoryhub.proxy import http as proxy  # noqa: E402
from memoryhub.proxy import upstream  # noqa: E402
from memoryhub.serving import warming  # noqa: E402
from memoryhub.serving.handler import Handler, Site  # noqa: E402
from memoryhub.serving.threads import in_thread  # noqa: E402
from memoryhub.web import sockets  # noqa: E402


def _store_usage(samples: list[Sample]) -> None:
    try:
        usage.record(samples)
    finally:
        connection.close()


_site = Site()
_django = Handler(_site, threads=settings.THREADS_A_PROCESS)
# Each has threads of its own, so that it waits neither for requests nor for another probe.
_probes = {path: Handler(_site, threads=1) for path in PROBES}
_meter = Meter(_store_usage)
_sockets = URLRouter(sockets.routes)


@asynccontextmanager
async def _ready_to_answer() -> AsyncIterator[None]:
    warming.routes()
    warming.rules()
    warming.models()
    await in_thread(warming.storage)
    gc.freeze()  # or each full collection would stall a request while it scans all of this
    # A recall lets go of Python's lock at every query, and beside a busy thread waits this long each time.
    sys.setswitchinterval(0.001)
    async with mcp.running(), upstream.running():
        yield


async def _answer(scope: Scope, receive: Receive, send: Send) -> None:
    if scope["path"] in mcp.PATHS:
        await mcp.application(scope, receive, send)
    elif scope["path"].startswith(OPENAI_PREFIXES):
        await proxy.application(scope, receive, send)
    else:
        await _django(scope, receive, send)


_requests = RequestProcesses(_answer, _ready_to_answer)


def fork(processes: int) -> None:
    """Have requests answered in other processes. What is loaded here first, they all share."""
    warming.routes()
    warming.rules()
    if not choice.has_own_threads():
        warming.models()
    gc.freeze()  # A collection writes to each object that it scans, which would copy its page.
    _requests.fork(processes)


async def _lifespan(receive: Receive, send: Send) -> None:
    await receive()
    with _meter.running():
        async with _requests.running():
            await send({"type": "lifespan.startup.complete"})
            await receive()
    await send({"type": "lifespan.shutdown.complete"})


async def _route(scope: Scope, receive: Receive, send: Send) -> None:
    await _probes.get(scope["path"].rstrip("/"), _requests)(scope, receive, send)


_http = Observed(Throttle(Limited(_route)), _meter)


async def application(scope: Scope, receive: Receive, send: Send) -> None:
    if scope["type"] == "lifespan":
        await _lifespan(receive, send)
    elif scope["type"] == "websocket":
        await _sockets(scope, receive, send)
    else:
        await _http(scope, receive, send)
