import pytest
from playwright.sync_api import expect

from support.fixtures.pages import MARKUP, check_page
from support.fixtures.portal import open_portal
from tests.sync.replicas import as_device

LINK = "from memoryhub.demo import browser; print(browser.link({key!r}, 'ida'))"


@pytest.fixture
def example(hub, live_project):
    """The address that the demo prints, here for a small project."""
    (key,) = [each for each in live_project.admin.get("/keys")["results"] if "portal" in each["scopes"]]
    return hub.call("shell", "--no-imports", "--command", LINK.format(key=key["id"])).strip()


@pytest.mark.parametrize("language", ["en-US", "zh-CN"])
def test_the_person_sees_their_devices_and_removes_one(live_project, new_tab, language):
    tab = open_portal(new_tab(language=language, width=360), live_project)
    tab.goto(f"{live_project.hub.url}/me/controls")
    tab.locator("a[href='/me/devices']").click()
    expect(tab.locator(".empty")).to_be_visible()
    tab.locator("html[data-live]").wait_for()
    device = as_device(live_project, name=MARKUP)
    expect(tab.locator("#devices")).to_contain_text(MARKUP, timeout=30_000)
    check_page(tab)
    tab.locator("#devices button").click()
    tab.locator("#dialog .danger").click()
    expect(tab.locator("#devices .badge")).to_be_visible(timeout=30_000)
    assert device.send("GET", "/sync").json()["error"]["code"] == "device_revoked"


def test_the_example_page_syncs_two_devices_and_is_wiped_by_an_erasure(live_project, example, new_tab):
    live_project.agent.state("city", "Porto")
    one, two = new_tab(), new_tab(language="zh-CN", dark=True, width=360)
    one.goto(example)
    two.goto(f"{example}&device=2")
    one.get_by_label("Change this memory").first.click()
    one.locator("#memories input").fill("Ghent")
    one.get_by_role("button", name="Save").click()
    one.get_by_label("Something to remember").fill(MARKUP)
    one.get_by_role("button", name="Remember it").click()
    for text in ("Ghent", MARKUP):
        expect(two.locator("#memories")).to_contain_text(text, timeout=30_000)
    check_page(two)
    two.locator("#query").fill("ghent")
    expect(two.locator("#memories li")).to_have_count(1)
    live_project.admin.post("/users/erase", user_id="ida")
    for tab in (one, two):
        expect(tab.locator("#wiped")).to_be_visible(timeout=30_000)
        tab.problems[:] = [each for each in tab.problems if "401" not in each and "WebSocket" not in each]


def test_the_example_page_works_or_says_why(hub, live_project, example, new_tab):
    fact = live_project.agent.state("city", "Porto")
    tab = new_tab()
    tab.goto(example)
    tab.locator("[data-kept-offline]").wait_for()
    expect(tab.get_by_text("In sync")).to_be_visible()

    tab.get_by_label("Something to remember").fill("I was diagnosed with diabetes")
    tab.get_by_role("button", name="Remember it").click()
    expect(tab.locator("#unavailable")).to_be_visible()

    tab.context.set_offline(True)
    kept = tab.evaluate("caches.match(location.href, { ignoreVary: true }).then((copy) => copy.text())")
    assert tab.reload().text() == kept
    tab.get_by_label("Change this memory").first.click()
    tab.locator("#memories input").fill("Ghent")
    tab.get_by_role("button", name="Save").click()
    expect(tab.get_by_text("Working offline")).to_be_visible()
    live_project.agent.delete(f"/facts/{fact['id']}")
    tab.context.set_offline(False)
    expect(tab.locator("#lost")).to_contain_text("Ghent", timeout=30_000)

    # A staff sign-in replaces the cookie.
    tab.context.add_cookies([{"name": "csrftoken", "value": "r" * 32, "url": hub.url}])
    live_project.agent.state("hobby", "chess", occurred_at="2020-01-01T00:00:00Z")
    with tab.expect_event("dialog") as asked:
        tab.locator("#retention").select_option("30")
    assert "This deletes 1 memory now" in asked.value.message
    asked.value.dismiss()
    tab.problems[:] = [each for each in tab.problems if "net::ERR" not in each and "WebSocket" not in each]


def test_the_example_page_needs_its_ticket(hub):
    assert hub.client().get("/demo/browser", params={"ticket": "made-up"}).status_code == 404
