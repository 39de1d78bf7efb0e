"""Which addresses a webhook may be sent to. Pure: names are resolved by the caller."""

from collections.abc import Iterable, Sequence
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network

import httpx2

Address = IPv4Address | IPv6Address
Network = IPv4Network | IPv6Network

MAX_URL_LENGTH = 2000
_NAT64 = IPv6Network("64:ff9b::/96")
_GLOBAL_UNICAST = IPv6Network("2000::/3")
# Special-purpose ranges that some Python releases still count as global.
_NOT_PUBLIC = [ip_network(text) for text in ("192.0.0.0/24", "192.88.99.0/24", "2001::/23", "3fff::/20")]


class RefusedAddress(Exception):
    """The message says why, and what the operator can do."""


def parse_url(text: str) -> httpx2.URL:
    try:
        url = httpx2.URL(text)
        complete = url.scheme in ("http", "https") and url.host and 0 < (url.port or 1) < 65_536
    except (httpx2.InvalidURL, UnicodeError):
        complete = False
    if not complete or len(text) > MAX_URL_LENGTH or any(character.isspace() for character in text):
        raise RefusedAddress(
            f"Give a whole http:// or https:// URL of at most {MAX_URL_LENGTH:,} characters."
        )
    if url.userinfo:
        raise RefusedAddress("The URL may not hold a user name or password. Check the signature instead.")
    return url


def check_addresses(addresses: Iterable[str], *, allowed: Sequence[Network] = ()) -> None:
    """Refuses a host unless each of its addresses is public, or in a network the operator allows."""
    for text in addresses:
        address = _unwrapped(ip_address(text))
        if not _is_public(address) and not any(address in network for network in allowed):
            raise RefusedAddress(
                "The URL leads to a private address. "
                "The operator can allow its network in MEMORYHUB_WEBHOOK_ALLOWED_NETWORKS."
            )


def _unwrapped(address: Address) -> Address:
    """The IPv4 address that an IPv6 one stands for, if it does."""
    if isinstance(address, IPv4Address):
        return address
    if address in _NAT64:
        return IPv4Address(address.packed[-4:])
    return address.ipv4_mapped or address.sixtofour or address


def _is_public(address: Address) -> bool:
    if address.version == 6 and address not in _GLOBAL_UNICAST:
        return False
    return address.is_global and not address.is_multicast and not any(address in net for net in _NOT_PUBLIC)
