import json
import logging
import sys
from uuid import uuid4

import psycopg
import pytest
from django.db import OperationalError

from memoryhub.runtime import meter, trace
from memoryhub.runtime.logs import JsonFormatter

SECRET = "saffron kiln"


def line(logger, message, *arguments, error=None):
    failure = error and (type(error), error, error.__traceback__)
    return JsonFormatter().format(
        logging.LogRecord(logger, logging.ERROR, "where.py", 7, message, arguments, failure)
    )


def failure_quoting_text():
    try:
        try:
            int(SECRET)
        except ValueError as cause:
            raise ExceptionGroup(SECRET, [KeyError(SECRET)]) from cause
    except ExceptionGroup:
        return sys.exception()


def test_an_exception_is_logged_by_type_and_frames_without_its_message():
    logged = line("memoryhub.jobs", "Job %s failed: %s", 12, KeyError(SECRET), error=failure_quoting_text())
    parsed = json.loads(logged)
    assert SECRET not in logged
    assert parsed["message"] == "Job 12 failed: KeyError"
    assert [error["error"] for error in parsed["errors"]] == ["ExceptionGroup", "ValueError", "KeyError"]
    assert parsed["errors"][0]["frames"][-1].endswith("in failure_quoting_text")


@pytest.mark.parametrize(
    "record",
    [
        ("django.request", "%s: %s", "Internal Server Error", f"/v2/entities/user/{SECRET}/"),
        ("django.security.DisallowedHost", f"Invalid host {SECRET}"),
        ("celery.app.trace", "Task raised %(exc)s", {"exc": SECRET}),
        ("mcp.server", f"Bad arguments: {SECRET}"),
        ("py.warnings", "%s", SECRET),
        ("memoryhub.jobs", ValueError(SECRET)),
    ],
)
def test_a_library_cannot_put_what_it_was_handed_in_the_log(record):
    assert SECRET not in line(*record)


def test_a_server_that_is_down_is_logged_with_the_reason():
    assert "refused" in line("memoryhub.jobs", "%s", psycopg.OperationalError("connection refused\nmore"))


def test_a_line_written_during_a_request_carries_its_id():
    with trace.tracing("abc123"):
        assert json.loads(line("django.request", "Oops"))["request_id"] == "abc123"


def test_counts_wait_while_the_database_is_down_and_arrive_once():
    project, stored, up = uuid4(), [], False

    def store(samples):
        if not up:
            raise OperationalError
        stored.extend(samples)

    counter = meter.Meter(store)
    for status, up in [(200, False), (503, False), (200, True)]:  # noqa: B007 (`store` reads it)
        counter.count(trace.Trace("id", "/r", project, "recall"), status=status, seconds=0.02)
        counter.count(trace.Trace("id"), status=404, seconds=0.001)
        counter.flush()
    counter.flush()
    assert (sum(sample.count for sample in stored), sum(sample.errors for sample in stored)) == (3, 1)


def test_a_percentile_is_interpolated_inside_its_bucket():
    buckets = [0] * (len(meter.BUCKETS) + 1)
    assert meter.percentile(buckets, 0.95) is None
    buckets[meter.BUCKETS.index(0.01)], buckets[meter.BUCKETS.index(1.0)] = 90, 10
    assert meter.percentile(buckets, 0.45) == pytest.approx(0.0075)
    assert meter.percentile(buckets, 0.95) == pytest.approx(0.75)
