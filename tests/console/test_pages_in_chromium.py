"""What holds for every console page, and what only a browser can show."""

import re
from urllib.parse import urljoin

import pytest
from playwright.sync_api import expect

from support.fixtures.api import OnHub
from support.fixtures.pages import MARKUP, check_page
from support.fixtures.portal import wait_for_socket
from tests.console.authenticator import code
from tests.console.browsing import go, hire, open_console

expect.set_options(timeout=20_000)
USER = MARKUP[:60]
# A page, and what to click on it.
PAGES = [
    ("", None),
    ("queue", None),
    ("queue", "[data-row] [data-key=r]"),
    ("alerts", None),
    ("audit", None),
    ("alerts", ".follow-up button"),
    ("audit?user_id=nobody", None),
    ("audit?action=reveal", ".events .plain"),
    ("audit/report", None),
    ("requests?show=all", None),
    ("requests?show=all", "tbody a"),
    ("receipts", None),
    ("receipts", "tbody a"),
    ("people", None),
    ("people/{person}", None),
    ("people/{person}?tab=timeline", None),
    ("people/{person}?tab=sessions", ".rows .row-link"),
    ("people/{person}/erase", None),
    ("memories/{fact}", None),
    ("memories/{fact}", "[hx-get$='/edit']"),
    ("policy", None),
    ("policy?tab=decay", None),
    ("policy?tab=access", None),
    ("policy?tab=presets", "[value=ecommerce]"),
    ("policy?tab=keys", None),
    ("policy?tab=keys", "#fact-keys td button"),
    ("keys", None),
    ("keys", ".page-head .primary"),
    ("staff", None),
    ("jobs?show=done", None),
    ("../account", None),
]


@pytest.fixture(scope="module")
def marked_up(hub):
    """A project with markup wherever a caller or a member of staff can put text."""
    project = OnHub(hub)
    project.admin.post("/keys", name=MARKUP)
    project.admin.patch("/policy", fact_keys=[{"name": "saddle", "labels": {"en": USER}, "cues": [USER]}])
    said = {"user_id": USER, "agent_id": MARKUP}
    project.agent.say(f"{MARKUP} Call me on 13912340987.", session_id=MARKUP, **said)
    project.fact = project.agent.state("note", MARKUP, metadata={MARKUP: MARKUP}, **said)["id"]
    project.person = project.admin.get("/audit", action="write")["results"][0]["person_id"]
    project.agent.state("city", "Porto", user_id="gone")
    project.admin.post("/users/erase", user_id="gone")
    project.staff = hire(project, "admin", "reviewer")
    return project


@pytest.mark.parametrize(
    ("look", "title", "half"),
    [({}, "Recall lab", 0), ({"language": "zh-CN", "dark": True, "width": 360}, "召回实验室", 1)],
    ids=["english-light-wide", "chinese-dark-phone"],
)
def test_every_page_is_accessible_fits_and_keeps_markup_as_text(new_tab, marked_up, look, title, half):
    """axe-core is slow, so each look takes every other page. All of them must fit a phone."""
    tab = new_tab(**look)
    base = open_console(tab, marked_up, *marked_up.staff)
    tab.goto(f"{base}queue")
    tab.keyboard.press("r")
    tab.fill("[name=reason]", MARKUP)
    tab.keyboard.press("Enter")
    expect(tab.locator("#revealed")).to_contain_text("13912340987")
    check_page(tab)
    for number, (path, click) in enumerate(PAGES):
        if number % 2 != half and (click or not look):
            continue
        response = tab.goto(base + path.format(person=marked_up.person, fact=marked_up.fact))
        assert (response.status, response.headers["cache-control"]) == (200, "no-store"), path
        if click:
            control = tab.locator(click).first
            if href := control.get_attribute("href"):
                tab.goto(urljoin(tab.url, href))
            else:
                control.click()
                tab.locator("dialog[open]").wait_for()
        if number % 2 == half:
            check_page(tab)
        assert tab.evaluate("document.documentElement.scrollWidth <= innerWidth"), path
    if look:
        tab.goto(f"{base}audit")
        expect(tab.locator("[name=action]")).to_be_hidden()
        tab.click("[data-unfold]")
        expect(tab.locator("[name=user_id]")).to_be_focused()
    tab.goto(f"{base}lab?person_id={marked_up.person}")
    tab.fill("[name=query]", f"call {MARKUP}")
    tab.keyboard.press("Enter")
    expect(tab.locator("#results .parts").first).to_be_visible()
    expect(tab.locator("h1")).to_have_text(title)
    check_page(tab)


