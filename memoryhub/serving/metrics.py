"""What `/metrics` reports. All of it is read from Redis or PostgreSQL, so any web process gives the same."""

from collections.abc import Iterable, Iterator, Sequence

from django import db
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from redis import RedisError

from memoryhub.serving import counters, health


class Installation(Collector):
    def collect(self) -> Iterator[Metric]:
        """A store that is down is reported as down, and the other's figures are still given."""
        up = GaugeMetricFamily("memoryhub_up", "Whether a store answered this scrape.", labels=["store"])
        for store, read in (("redis", counters.families), ("postgres", _from_database)):
            try:
                yield from read()
                up.add_metric([store], 1)
            except (RedisError, db.Error):
                up.add_metric([store], 0)
        yield up


def _from_database() -> list[Metric]:
    backlog, sweeps = health.backlog(), health.sweeps()
    finished = [([sweep.name], sweep.finished_at.timestamp()) for sweep in sweeps if sweep.finished_at]
    failed = [([sweep.name], bool(sweep.error)) for sweep in sweeps]
    return [
        _gauge("jobs", "Jobs that are not done.", backlog.jobs.items(), "kind", "status"),
        _gauge("job_wait_seconds", "Wait of the longest-due job.", [([], backlog.seconds_waiting)]),
        _gauge("embedding_backlog", "Index entries awaiting a vector.", [([], backlog.awaiting_vectors)]),
        _gauge("unchained_audit_events", "Audit events yet to be chained.", [([], backlog.unchained_events)]),
        _gauge("sweep_finished_timestamp_seconds", "When each sweep last ended.", finished, "sweep"),
        _gauge("sweep_failed", "Whether each sweep's last run failed.", failed, "sweep"),
    ]


def _gauge(name: str, meaning: str, values: Iterable[tuple[Sequence[str], float]], *labels: str) -> Metric:
    gauge = GaugeMetricFamily(f"memoryhub_{name}", meaning, labels=labels)
    for label_values, value in values:
        gauge.add_metric(label_values, value)
    return gauge
