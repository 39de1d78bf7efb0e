"""Signs one event to the Standard Webhooks specification, and posts it once."""

import asyncio
import base64
import os
import socket
import ssl
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cache

import httpx2
from standardwebhooks import Webhook

from memoryhub.runtime import retry_after
from memoryhub.webhooks.addresses import Network, RefusedAddress, check_addresses, parse_url

TIMEOUT_SECONDS = 15.0
_CONNECT_SECONDS = 5.0


@dataclass(frozen=True)
class Attempt:
    """How one try went. The receiver's reply is never read, so it cannot be used to see inside a network."""

    status: int | None = None
    error: str = ""
    retry_after: float | None = None
    seconds: float = 0


def new_secret() -> str:
    return "whsec_" + base64.b64encode(os.urandom(32)).decode()


def checked_addresses(url: httpx2.URL, *, allowed: Sequence[Network]) -> list[str]:
    """Raises `RefusedAddress`, or `socket.gaierror` for a name that does not resolve."""
    try:
        found = socket.getaddrinfo(url.raw_host.decode(), None, type=socket.SOCK_STREAM)
    except UnicodeError:
        raise RefusedAddress("The URL's host is not a valid name.") from None
    addresses = list(dict.fromkeys(str(entry[4][0]) for entry in found))
    check_addresses(addresses, allowed=allowed)
    return addresses


def send(
    *,
    url: str,
    secrets: Sequence[str],
    event_id: str,
    body: str,
    allowed: Sequence[Network],
    timeout: float = TIMEOUT_SECONDS,
) -> Attempt:
    started = time.monotonic()
    attempt = _try(url, _signed_headers(secrets, event_id, body), body, allowed, timeout)
    return replace(attempt, seconds=time.monotonic() - started)


def _try(url: str, headers: dict[str, str], body: str, allowed: Sequence[Network], timeout: float) -> Attempt:
    try:
        target = parse_url(url)
        addresses = checked_addresses(target, allowed=allowed)
        # One deadline for the whole exchange: httpx2's own timeouts restart with every byte received.
        return asyncio.run(asyncio.wait_for(_post(target, addresses, headers, body), timeout))
    except RefusedAddress as refusal:
        return Attempt(error=str(refusal))
    except socket.gaierror:
        return Attempt(error="The host name does not resolve.")
    except TimeoutError:
        return Attempt(error=f"The receiver did not answer within {timeout:g} seconds.")
    except httpx2.HTTPError as error:
        return Attempt(error=f"The exchange with the receiver broke off ({type(error).__name__}).")


def _signed_headers(secrets: Sequence[str], event_id: str, body: str) -> dict[str, str]:
    now = datetime.now(UTC)
    return {
        "content-type": "application/json",
        "user-agent": "MemoryHub-Webhooks",
        "webhook-id": event_id,
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": " ".join(Webhook(secret).sign(event_id, now, body) for secret in secrets),
    }


async def _post(url: httpx2.URL, addresses: list[str], headers: dict[str, str], body: str) -> Attempt:
    # Connecting by number means that the name cannot resolve elsewhere between the check and the call.
    # A proxy would resolve it again, so the environment's is not used.
    timeout = httpx2.Timeout(None, connect=_CONNECT_SECONDS)
    async with httpx2.AsyncClient(verify=_certificates(), trust_env=False, timeout=timeout) as client:
        for address in addresses:
            request = client.build_request(
                "POST",
                url.copy_with(host=address),
                content=body,
                headers=headers | {"host": url.netloc.decode()},
                extensions={"sni_hostname": url.raw_host.decode()},
            )
            try:
                response = await client.send(request, stream=True, follow_redirects=False)
            except (httpx2.ConnectError, httpx2.ConnectTimeout):
                continue
            await response.aclose()
            return _attempt(response)
    return Attempt(error="No connection could be made, or the receiver's certificate is not trusted.")


def _attempt(response: httpx2.Response) -> Attempt:
    if response.is_success:
        return Attempt(response.status_code)
    advice = " Redirects are not followed: give the final URL." if response.is_redirect else ""
    error = f"The receiver answered {response.status_code}.{advice}"
    return Attempt(response.status_code, error, retry_after.seconds(response.headers.get("retry-after", "")))


@cache
def _certificates() -> ssl.SSLContext:
    return httpx2.create_ssl_context()