def test_the_overview_follows_real_requests_and_closes_on_sign_out_elsewhere(new_tab, live_project):
    tab = new_tab()
    open_console(tab, live_project, *hire(live_project, "admin"))
    expect(tab.locator("#start")).to_be_visible()
    live_project.agent.state("city", "Porto")
    live_project.agent.recall("city")
    live_project.agent.recall("city", user_id="a stranger")
    live_project.agent.post("/context", user_id="a stranger", session_id="main", max_tokens=500)
    expect(tab.locator("#writes, #recalls, #memories")).to_have_text(["1", "3", "1"])
    expect(tab.locator("#start")).to_have_count(0)
    other = tab.context.new_page()
    other.goto(f"{live_project.hub.url}/console/account")
    other.get_by_role("button", name="Sign out").click()
    expect(tab).to_have_url(re.compile("/console/sign-in"))


def test_an_admin_changes_policy_and_invites_a_reviewer_who_must_set_up_totp(new_tab, live_project):
    admin, guest = new_tab(), new_tab()
    open_console(admin, live_project, *hire(live_project, "admin"))
    go(admin, "Staff")
    admin.get_by_role("link", name="Open invitations").click()
    expect(admin.locator("#invitations")).to_be_visible()
    wait_for_socket(admin)
    admin.get_by_role("button", name="Invite").click()
    admin.get_by_label("Who it is for").fill("Noor from Legal")
    admin.get_by_label("Reviewer: audits").check()
    admin.get_by_role("button", name="Make a link").click()
    link = admin.locator("#secret").inner_text()
    admin.get_by_role("button", name="Close").click()
    expect(admin.locator("#invitations")).to_contain_text("Noor from Legal")

    go(admin, "Policy")
    admin.get_by_role("link", name="Access").click()
    admin.get_by_label("Require two-step verification").check()
    admin.get_by_label("Attested session").fill("0")
    admin.get_by_role("button", name="Preview the change").click()
    expect(admin.get_by_role("alert")).to_contain_text("Enter a number")
    admin.get_by_label("Attested session").fill("15")
    admin.get_by_role("button", name="Preview the change").click()
    expect(admin.locator(".differences")).to_have_text(
        re.compile(r"^\s*Require two-step verification\s*Off → On\s*$")
    )
    admin.get_by_role("button", name="Save").click()
    expect(admin.locator("h1")).to_have_text("Set up two-step verification")

    guest.goto(link)
    guest.get_by_label("User name").fill(f"noor-{live_project.name}")
    check_page(guest)
    guest.get_by_label("Password").fill("a quiet harbour at dusk")
    guest.get_by_role("button", name="Create account").click()
    secret = guest.locator("#totp-secret").inner_text()
    check_page(guest)
    guest.get_by_label("Code", exact=True).fill(code(secret))
    guest.get_by_role("button", name="Turn on").click()
    guest.get_by_role("link", name="Continue").click()
    wait_for_socket(guest)
    expect(guest.locator("#nav")).to_contain_text("Review queue")


def test_a_policy_page_that_has_refreshed_itself_previews_only_what_was_typed(live_project, new_tab):
    tab = new_tab()
    tab.goto(open_console(tab, live_project, *hire(live_project, "admin")) + "policy?tab=access")
    tab.focus("[name=attestation_ttl]")
    theirs = {"attestation_ttl": 120, "admin_clearance": 0, "include_implicit": False, "dp_epsilon": 50}
    live_project.admin.patch("/policy", **theirs)
    tab.evaluate("htmx.trigger(document.body, 'refresh')")
    expect(tab.locator("[name=dp_epsilon]")).to_have_value("50.0")
    tab.fill("[name=device_origins]", "https://shop.example")
    tab.get_by_role("button", name="Preview the change").click()
    expect(tab.locator(".differences dt")).to_have_text(["Sites that may sync from a browser"])
