"""`/healthz`, `/readyz` and `/metrics`."""

import hmac
from collections.abc import Iterator
from functools import cache

from django.conf import settings
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.urls import re_path
from django.views.decorators.http import require_safe
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from redis import RedisError

from memoryhub.errors import Unauthenticated, Unavailable
from memoryhub.inference import embedding
from memoryhub.runtime import schema
from memoryhub.runtime.local.errors import StartupError
from memoryhub.serving import health, metrics, outages
from memoryhub.serving.protocol import error_body


@require_safe
def healthz(request: HttpRequest) -> HttpResponse:
    """The process answers. Restarting it would not mend anything that only `readyz` reports."""
    return JsonResponse({"status": "ok"})


@require_safe
def readyz(request: HttpRequest) -> HttpResponse:
    """200 when a write and a recall would work. Neither needs Redis, the embedding model or the LLM."""
    try:
        _require_schema()
        health.require_storage()
    except StartupError as newer_schema:
        raise Unavailable(str(newer_schema)) from None
    outages.require_room()
    return JsonResponse({"status": "ready", "degraded": list(_degraded())})


@require_safe
def prometheus(request: HttpRequest) -> HttpResponse:
    expected = f"Bearer {settings.METRICS_TOKEN}".encode()
    if not hmac.compare_digest(request.headers.get("Authorization", "").encode(), expected):
        error = Unauthenticated("Send MEMORYHUB_METRICS_TOKEN as `Authorization: Bearer TOKEN`.")
        content_type, body = error_body(request.path, error)
        return HttpResponse(body, content_type, error.status, headers={"WWW-Authenticate": "Bearer"})
    return HttpResponse(generate_latest(metrics.Installation()), CONTENT_TYPE_PLAIN_0_0_4)


@cache
def _require_schema() -> None:
    """Asked until it passes once, so that old nodes keep serving while an upgrade migrates."""
    if schema.pending():
        raise Unavailable("The database has not been migrated. Run `memoryhub migrate`.")


def _degraded() -> Iterator[str]:
    if embedding.current() is None:
        yield "embedding"
    if health.is_llm_late():
        yield "llm"
    try:
        health.redis_client().ping()
    except RedisError:
        yield "redis"


urlpatterns = [
    re_path(r"^healthz/?$", healthz),
    re_path(r"^readyz/?$", readyz),
    re_path(r"^metrics/?$", prometheus),
]
