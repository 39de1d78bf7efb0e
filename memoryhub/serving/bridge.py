"""Serve Django's synchronous stack over ASGI with one hop to a thread per request.

Django's own ASGI handler starts a thread for every request and crosses to it for each signal and
middleware. That costs more than a recall does.
"""

import re
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from http import HTTPStatus
from io import BytesIO
from typing import IO, Any

from asgiref.sync import async_to_sync, sync_to_async
from django.conf import settings
from django.core import signals
from django.core.handlers.asgi import ASGIRequest
from django.core.handlers.base import BaseHandler
from django.core.handlers.exception import convert_exception_to_response
from django.http import HttpResponseBadRequest
from django.http.response import HttpResponseBase
from django.utils.module_loading import import_string

from memoryhub.runtime import trace
from memoryhub.serving.admission import UNCHECKED_BYTES, HeadersOnly
from memoryhub.serving.outages import guarded
from memoryhub.serving.protocol import Message, Receive, Scope, Send, declared_length
from memoryhub.serving.uploads import body_buffer


class Handler(BaseHandler):
    """Django's request handler, with a list of middleware of its own."""

    def __init__(self, middleware: Sequence[str]) -> None:
        self._view_middleware: list[Any] = []
        self._template_response_middleware: list[Any] = []
        self._exception_middleware: list[Any] = []
        chain = convert_exception_to_response(guarded(self._get_response))  # type: ignore[attr-defined]
        for path in reversed(middleware):
            layer = import_string(path)(chain)
            self._collect_hooks(layer)
            chain = convert_exception_to_response(guarded(layer))
        self._middleware_chain = chain

    def _collect_hooks(self, layer: Any) -> None:
        if hasattr(layer, "process_view"):
            self._view_middleware.insert(0, layer.process_view)
        if hasattr(layer, "process_template_response"):
            self._template_response_middleware.append(layer.process_template_response)
        if hasattr(layer, "process_exception"):
            self._exception_middleware.append(layer.process_exception)


class Bridge:
    """An ASGI application that runs a handler on a fixed pool of threads."""

    def __init__(self, middleware: Sequence[str], threads: ThreadPoolExecutor) -> None:
        self._handler = Handler(middleware)
        self._respond_in_thread = sync_to_async(self._respond, thread_sensitive=False, executor=threads)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        with body_buffer(scope) as body:
            for message in await self._answer(scope, receive, send, body):
                await send(message)

    async def _answer(self, scope: Scope, receive: Receive, send: Send, body: IO[bytes]) -> list[Message]:
        """What is still to be sent. Nothing, if the client left before its body ended."""
        admitted, more = False, True
        expected = declared_length(scope)
        while more:
            if not admitted and max(expected, body.tell()) > UNCHECKED_BYTES:
                if refusal := await self._respond_in_thread(scope, None, send):
                    return refusal
                admitted = True
            message = await receive()
            if message["type"] != "http.request":
                return []
            body.write(message.get("body", b""))
            more = message.get("more_body", False)
        return await self._respond_in_thread(scope, body, send)

    def _respond(self, scope: Scope, body: IO[bytes] | None, send: Send) -> list[Message]:
        """Handle the request, and return what is still to be sent.

        With no `body`, only ask whether it may be sent. Nothing is returned if it may.
        """
        signals.request_started.send(sender=type(self), scope=scope)
        response = self._response_to(scope, body)
        try:
            if response.status_code == HTTPStatus.CONTINUE:
                return []
            if not response.streaming:
                return [_head(response), {"type": "http.response.body", "body": response.content}]
            _stream(response, async_to_sync(send))
            return [{"type": "http.response.body"}]
        finally:
            response.close()  # returns this thread's database connection to the pool

    def _response_to(self, scope: Scope, body: IO[bytes] | None) -> Any:
        kind = HeadersOnly if body is None else ASGIRequest
        body = body or BytesIO()
        try:
            request = kind(scope, body)
        except UnicodeDecodeError:
            return HttpResponseBadRequest()
        # A chunked body has no declared length, and would be taken for an empty one.
        request.META["CONTENT_LENGTH"] = str(body.tell())
        body.seek(0)
        response = self._handler.get_response(request)
        if request.resolver_match:
            trace.note_route(_readable(request.resolver_match.route))
        elif request.path.startswith(settings.STATIC_URL):
            trace.note_route(settings.STATIC_URL)
        return response


@cache
def _readable(route: str) -> str:
    """A URL pattern as the docs write it: `/api/v1/facts/{id}`."""
    named = re.sub(r"\(\?P<(\w+)>[^)]*\)|<(?:\w+:)?(\w+)>", r"{\1\2}", route)
    return "/" + re.sub(r"/\?|[\^$\\]", "", named)


def _head(response: HttpResponseBase) -> Message:
    if not response.streaming and response.status_code not in (204, 304):
        response.setdefault("Content-Length", str(len(response.content)))  # type: ignore[attr-defined]
    cookies = [("Set-Cookie", cookie.OutputString()) for cookie in response.cookies.values()]
    headers = [
        (name.encode("ascii"), value.encode("latin1")) for name, value in [*response.items(), *cookies]
    ]
    return {"type": "http.response.start", "status": response.status_code, "headers": headers}


def _stream(response: Any, send: Callable[[Message], None]) -> None:
    # The content is produced on the request's own thread, where its database connection is.
    response.block_size = 65_536
    send(_head(response))
    for chunk in response:
        send({"type": "http.response.body", "body": chunk, "more_body": True})
