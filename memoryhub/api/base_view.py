"""What every API view does first and last: authentication, cross-origin headers and errors."""

from collections.abc import Sequence
from typing import Any

from django.http import HttpRequest
from rest_framework.authentication import BaseAuthentication
from rest_framework.exceptions import APIException
from rest_framework.negotiation import BaseContentNegotiation
from rest_framework.renderers import JSONRenderer
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from memoryhub.access import devices, keys
from memoryhub.api import origins
from memoryhub.core import audit
from memoryhub.core.actors import Actor
from memoryhub.errors import HubError
from memoryhub.inputs import clean
from memoryhub.runtime import trace
from memoryhub.serving import admission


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


class _Admitted(Exception):
    """Ends the check of a request's headers, before its handler could run without the body."""


class HubView(APIView):
    authentication_classes = [KeyAuthentication]
    permission_classes = []
    renderer_classes = [JSONRenderer]
    content_negotiation_class = AlwaysJson
    http_method_names = ["get", "post", "put", "patch", "delete"]
    device_methods: Sequence[str] = ()
    actor: Actor | None = None  # once the key has been accepted

    def dispatch(self, request: Any, *args: Any, **kwargs: Any) -> Any:
        origin = origins.of(request)
        if origin and request.method == "OPTIONS":
            return origins.preflight(origin, self.device_methods)
        self._headers_only = isinstance(request, admission.HeadersOnly)
        try:
            response = super().dispatch(request, *args, **kwargs)
        except _Admitted:
            return admission.go_ahead()
        origins.share(self.request, response, authenticated=self.actor is not None)
        return response

    def get_parser_context(self, http_request: HttpRequest) -> dict[str, Any]:
        """Uploads are read from Django's own request, past DRF's parsers."""
        return {**super().get_parser_context(http_request), "http_request": http_request}

    def perform_authentication(self, request: Request) -> None:
        self.actor = request.auth  # type: ignore[assignment]

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        super().initial(request, *args, **kwargs)
        if self._headers_only:
            self.check_before_body(request)
            raise _Admitted

    def check_before_body(self, request: Request) -> None:
        """Raise whatever else, besides the key, is certain to refuse a request with a large body."""

    def error_body(self, error: HubError) -> dict[str, Any]:
        return error_body(error)

    def handle_exception(self, error: Exception) -> Response:
        if isinstance(error, APIException):
            status, error = error.status_code, HubError(str(error.detail), code=error.default_code)
            error.status = status
        if not isinstance(error, HubError):
            raise error
        if self.actor:
            route = self.request.resolver_match.route if self.request.resolver_match else ""
            audit.record_refusal(self.actor, error, f"{self.request.method} /{route}")
        challenge = {"WWW-Authenticate": "Bearer"} if error.status == 401 else None
        return Response(self.error_body(error), status=error.status, headers=challenge)

    @property
    def default_response_headers(self) -> dict[str, str]:
        return {**super().default_response_headers, "Cache-Control": "no-store"}


def error_body(error: HubError) -> dict[str, Any]:
    return {"error": clean(error.described)}
