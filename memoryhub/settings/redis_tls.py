"""Makes every Redis client verify a `rediss://` server in the same way."""

from pathlib import Path
from urllib.parse import parse_qsl, urlencode

from django.core.exceptions import ImproperlyConfigured

_FILES = ("ssl_ca_certs", "ssl_certfile", "ssl_keyfile")


def verifying(url: str) -> str:
    """The URL with its checks spelt out. Celery verifies nothing unless the URL tells it to."""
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
    for name in _FILES:
        if name in given and not Path(given[name]).is_file():
            raise ImproperlyConfigured(f"In REDIS_URL, {name} names {given[name]}, which is not a file.")
    options = {"ssl_check_hostname": str(demand != "none").lower(), **given, "ssl_cert_reqs": demand}
    return f"{address}?{urlencode(options)}"
