"""Serves operations through Django REST framework: authentication, parsing, idempotency and errors."""

import hashlib
import io
from collections.abc import Callable, Sequence
from typing import Any
from urllib.parse import parse_qsl, urlencode
from uuid import UUID

from django.core.exceptions import SuspiciousOperation
from django.http import HttpRequest, JsonResponse
from django.http.multipartparser import MultiPartParserError
from rest_framework.authentication import BaseAuthentication
from rest_framework.exceptions import APIException
from rest_framework.negotiation import BaseContentNegotiation
from rest_framework.renderers import JSONRenderer
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from memoryhub.api import origins
from memoryhub.api.operations import Operation, after_waiting
from memoryhub.errors import HubError, Invalid, NotFound
from memoryhub.rules.inputs import clean, parse, read_json
from memoryhub.services.base import audit, idempotency
from memoryhub.services.base.actors import Actor
from memoryhub.services.operating import keys
from memoryhub.services.replicas import devices
from memoryhub.telemetry import trace

_IDEMPOTENCY_KEY = "HTTP_IDEMPOTENCY_KEY"


class KeyAuthentication(BaseAuthentication):
    def authenticate(self, request: Request) -> tuple[None, Actor]:
        authorization = request.META.get("HTTP_AUTHORIZATION")
        if token := devices.token_in(authorization):
            opened = request.method in (request.parser_context or {})["view"].device_methods
            actor = devices.authenticate(token, origins.of(request), on_device_route=opened)
        else:
            actor = keys.authenticate(authorization)
        trace.note_project(actor.project_id)
        return None, actor


class AlwaysJson(BaseContentNegotiation):
    def select_renderer(self, request: Request, renderers: Any, format_suffix: str | None = None) -> Any:
        return renderers[0], renderers[0].media_type


class HubView(APIView):
    authentication_classes = [KeyAuthentication]
    permission_classes = []
    renderer_classes = [JSONRenderer]
    content_negotiation_class = AlwaysJson
    http_method_names = ["get", "post", "put", "patch", "delete"]
    device_methods: Sequence[str] = ()

    def dispatch(self, request: Any, *args: Any, **kwargs: Any) -> Any:
        origin = origins.of(request)
        if origin and request.method == "OPTIONS":
            return origins.preflight(origin, self.device_methods)
        response = super().dispatch(request, *args, **kwargs)
        origins.share(self.request, response)
        return response

    def error_body(self, error: HubError) -> dict[str, Any]:
        return error_body(error)

    def handle_exception(self, error: Exception) -> Response:
        if isinstance(error, APIException):
            status, error = error.status_code, HubError(str(error.detail), code=error.default_code)
            error.status = status
        if not isinstance(error, HubError):
            raise error
        if isinstance(actor := getattr(self.request, "_auth", None), Actor):
            route = self.request.resolver_match.route if self.request.resolver_match else ""
            audit.record_refusal(actor, error, f"{self.request.method} /{route}")
        challenge = {"WWW-Authenticate": "Bearer"} if error.status == 401 else None
        return Response(self.error_body(error), status=error.status, headers=challenge)

    @property
    def default_response_headers(self) -> dict[str, str]:
        return {**super().default_response_headers, "Cache-Control": "no-store"}


def error_body(error: HubError) -> dict[str, Any]:
    return {"error": clean({"code": error.code, "message": error.message, "field": error.field})}


def query_of(request: Request) -> dict[str, str]:
    """Bytes that are not UTF-8 stay invalid, so that two different ids can never become one."""
    query: dict[str, str] = {}
    pairs = parse_qsl(request.META.get("QUERY_STRING", ""), keep_blank_values=True, errors="surrogateescape")
    for name, value in pairs:
        if name in query:
            raise Invalid(f"{name} is given twice.", field=name)
        query[name] = value
    return query


def body_of(request: Request) -> Any:
    body = request._request.body
    return read_json(body) if body.strip() else {}


def _upload_of(request: Request) -> tuple[Any, Any]:
    """The body, or the file of a form, as a seekable file; and the form's other fields."""
    plain: Any = request._request
    if plain.content_type != "multipart/form-data":
        return plain._stream if plain._stream.seekable() else io.BytesIO(plain._stream.read()), {}
    try:
        files = list(plain.FILES.values())
    except (MultiPartParserError, SuspiciousOperation):
        files = []
    if not files:
        raise Invalid("The form must hold exactly one file.", field="file")
    return files[0].file, plain.POST


def uuid_of(text: str) -> UUID:
    try:
        return UUID(text)
    except ValueError:
        raise NotFound("Nothing has this id.") from None


def serve(operation: Operation, request: Request, path: dict[str, str]) -> Response:
    actor: Actor = request.auth  # type: ignore[assignment]
    query, in_query = query_of(request), operation.in_query
    query = {name: value for name, value in query.items() if value or name != "as_of"}  # empty means now
    file, body = _upload_of(request) if operation.uploads else (None, body_of(request))
    data, elsewhere = (query, body) if in_query else (body, query)
    refuse_any(elsewhere, "belongs in the query string" if in_query else "belongs in the JSON body")
    arguments: dict[str, Any] = {name: uuid_of(value) for name, value in path.items()}
    arguments |= {"file": file} if file else {}
    if operation.request:
        arguments["request"] = parse(operation.request, data, from_text=in_query)
        devices.check_person(actor, getattr(arguments["request"], "user_id", None))
    else:
        refuse_any(data, "is not a known field")

    def call() -> Any:
        reply = operation.handler(actor, **arguments)
        return reply and reply.model_dump(mode="json")

    if file and _IDEMPOTENCY_KEY in request.META:
        data = {**data, "file": hashlib.file_digest(file, "sha256").hexdigest()}
    reply, replayed = once(request, data, call, writes=operation.writes)
    if reply and reply.get("next"):
        reply["next"] = link(request, {**query, "cursor": reply["next"]})
    reply = after_waiting(actor, arguments.get("request"), reply)
    return Response(
        reply, status=_status(operation, reply), headers={"Idempotent-Replayed": "true"} if replayed else None
    )


def once(request: Request, data: Any, call: Callable[[], Any], *, writes: bool) -> tuple[Any, bool]:
    """The reply of `call`, and whether it is an earlier one that an Idempotency-Key has replayed."""
    if not writes or _IDEMPOTENCY_KEY not in request.META:
        return call(), False
    route = f"{request.method} {request.path.rstrip('/')}"
    return idempotency.once(request.auth, request.META[_IDEMPOTENCY_KEY], route, data, call)  # type: ignore[arg-type]


def link(request: Request, query: dict[str, Any]) -> str:
    return request.build_absolute_uri(f"{request.path}?{urlencode(query)}")


def methods_for(operations: Sequence[Operation]) -> dict[str, Any]:
    def method(operation: Operation) -> Any:
        return lambda view, request, **path: serve(operation, request, path)

    return {operation.method.lower(): method(operation) for operation in operations}


def no_such_route(request: HttpRequest) -> JsonResponse:
    return JsonResponse(
        error_body(NotFound("There is no such route. They are listed at /api/docs.")), status=404
    )


def _status(operation: Operation, reply: Any) -> int:
    return (
        202 if operation.accepted and set(reply) == set(operation.accepted.model_fields) else operation.status
    )


def refuse_any(data: Any, fault: str) -> None:
    if data and not isinstance(data, dict):
        raise Invalid("The request must be a JSON object.")
    for name in data or ():
        raise Invalid(f"{name[:255]} {fault}.", field=name[:255])
