"""An admin's jobs from start to end, in Chromium on a phone."""

import re

from playwright.sync_api import expect

from support.fixtures.pages import check_page
from support.fixtures.portal import open_portal
from tests.console.browsing import hire, open_console

PHONE = 360
IS_IN_REACH = """(item) => {
    const box = item.getBoundingClientRect();
    const corners = [[box.left + 8, box.top + 8], [box.right - 8, box.bottom - 8]];
    return corners.every(([x, y]) => item.contains(document.elementFromPoint(x, y)));
}"""


def check_last_menu(tab):
    button = tab.locator("#content .menu > summary").last
    button.evaluate("(button) => button.scrollIntoView({block: 'end'}) || scrollBy(0, 70)")
    button.click()
    items = tab.locator("#content .menu[open] .menu-items")
    expect(items).to_have_attribute("style", re.compile("translate"))
    assert items.evaluate(IS_IN_REACH)


def test_a_redaction_is_counted_by_a_job_and_shown_before_it_can_be_saved(live_project, new_tab):
    # Past 500 KB, a job does the counting.
    live_project.agent.say("Ticket M-123456", *(["ok " * 60_000] * 3), wait=False)
    tab = new_tab(width=PHONE)
    tab.goto(open_console(tab, live_project, *hire(live_project, "admin")) + "policy")
    tab.get_by_role("button", name="Add a category").click()
    dialog = tab.locator("#dialog")
    dialog.get_by_label("Name").fill("member_number")
    dialog.get_by_label("Treatment").select_option("redact")
    dialog.get_by_label("Pattern").fill(r"M-\d{6}")
    tab.keyboard.press("Enter")
    expect(dialog.get_by_role("button", name="Save")).to_be_disabled()
    expect(dialog).to_contain_text("will have text redacted, for good", timeout=30_000)
    expect(dialog.locator("#samples")).to_contain_text("Ticket M-123456")
    expect(dialog.get_by_role("button", name="Save and redact")).not_to_be_focused()
    check_page(tab)
    dialog.get_by_role("button", name="Save and redact").click()
    expect(tab.locator("#toasts")).to_contain_text("The policy is saved.")


def test_a_memory_is_picked_in_the_lab_and_no_score_wraps(live_project, new_tab):
    for city in ("Porto", "Ghent"):
        live_project.agent.state("city", city)
    tab = new_tab(width=PHONE)
    tab.goto(open_console(tab, live_project, *hire(live_project, "admin")) + "lab")
    tab.get_by_label("Query").fill("Which city do I live in?")
    tab.get_by_label("User ID").fill("ida")
    tab.get_by_role("button", name="Run").click()
    tab.get_by_role("button", name="Pick a memory").click()
    tab.locator("#choices li", has_text="Porto").get_by_role("button").click()
    expect(tab.locator("#why")).to_contain_text("no longer holds")
    figures = tab.locator(".score b, .parts dd")
    assert set(figures.evaluate_all("(all) => all.map((each) => getComputedStyle(each).whiteSpace)")) == {
        "nowrap"
    }
    check_page(tab)


def test_the_last_rows_menu_stays_on_a_phones_screen(live_project, new_tab):
    for number in range(8):
        live_project.agent.state(f"phone_{'abcdefgh'[number]}", f"1391234098{number}")
    tab = new_tab(width=PHONE)
    tab.goto(open_console(tab, live_project, *hire(live_project, "reviewer")) + "queue")
    check_last_menu(tab)
    open_portal(tab, live_project)
    check_last_menu(tab)
