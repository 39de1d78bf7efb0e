"""PostgreSQL and Redis. Timeouts are short, so that an outage is a quick error and not a hang."""

import math
import os
import sys
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, urlencode

import dj_database_url
from django.core.exceptions import ImproperlyConfigured

from memoryhub.runtime.local.servers import Postgres, Redis
from memoryhub.runtime.postgres import hang_detection
from memoryhub.settings import environment as env

_TLS_FILES = ("ssl_ca_certs", "ssl_certfile", "ssl_keyfile")


def verifying(url: str) -> str:
    """A Redis URL with its TLS checks spelt out. Celery verifies nothing unless the URL tells it to."""
    address, _, query = url.partition("?")
    given = dict(parse_qsl(query))
    if not address.lower().startswith("rediss://"):
        if any(name.startswith("ssl_") for name in given):
            raise ImproperlyConfigured("REDIS_URL has TLS options, so it must start with rediss://.")
        return url

    # Celery's manual writes CERT_REQUIRED, which the other clients refuse.
    demand = given.get("ssl_cert_reqs", "required").lower().removeprefix("cert_")
    if demand not in ("required", "optional", "none"):
        raise ImproperlyConfigured("In REDIS_URL, ssl_cert_reqs must be required, optional or none.")
    for name in _TLS_FILES:
        if name in given and not Path(given[name]).is_file():
            raise ImproperlyConfigured(f"In REDIS_URL, {name} names {given[name]}, which is not a file.")
    options = {"ssl_check_hostname": str(demand != "none").lower(), **given, "ssl_cert_reqs": demand}
    return f"{address}?{urlencode(options)}"


def _usual_processes() -> int:
    """Two even on one core, so that a heavy request can be kept apart. Forking is not safe on macOS."""
    if sys.platform != "linux":
        return 1
    return min(max(len(os.sched_getaffinity(0)), 2), 8)


WEB_PROCESSES = env.number("MEMORYHUB_WEB_PROCESSES", _usual_processes())
WEB_THREADS = env.number("MEMORYHUB_WEB_THREADS", max(16, 4 * WEB_PROCESSES))
THREADS_A_PROCESS = math.ceil(WEB_THREADS / WEB_PROCESSES)
WORKER_THREADS = env.number("MEMORYHUB_WORKER_THREADS", 4)

DATABASE_URL = env.url("DATABASE_URL", "postgresql", "postgres") or Postgres(env.home).url()
REDIS_URL = verifying(env.url("REDIS_URL", "redis", "rediss", "unix") or Redis(env.home).url())

# No server-side cursors or session state: PgBouncer may sit in between.
_database = dj_database_url.parse(DATABASE_URL, disable_server_side_cursors=True)
_database["ENGINE"] = "memoryhub.runtime.postgres"
_database["OPTIONS"] = {
    "connect_timeout": 3,
    **hang_detection.KEEPALIVES,
    "pool": {
        "connection_class": hang_detection.watch(DATABASE_URL).connection_class,
        "min_size": 1,
        "max_size": max(WEB_THREADS, 3 * WORKER_THREADS + 4) + 4,
        "timeout": 0.25,  # then the backend asks the server whether more waiting is of use
        "max_idle": 120,
        # Give up a lost connection soon; otherwise its growing back-off delays recovery.
        "reconnect_timeout": 1,
    },
    **_database.get("OPTIONS", {}),
}
DATABASES = {"default": _database}

REDIS_TIMEOUTS: dict[str, Any] = {"socket_connect_timeout": 0.5, "socket_timeout": 0.5}

CACHES = {
    "default": {
        "BACKEND": "django.core.cache.backends.redis.RedisCache",
        "LOCATION": REDIS_URL,
        "KEY_PREFIX": "memoryhub",
        "OPTIONS": REDIS_TIMEOUTS,
    }
}

CHANNEL_LAYERS = {
    "default": {
        "BACKEND": "channels_redis.core.RedisChannelLayer",
        # A receiver blocks for five seconds at a time, which the read timeout has to outlast.
        "CONFIG": {"hosts": [{"address": REDIS_URL, "socket_connect_timeout": 0.5, "socket_timeout": 7}]},
    }
}
