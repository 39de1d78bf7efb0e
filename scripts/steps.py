"""How a screenshot's page is reached: an address, and then things to click or type."""

from collections.abc import Callable

from playwright.sync_api import Page

Step = str | tuple[str, str]  # something to click, or a field and what to type in it
Route = Callable[[Page, str], None]  # given a tab, and the address at which it came in


def at(path: str, *steps: Step) -> Route:
    def go(tab: Page, base: str) -> None:
        tab.goto(base + path)
        for step in steps:
            if isinstance(step, tuple):
                tab.locator(step[0]).first.fill(step[1])
            else:
                tab.locator(step).first.click()
                tab.wait_for_load_state("networkidle")
                tab.wait_for_timeout(500)

    return go
