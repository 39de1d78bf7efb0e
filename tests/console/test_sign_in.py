import re
from io import StringIO
from uuid import uuid4

import pytest
from allauth.mfa.models import Authenticator
from django.core.cache import cache
from django.core.management import CommandError, call_command
from redis import RedisError

from memoryhub.projects import policies
from tests.console.authenticator import code
from tests.console.cast import events, visitor

pytestmark = pytest.mark.usefixtures("quick_passwords")


def staff_command(*arguments):
    out = StringIO()
    call_command("staff", *arguments, stdout=out, stderr=StringIO())
    return out.getvalue()


@pytest.fixture
def rhea(project):
    name = f"rhea-{uuid4().hex[:6]}"
    printed = staff_command("create", name, "--project", project.name, "--role", "reviewer")
    assert re.fullmatch(r"\S{20,}\n", printed)
    return {"login": name, "password": printed.strip()}


def sign_in(credentials, **headers):
    client = visitor()
    return client, client.post("/console/sign-in", credentials, follow=True, **headers)


def where(response):
    return response.request["PATH_INFO"]


def enrol(client):
    secret = re.search(r'totp-secret">(\w+)<', client.get("/console/account/app").text)[1]
    shown = client.post("/console/account/app", {"code": code(secret)}, follow=True)
    return secret, re.findall(r"\d{8}", re.search(r'id="codes".*?</pre>', shown.text, re.S)[0])


def test_the_printed_password_opens_the_project_and_the_sign_in_is_audited(project, rhea):
    client, landed = sign_in(rhea)
    assert where(landed) == f"/console/{project.row.id}/"
    client.post("/console/sign-out")
    assert where(client.get(where(landed), follow=True)) == "/console/sign-in"
    (came,), (went,) = events(project, "sign_in"), events(project, "sign_out")
    assert (came.actor_name, came.detail) == (rhea["login"], {"method": "password", "totp": False})
    assert went.actor_name == rhea["login"]


def test_five_wrong_passwords_lock_the_name_from_every_address_and_host(project, rhea):
    for _ in range(5):
        assert "is not right" in sign_in({**rhea, "password": "wrong"})[1].text
    shouted = {**rhea, "login": rhea["login"].upper()}
    assert "Too many failed tries" in sign_in(shouted, HTTP_HOST="127.0.0.1")[1].text
    causes = [event.detail["cause"] for event in events(project, "sign_in_failed")]
    assert causes == ["password"] * 5 + ["rate_limited"]


def test_an_unknown_name_gets_the_same_answer_and_is_not_recorded(project, rhea):
    assert "is not right" in sign_in({"login": uuid4().hex, "password": "x"})[1].text
    assert events(project, "sign_in_failed") == []


def test_signing_in_never_leads_to_another_site(project, rhea):
    response = visitor().post("/console/sign-in", {**rhea, "next": "https://elsewhere.example/"})
    assert response["Location"] == "/console/"


def test_a_project_that_requires_totp_stays_shut_until_an_app_is_set_up(project, rhea):
    policies.change(project.system(), {"require_totp": True})
    earlier, _ = sign_in(rhea)
    client, landed = sign_in(rhea)
    assert where(landed) == "/console/account/app"
    secret, _ = enrol(client)
    assert where(client.get("/console/", follow=True)) == f"/console/{project.row.id}/"
    assert where(earlier.get("/console/", follow=True)) == "/console/account/confirm-code"
    assert secret not in str(list(Authenticator.objects.values()))
    client.post("/console/account/app/remove")
    assert Authenticator.objects.filter(type="totp").count() == 1


def test_a_password_alone_is_not_enough_once_an_app_is_set_up(project, rhea):
    secret, recovery = enrol(sign_in(rhea)[0])
    client, asked = sign_in(rhea)
    assert where(asked) == "/console/sign-in/code"
    assert where(client.post(where(asked), {}, follow=True)) == where(asked)
    assert where(client.post(where(asked), {"code": code(secret, step=9)})) == where(asked)
    assert client.post(where(asked), {"code": code(secret, step=1)})["Location"] == "/console/"
    assert events(project, "sign_in")[-1].detail["totp"] is True
    assert [event.detail for event in events(project, "sign_in_failed")] == [{"cause": "totp"}]
    uses = [sign_in(rhea)[0].post(where(asked), {"code": recovery[0]}).status_code for _ in range(2)]
    assert uses == [302, 200]


def test_changing_the_password_signs_other_browsers_out(project, rhea):
    (client, _), (other, _) = sign_in(rhea), sign_in(rhea)
    new = dict.fromkeys(["password1", "password2"], "a quiet harbour at dusk")
    assert "Password changed" in (
        client.post("/console/account/password", {"oldpassword": rhea["password"], **new}, follow=True).text
    )
    assert where(other.get("/console/", follow=True)) == "/console/sign-in"


def test_an_operator_resets_a_lost_password_and_app_and_reviewers_can_see_it(project, rhea):
    enrol(sign_in(rhea)[0])
    password = staff_command("reset", rhea["login"], "--totp").strip()
    assert where(sign_in(rhea)[1]) == "/console/sign-in"
    assert where(sign_in({**rhea, "password": password})[1]) == f"/console/{project.row.id}/"
    assert [e.detail["change"] for e in events(project, "staff_reset")] == ["totp_reset", "password_reset"]


def test_one_account_holds_both_roles_and_loses_them(project, rhea):
    staff_command("grant", rhea["login"], "--project", project.name, "--role", "admin")
    assert staff_command("list", "--project", project.name) == f"{rhea['login']}  admin,reviewer\n"
    staff_command("remove", rhea["login"], "--project", project.name)
    assert "no role in any project" in sign_in(rhea)[1].text


@pytest.mark.parametrize("name", ["", "two words", "a" * 151, "nul\x00"])
def test_a_bad_user_name_is_refused_with_the_rule(project, name):
    with pytest.raises(CommandError, match="1 to 150 letters"):
        staff_command("create", name, "--project", project.name, "--role", "admin")


def test_nobody_signs_in_unthrottled_while_redis_is_down(project, rhea, monkeypatch):
    def down(*args, **kwargs):
        raise RedisError

    monkeypatch.setattr(cache, "add", down)
    assert sign_in(rhea)[1].status_code == 503


def test_the_two_step_secret_outlasts_a_reload_and_is_new_the_next_time(rhea):
    def shown():
        page = client.get("/console/account/app").text
        assert 'class="error"' not in page
        return re.search(r'id="totp-secret">(\w+)', page)[1]

    client, _ = sign_in(rhea)
    secret = shown()
    assert shown() == secret
    assert client.post("/console/account/app", {"code": code(secret)}).status_code == 302
    client.post("/console/account/app/remove")
    assert shown() != secret
