"""This web process's request counters for Prometheus, and the Redis client that health checks use."""

from functools import cache

import redis
from django.conf import settings
from prometheus_client import Counter, Histogram, disable_created_metrics

from memoryhub.runtime.meter import BUCKETS, Tallies

disable_created_metrics()

REQUESTS = Counter("memoryhub_requests", "Requests answered.", ["route", "method", "status"], registry=None)
DURATIONS = Histogram(
    "memoryhub_request_duration_seconds",
    "Time to answer a request.",
    ["route", "method"],
    buckets=BUCKETS,
    registry=None,
)


def count(*, route: str, method: str, status: int, seconds: float) -> None:
    REQUESTS.labels(route, method, status).inc()
    DURATIONS.labels(route, method).observe(seconds)


def add(tallies: Tallies) -> None:
    """Count one request for each tally. Only scripts/releases/surface.py calls this."""
    for kind, tally in tallies.items():
        count(route=kind.route, method=kind.method, status=kind.status, seconds=tally.seconds)


@cache
def client() -> redis.Redis:
    return redis.Redis.from_url(settings.REDIS_URL, **settings.REDIS_TIMEOUTS)
