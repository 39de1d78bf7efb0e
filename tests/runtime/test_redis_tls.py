import json
import os
import socket
import subprocess
import sys
from datetime import UTC, datetime, timedelta

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from django.core.exceptions import ImproperlyConfigured

from memoryhub.runtime.local import programs
from memoryhub.runtime.local.processes import wait_until
from memoryhub.settings.backends import verifying
from support.hub import ROOT, free_port


def write_certificate(folder):
    """Self-signed, and for the name `localhost` alone."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name.from_rfc4514_string("CN=localhost")
    day = timedelta(days=1)
    draft = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    draft = draft.add_extension(x509.SubjectAlternativeName([x509.DNSName("localhost")]), critical=False)
    pem, plain = serialization.Encoding.PEM, serialization.NoEncryption()
    (folder / "cert.pem").write_bytes(draft.sign(key, hashes.SHA256()).public_bytes(pem))
    (folder / "key.pem").write_bytes(key.private_bytes(pem, serialization.PrivateFormat.PKCS8, plain))


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture(scope="module")
def tls_redis(tmp_path_factory):
    """Its port, and the path of its certificate."""
    programs.install()
    folder, port = tmp_path_factory.mktemp("redis tls"), free_port()
    write_certificate(folder)
    options = f"--bind 127.0.0.1 --port 0 --tls-port {port} --tls-auth-clients no"
    files = "--tls-cert-file cert.pem --tls-key-file key.pem"
    command = [programs.program("redis-server"), *options.split(), *files.split(), "--save", ""]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL) as server:
        try:
            assert wait_until(lambda: is_listening(port), seconds=30)
            yield port, folder / "cert.pem"
        finally:
            server.terminate()


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("rediss://localhost:{port}/0", "self-signed certificate"),
        ("rediss://127.0.0.1:{port}/0?ssl_ca_certs={trusted}", "mismatch"),
        ("rediss://localhost:{port}/0?ssl_ca_certs={trusted}&ssl_cert_reqs=CERT_REQUIRED", "answered"),
    ],
    ids=["unknown_authority", "another_name", "trusted"],
)
def test_every_client_verifies_the_certificate_and_its_name(tls_redis, url, expected):
    port, trusted = tls_redis
    env = {**os.environ, "REDIS_URL": url.format(port=port, trusted=trusted)}
    command = [sys.executable, "-m", "tests.runtime.redis_clients"]
    outcomes = json.loads(subprocess.run(command, env=env, cwd=ROOT, check=True, capture_output=True).stdout)
    assert len(outcomes) == 5
    assert {name: said for name, said in outcomes.items() if expected not in said} == {}


def test_an_operator_can_still_turn_verification_off_and_other_urls_are_left_alone():
    off = "rediss://:p%40ss@cache/0?ssl_check_hostname=false&ssl_cert_reqs=none"
    assert verifying("rediss://:p%40ss@cache/0?ssl_cert_reqs=CERT_NONE") == off
    assert verifying("unix:///run/redis.sock?db=2") == "unix:///run/redis.sock?db=2"


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("rediss://:secret@cache?ssl_cert_reqs=yes", "required, optional or none"),
        ("rediss://:secret@cache?ssl_ca_certs=/no/ca.pem", "/no/ca.pem, which is not a file"),
        ("redis://:secret@cache?ssl_cert_reqs=required", "must start with rediss://"),
    ],
)
def test_tls_options_that_cannot_work_stop_start_up_without_showing_the_password(url, cause):
    with pytest.raises(ImproperlyConfigured, match=cause) as refusal:
        verifying(url)
    assert "secret" not in str(refusal.value)
