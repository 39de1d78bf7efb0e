"""The rule is pure: nothing here resolves a name or opens a connection."""

from ipaddress import ip_network

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memoryhub.webhooks.addresses import RefusedAddress, check_addresses, parse_url

PRIVATE = """127.0.0.1 127.9.9.9 0.0.0.0 10.0.0.8 172.16.0.1 192.168.1.1 169.254.10.10 100.64.0.1 192.0.0.170
198.18.0.1 224.0.0.1 240.0.0.1 255.255.255.255 :: ::1 fe80::1 fe80::1%eth0 fd12::1 fec0::1 ff02::1 ::10.0.0.8
::ffff:10.0.0.8 64:ff9b::a00:8 64:ff9b:1::1 2002:a00:8:: 2001:0:1::1 2001:db8::1"""


def is_refused(*addresses, allowed=()):
    try:
        check_addresses(addresses, allowed=[ip_network(network) for network in allowed])
    except RefusedAddress:
        return True
    return False


@pytest.mark.parametrize("address", PRIVATE.split())
def test_an_address_that_is_not_public_is_refused(address):
    assert is_refused(address)


@pytest.mark.parametrize(
    "address", ["93.184.216.34", "172.32.0.1", "2606:2800:220:1::1", "64:ff9b::5db8:d822"]
)
def test_a_public_address_is_accepted(address):
    assert not is_refused(address)


def test_one_private_address_among_public_ones_refuses_the_host():
    assert is_refused("93.184.216.34", "10.0.0.8")


def test_the_operator_opens_only_the_networks_named():
    assert not is_refused("10.1.2.3", "::ffff:10.1.2.3", allowed=["10.1.0.0/16"])
    assert is_refused("10.2.0.1", allowed=["10.1.0.0/16"])
    assert is_refused("::1", allowed=["10.1.0.0/16"])


@settings(derandomize=True, max_examples=200)
@given(st.ip_addresses(v=4))
def test_an_ipv4_address_is_judged_the_same_inside_an_ipv6_one(address):
    assert is_refused(str(address)) == is_refused(f"::ffff:{address}") == is_refused(f"64:ff9b::{address}")


@pytest.mark.parametrize(
    "url",
    [
        "",
        "example.org/hook",
        "ftp://example.org",
        "https://",
        "https://a:b@example.org",
        "http://example.org:99999",
        "https://example.org/a\nb",
        "https://exa mple.org",
        "https://example.org/" + "a" * 2000,
        "http://[::1",
    ],
)
def test_a_url_that_is_not_plain_http_is_refused(url):
    with pytest.raises(RefusedAddress):
        parse_url(url)
