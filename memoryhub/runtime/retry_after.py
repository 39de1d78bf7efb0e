"""Reads an HTTP Retry-After header."""

import re
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

LONGEST = 3600.0


def seconds(header: str) -> float | None:
    if re.fullmatch(r"[0-9]+(\.[0-9]+)?", header.strip()):
        return min(float(header), LONGEST)
    try:
        when = parsedate_to_datetime(header)
    except (ValueError, OverflowError):
        return None
    wait = when.replace(tzinfo=when.tzinfo or UTC) - datetime.now(UTC)
    return min(max(0.0, wait.total_seconds()), LONGEST)
