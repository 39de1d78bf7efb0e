import io
import re
import shlex
import subprocess

import pytest
from django.conf import settings

from memoryhub.management.commands import up
from memoryhub.runtime import schema
from memoryhub.runtime.local.launcher import as_typed
from memoryhub.staff import first_admin
from memoryhub.staff.models import Membership
from support.fixtures.portal import words
from tests.console.cast import visitor
from tests.projects.timing import later

pytestmark = pytest.mark.usefixtures("db", "quick_passwords")
ACCOUNT = {"username": "noor", "password": "a quiet harbour", "project": "shop"}


def printed_token(monkeypatch):
    monkeypatch.setattr(schema, "disconnect", lambda: None)  # The test's transaction needs its connection.
    output = io.StringIO()
    up.Command(stdout=output)._announce("http://127.0.0.1:8000", "")
    link = re.search(r"/console/invitation#(\S+)", output.getvalue())
    return link and link[1]


def opened(token):
    client = visitor()
    return client, client.post("/console/invitation", {"token": token}).get("Location")


def test_the_link_that_up_prints_makes_one_admin(monkeypatch):
    assert "There is no account yet" in words(visitor().get("/console/sign-in"))
    token = printed_token(monkeypatch)
    (first, address), (second, _) = opened(token), opened(token)
    assert "too common" in first.post(address, {**ACCOUNT, "password": "password"}).text
    assert "Start in three steps" in words(first.post(address, ACCOUNT, follow=True))
    second.post(address, {**ACCOUNT, "username": "late"})
    members = Membership.objects.values_list("account__username", "project__name", "roles")
    assert list(members) == [("noor", "shop", ["admin"])]
    assert (opened(token)[1], printed_token(monkeypatch)) == (None, None)


def test_nothing_but_a_recent_link_leads_there():
    token = first_admin.new_token()
    assert visitor().post("/console/first-admin", ACCOUNT)["Location"] == "/console/invitation"
    assert [opened(wrong)[1] for wrong in ("", token + "x", "钥匙:\0")] == [None] * 3
    with later(days=8):
        assert opened(token)[1] is None
    assert first_admin.is_wanted()


def test_the_command_on_the_pages_runs_with_nothing_on_the_path():
    command = as_typed(settings.HOME)
    assert f"{command} staff create" in words(visitor().get("/console/sign-in"))
    home, *program = shlex.split(command)
    assert home == f"MEMORYHUB_HOME={settings.HOME}"
    environment = {"MEMORYHUB_HOME": str(settings.HOME), "PATH": ""}
    ran = subprocess.run([*program, "staff", "--help"], env=environment, capture_output=True, text=True)
    assert "create" in ran.stdout, ran.stderr


def test_a_public_site_names_no_path_before_sign_in(settings):
    settings.PUBLIC_URL = "https://memory.example"
    assert "run: memoryhub staff create" in words(visitor().get("/console/sign-in"))
