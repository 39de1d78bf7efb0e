"""Request counters for Prometheus. They are added up in Redis, so every process reports the same totals."""

import json
from collections import defaultdict
from functools import cache
from itertools import accumulate

import redis
from django.conf import settings
from prometheus_client.core import CounterMetricFamily, HistogramMetricFamily, Metric

from memoryhub.runtime.meter import BUCKETS, Tallies

_HASH = "memoryhub:requests:1"  # the number changes with BUCKETS or the fields' layout


@cache
def client() -> redis.Redis:
    return redis.Redis.from_url(settings.REDIS_URL, **settings.REDIS_TIMEOUTS)


def add(tallies: Tallies) -> None:
    pipeline = client().pipeline()
    for kind, tally in tallies.items():
        labels = [kind.route, kind.method, str(kind.status)]
        pipeline.hincrbyfloat(_HASH, json.dumps([*labels, None]), tally.seconds)
        for bucket, count in enumerate(tally.buckets):
            if count:
                pipeline.hincrby(_HASH, json.dumps([*labels, bucket]), count)
    pipeline.execute()


def families() -> list[Metric]:
    counts: dict[tuple[str, ...], int] = defaultdict(int)
    seconds: dict[tuple[str, ...], float] = defaultdict(float)
    buckets: dict[tuple[str, ...], list[int]] = defaultdict(lambda: [0] * (len(BUCKETS) + 1))
    for name, value in sorted(client().hgetall(_HASH).items()):
        route, method, status, bucket = json.loads(name)
        if bucket is None:
            seconds[route, method] += float(value)
        else:
            counts[route, method, status] += int(value)
            buckets[route, method][bucket] += int(value)
    return [_requests(counts), _durations(buckets, seconds)]


def _requests(counts: dict[tuple[str, ...], int]) -> Metric:
    family = CounterMetricFamily(
        "memoryhub_requests", "Requests answered.", labels=["route", "method", "status"]
    )
    for labels, count in counts.items():
        family.add_metric(labels, count)
    return family


def _durations(buckets: dict[tuple[str, ...], list[int]], seconds: dict[tuple[str, ...], float]) -> Metric:
    family = HistogramMetricFamily(
        "memoryhub_request_duration_seconds", "Time to answer a request.", labels=["route", "method"]
    )
    bounds = [*map(str, BUCKETS), "+Inf"]
    for labels, counts in buckets.items():
        family.add_metric(labels, list(zip(bounds, accumulate(counts), strict=True)), seconds[labels])
    return family
