from datetime import timedelta
from io import StringIO
from uuid import uuid4

import pytest
import time_machine
from django.core.cache import cache
from django.core.management import call_command
from django.utils import timezone

from memoryhub.access.models import PortalPassword, PortalToken
from memoryhub.core.models import AuditEvent, Person
from memoryhub.worker import sweeps
from support.fixtures.portal import Visitor, link_for, visitor, words


@pytest.fixture(autouse=True)
def quick_hashing(settings, project):
    settings.PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
    cache.clear()


def is_in(browser):
    return browser.get("/me/").status_code == 200


def later(**gap):
    return time_machine.travel(timezone.now() + timedelta(**gap))


def password_for(project, user_id="ida"):
    return project.admin.post("/users/portal-password", user_id=user_id)["password"]


def sign_in(project, password, user_id="ida"):
    browser = Visitor()
    reply = browser.post("/me/sign-in", {"project": project.name, "user_id": user_id, "password": password})
    return browser, reply


def test_a_link_works_once(project):
    link, first, second = link_for(project), Visitor(), Visitor()
    first.enter(link)
    assert "no longer works" in words(second.enter(link))
    assert (is_in(first), is_in(second)) == (True, False)


def test_the_token_is_only_in_the_fragment_and_a_preview_does_not_spend_it(project):
    link, browser = link_for(project), Visitor()
    address, _, token = link.partition("#")
    assert address.endswith("/me/enter") and len(token) >= 40
    browser.get("/me/enter", {"token": token})
    assert not is_in(browser)
    browser.enter(link)
    assert is_in(browser)


def test_no_token_is_stored_even_with_an_idempotency_key(project):
    links = [link_for(project, headers={"Idempotency-Key": "same"}) for _ in range(2)]
    stored = str(list(PortalToken.objects.values())) + str(list(AuditEvent.objects.values()))
    assert links[0] != links[1]
    assert not any(link.partition("#")[2] in stored for link in links)


def test_links_and_visits_expire_and_are_swept(project):
    link, inside, outside = link_for(project), visitor(project), Visitor()
    with later(minutes=11):
        outside.enter(link)
        assert (is_in(inside), is_in(outside)) == (True, False)
    with later(hours=9):
        assert not is_in(inside)
        sweeps.run("portal_tokens")
    assert not PortalToken.objects.filter(person__project=project.row).exists()


def test_a_link_is_no_cookie_and_a_cookie_is_no_link(project):
    forged, other = Visitor(), Visitor()
    forged.cookies["memoryhub_portal"] = link_for(project).partition("#")[2]
    other.enter("#" + visitor(project).cookies["memoryhub_portal"].value)
    assert not is_in(forged) and not is_in(other)


def test_a_restore_brings_no_token_back_to_life(project):
    browser = visitor(project)
    Person.objects.filter(project=project.row).update(epoch=uuid4())
    assert not is_in(browser)


@pytest.mark.parametrize("route", ["/users/portal-link", "/users/portal-password"])
def test_an_agents_key_cannot_open_the_portal(project, route):
    assert project.agent.send("POST", route, user_id="ida").status_code == 403


def test_the_host_application_may_choose_the_language(project):
    browser = Visitor()
    link = link_for(project, language="zh")
    browser.get(link.partition("#")[0])
    browser.enter(link)
    assert "记住了什么" in browser.read("/me/")


def test_signing_out_ends_the_visit_and_not_only_the_cookie(project):
    browser, thief = visitor(project), Visitor()
    thief.cookies["memoryhub_portal"] = browser.cookies["memoryhub_portal"].value
    assert browser.cookies["memoryhub_portal"]["httponly"]
    browser.post("/me/sign-out")
    assert not is_in(thief)


def test_forms_from_another_site_are_refused(project):
    strict = Visitor(enforce_csrf_checks=True)
    strict.cookies = visitor(project).cookies
    assert strict.post("/me/erase", {"confirmation": "erase"}).status_code == 403
    assert Person.objects.filter(project=project.row).exists()


def test_a_password_from_the_command_line_signs_in(project):
    printed = StringIO()
    call_command(
        "portal", "password", "--project", project.name, "--user-id", "ida", stdout=printed, stderr=StringIO()
    )
    password = printed.getvalue().strip()
    assert is_in(sign_in(project, password)[0])
    assert password not in PortalPassword.objects.get(person__project=project.row).hash


def test_a_wrong_password_person_or_project_all_get_the_same_answer(project, make_project):
    password = password_for(project)
    link_for(project, "omar")
    tries = [
        (project, "wrong"),
        (project, password, "omar"),
        (project, password, "nobody"),
        (make_project(), password),
    ]
    replies = [sign_in(*details) for details in tries]
    assert not any(is_in(browser) for browser, _ in replies)
    assert {words(reply) for _, reply in replies} == {words(replies[0][1])}
    assert "do not match" in words(replies[0][1])


def test_after_five_wrong_passwords_even_the_right_one_waits(project):
    password = password_for(project)
    for _ in range(5):
        sign_in(project, "wrong")
    browser, reply = sign_in(project, password)
    assert (reply.status_code, is_in(browser)) == (429, False)
    assert is_in(sign_in(project, password_for(project, "omar"), "omar")[0])


def test_changing_the_password_signs_out_other_browsers(project):
    password = password_for(project)
    (here, _), (there, _) = sign_in(project, password), sign_in(project, password)
    assert "not your current" in words(here.press("/me/password", current="wrong", new="plum-kettle-90"))
    assert "too short" in words(here.press("/me/password", current=password, new="abc"))
    here.do("/me/password", current=password, new="plum-kettle-90")
    assert (is_in(here), is_in(there)) == (True, False)
    assert is_in(sign_in(project, "plum-kettle-90")[0])
    assert not is_in(sign_in(project, password)[0])


def test_removing_the_password_shuts_every_way_in(project):
    password = password_for(project)
    browser, link = sign_in(project, password)[0], link_for(project)
    project.admin.delete("/users/portal-password", user_id="ida")
    browser.enter(link)
    assert not is_in(browser) and not is_in(sign_in(project, password)[0])


def test_a_tab_left_open_by_one_person_cannot_act_on_the_next(project):
    browser = visitor(project)
    idas_cookie, idas_id = browser.cookies["memoryhub_portal"].value, str(project.person().person_id)
    browser.enter(link_for(project, "omar"))
    browser.post("/me/erase", {"confirmation": "erase", "viewer": idas_id})
    browser.post("/me/add", {"key": "city", "value": "Leeds"}, headers={"X-Viewer": idas_id})
    assert is_in(browser) and project.agent.facts("omar") == []
    browser.cookies["memoryhub_portal"] = idas_cookie
    assert not is_in(browser)
