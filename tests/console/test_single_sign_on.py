import re
import runpy
from urllib.parse import urlsplit

import httpx
import pytest
from django.contrib.auth.models import User
from django.core.exceptions import ImproperlyConfigured

from memoryhub.settings import console as console_settings
from tests.console.authenticator import code
from tests.console.cast import events, invitation_token, opened_invitation, visitor
from tests.console.provider import CLIENT_ID, CLIENT_SECRET, Provider

pytestmark = pytest.mark.usefixtures("quick_passwords")
NOOR = {"sub": "u-1", "preferred_username": "noor", "email": "noor@example.org"}


def configure(settings, monkeypatch, **variables):
    for name, value in variables.items():
        monkeypatch.setenv(f"MEMORYHUB_OIDC_{name}", value)
    read = runpy.run_path(console_settings.__file__)
    for name in ("OIDC_URL", "OIDC_NAME", "SOCIALACCOUNT_PROVIDERS"):
        setattr(settings, name, read[name])


@pytest.fixture
def provider(settings, monkeypatch):
    started = Provider()
    started.identity = NOOR
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    configure(
        settings,
        monkeypatch,
        URL=started.url,
        CLIENT_ID=CLIENT_ID,
        CLIENT_SECRET=CLIENT_SECRET,
        NAME="Acme ID",
    )
    yield started
    started.stop()


def way_back(client, **fields):
    """Press the button, and let the provider answer."""
    away = client.post("/console/oidc/sso/start", fields)["Location"]
    back = urlsplit(httpx.get(away, trust_env=False).headers["Location"])
    return f"{back.path}?{back.query}"


def sign_on(client, **fields):
    return client.get(way_back(client, **fields), follow=True)


def where(response):
    return response.request["PATH_INFO"]


def test_an_invited_colleague_joins_through_the_provider_and_signs_in_with_it_later(project, admin, provider):
    assert "Continue with Acme ID" in visitor().get("/console/sign-in").text
    assert where(sign_on(opened_invitation(invitation_token(admin)))) == admin.url("overview")
    provider.identity = {**NOOR, "preferred_username": "renamed"}
    assert where(sign_on(visitor(), next=admin.url("queue"))) == admin.url("queue")
    assert [(e.actor_name, e.detail["method"]) for e in events(project, "sign_in")] == [("noor", "sso")] * 2


def test_a_stranger_gets_no_account_even_with_a_staff_members_name(project, admin, provider):
    provider.identity = {**NOOR, "preferred_username": admin.name}
    assert "Ask an admin for an invitation" in sign_on(visitor()).text
    assert User.objects.count() == 1
    sign_on(opened_invitation(invitation_token(admin)))
    assert events(project, "sign_in")[-1].actor_name != admin.name


def test_an_existing_account_links_itself_and_nobody_else_can_take_the_link(
    project, admin, reviewer, provider
):
    assert "Linked" in sign_on(reviewer.client, process="connect").text
    assert "linked to another account" in sign_on(admin.client, process="connect").text
    sign_on(visitor())
    assert events(project, "sign_in")[-1].actor_name == reviewer.name


@pytest.mark.parametrize(
    "forged", [{"aud": "another-client"}, {"iss": "https://elsewhere.example"}, {"exp": 1}]
)
def test_an_id_token_that_is_not_ours_is_refused(project, reviewer, provider, forged):
    sign_on(reviewer.client, process="connect")
    provider.forged = forged
    assert "did not complete" in sign_on(visitor()).text
    assert events(project, "sign_in") == []


def test_a_callback_works_only_in_the_browser_that_began_it(project, reviewer, provider):
    sign_on(reviewer.client, process="connect")
    assert "did not complete" in visitor().get(way_back(visitor()), follow=True).text


def test_single_sign_on_does_not_get_round_required_totp(project, admin, provider):
    client = opened_invitation(invitation_token(admin))
    project.admin.patch("/policy", require_totp=True)
    secret = re.search(r'totp-secret">(\w+)<', sign_on(client).text)[1]
    assert "Recovery codes" in client.post("/console/account/app", {"code": code(secret)}, follow=True).text
    assert where(sign_on(visitor())) == "/console/sign-in/code"


def test_a_provider_that_gives_no_discovery_document_is_a_clear_error(db, provider, monkeypatch):
    monkeypatch.setattr(provider, "documents", dict)
    assert "did not complete" in visitor().post("/console/oidc/sso/start", follow=True).text


def test_half_a_configuration_stops_start_up(settings, monkeypatch):
    with pytest.raises(ImproperlyConfigured, match="needs all of"):
        configure(settings, monkeypatch, URL="https://id.example.org")
