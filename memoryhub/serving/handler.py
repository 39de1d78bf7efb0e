"""Serve Django's WSGI handler from the ASGI application, on a2wsgi's fixed pool of threads.

Django's own ASGI handler does not fit. It writes a large body to disk unencrypted before any key is
checked, and it reads a streaming reply into memory before sending it.
"""

import re
import string
from collections.abc import Callable, Iterable
from functools import cache, partial
from http import HTTPStatus
from io import BytesIO
from typing import IO, Any
from urllib.parse import quote_from_bytes
from wsgiref.types import StartResponse, WSGIEnvironment

from a2wsgi import WSGIMiddleware
from django.conf import settings
from django.core.handlers.wsgi import WSGIHandler, WSGIRequest
from django.db import connection
from django.http import FileResponse, HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.test import override_settings

from memoryhub.core import lock_waits
from memoryhub.runtime import trace
from memoryhub.serving import balancing
from memoryhub.serving.admission import UNCHECKED_BYTES, HeadersOnly
from memoryhub.serving.limits import body_buffer, is_upload
from memoryhub.serving.lines import in_line
from memoryhub.serving.protocol import API_PREFIXES, Message, Receive, Scope, Send, declared_length

_BODY = "memoryhub.body"  # in the ASGI scope: the whole body as a file, or None while it waits to be let in
_HEADERS_ONLY = "memoryhub.headers_only"  # in the WSGI environ


class Site:
    """The WSGI application. API routes skip the middleware for sessions, forms and pages."""

    def __init__(self) -> None:
        self._pages = WSGIHandler()
        with override_settings(MIDDLEWARE=settings.API_MIDDLEWARE):  # a handler reads it only when made
            self._api = WSGIHandler()
        self._pages.request_class = self._api.request_class = _request_for  # type: ignore[assignment]

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        if environ["PATH_INFO"].startswith(API_PREFIXES):
            return self._api(environ, start_response)
        return self._pages(environ, start_response)


def _request_for(environ: WSGIEnvironment) -> WSGIRequest:
    if environ.get(_HEADERS_ONLY):
        return HeadersOnly(environ)
    return WSGIRequest(environ)


class Handler:
    """The ASGI application. It takes in the whole body first, so that a slow sender holds no thread."""

    def __init__(self, site: Site, *, threads: int) -> None:
        self._site = site
        self._adapter: Any = WSGIMiddleware(self._respond, workers=threads)  # type: ignore[arg-type]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        scope = _fit_for_wsgi(scope)
        expected = declared_length(scope)
        admitted, more = False, True
        with body_buffer(scope) as body:
            while more:
                if not admitted and max(expected, body.tell()) > UNCHECKED_BYTES:
                    admitted = await self._admits(scope, receive, send)
                    if not admitted:
                        return
                message = await receive()
                if message["type"] != "http.request":
                    return  # the client left
                body.write(message.get("body", b""))
                more = message.get("more_body", False)
            await self._run({**scope, _BODY: body}, receive, send)

    async def _run(self, scope: Scope, receive: Receive, send: Send) -> None:
        """A page or an upload may have done something before it takes a lock, so it is never run twice."""
        attempt = partial(self._adapter, scope, receive, send)
        if scope["path"].startswith(API_PREFIXES) and not is_upload(scope):
            await in_line(attempt)
        else:
            with lock_waits.allowing(lock_waits.Wait(lock_waits.PATIENCE_SECONDS)):
                await attempt()

    async def _admits(self, scope: Scope, receive: Receive, send: Send) -> bool:
        """Ask Django whether a large body may be sent. A refusal is passed on to the client."""
        admitted = False

        async def send_if_refused(message: Message) -> None:
            nonlocal admitted
            if message.get("status") == HTTPStatus.CONTINUE:
                admitted = True
            if not admitted:
                await send(message)

        await self._adapter({**scope, _BODY: None}, receive, send_if_refused)
        return admitted

    def _respond(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        scope = environ["asgi.scope"]
        body: IO[bytes] | None = scope[_BODY]
        if body is None:
            environ[_HEADERS_ONLY] = True
            body = BytesIO()
        # A chunked body has no declared length, and would be taken for an empty one.
        length = body.tell()
        environ["CONTENT_LENGTH"] = str(length)
        body.seek(0)
        environ["wsgi.input"] = body
        try:
            with balancing.at_work(scope["query_string"], None if is_upload(scope) else body):
                return self._site(environ, start_response)
        except lock_waits.Contended:
            body.seek(length)
            connection.close()  # which Django does only after a reply
            raise


def _fit_for_wsgi(scope: Scope) -> Scope:
    # WSGI spells X_Name and X-Name alike, so the first could pass for a header that a proxy has set.
    headers = [(name, value) for name, value in scope["headers"] if b"_" not in name]
    # The adapter takes only ASCII here, and some clients send UTF-8 unescaped.
    query = quote_from_bytes(scope["query_string"], safe=string.punctuation).encode()
    return {**scope, "headers": headers, "query_string": query}


def reply_middleware(get_response: Callable[[HttpRequest], HttpResponseBase]) -> Callable[..., Any]:
    """Name the request's route for logs and metrics, and let its reply go out in few pieces."""

    def middleware(request: HttpRequest) -> HttpResponseBase:
        response = get_response(request)
        if request.resolver_match:
            trace.note_route(_readable(request.resolver_match.route))
        elif request.path.startswith(settings.STATIC_URL):
            trace.note_route(settings.STATIC_URL)

        if isinstance(response, FileResponse):
            response.block_size = 65_536
        elif isinstance(response, HttpResponse) and response.status_code not in (204, 304):
            response.setdefault("Content-Length", str(len(response.content)))
        return response

    return middleware


@cache
def _readable(route: str) -> str:
    """A URL pattern as the docs write it: `/api/v1/facts/{id}`."""
    named = re.sub(r"\(\?P<(\w+)>[^)]*\)|<(?:\w+:)?(\w+)>", r"{\1\2}", route)
    return "/" + re.sub(r"/\?|[\^$\\]", "", named)
