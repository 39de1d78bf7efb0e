"""Take the portal's screenshots from a running demo: `python -m scripts.screenshots`.

With `--every FOLDER` it takes every page instead, in both languages and themes, wide and on a phone.
"""

import argparse
import re
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import Browser, Page, sync_playwright

from benchmarks.hub import Hub, running_hub

IMAGES = Path(__file__).resolve().parent.parent / "docs" / "images"
READERS = {"en": ("en-GB", "Europe/London", 0), "zh": ("zh-CN", "Asia/Shanghai", 1)}
WIDE, PHONE = (1200, 800), (360, 740)


def _at(path: str, *clicks: str) -> Callable[[Page], None]:
    def go(tab: Page) -> None:
        tab.goto(tab.url.partition("/me/")[0] + f"/me/{path}")
        for selector in clicks:
            tab.locator(selector).first.click()
            tab.wait_for_load_state("networkidle")
            tab.wait_for_timeout(400)

    return go


PAGES = {
    "remembered": _at(""),
    "selected": _at("", "[data-pick]", ".memory summary"),
    "add": _at("", "[hx-get$='/add']"),
    "check": _at("check"),
    "memory": _at("check?show=conflict", ".versus .row-link"),
    "forget": _at("check?show=conflict", ".versus .row-link", "[hx-get*='/forget']"),
    "timeline": _at("timeline"),
    "episode": _at("timeline", "article summary", "[hx-get$='/correct']"),
    "conversations": _at("conversations"),
    "conversation": _at("conversations", ".rows > li:nth-child(5) .row-link"),
    "activity": _at("activity"),
    "controls": _at("controls", "#keep_days"),
    "erase": _at("erase"),
    "sign-in": _at("sign-in"),
}
# The pictures that the README and the docs show: page, language, theme and size.
PUBLISHED = {
    "portal": ("remembered", "en", "light", WIDE),
    "portal-check": ("check", "en", "dark", WIDE),
    "portal-memory": ("memory", "en", "light", WIDE),
    "portal-phone-zh": ("remembered", "zh", "light", PHONE),
    "portal-phone-timeline-zh": ("timeline", "zh", "dark", PHONE),
    "portal-phone-controls": ("controls", "en", "light", PHONE),
}


@contextmanager
def signed_in(
    browser: Browser, hub: Hub, language: str, theme: str, size: tuple[int, int], scale: int
) -> Iterator[Page]:
    locale, zone, place = READERS[language]
    with browser.new_context(
        locale=locale,
        timezone_id=zone,
        color_scheme="dark" if theme == "dark" else "light",
        viewport={"width": size[0], "height": size[1]},
        device_scale_factor=scale,
        reduced_motion="reduce",
    ) as context:
        tab = context.new_page()
        tab.goto(re.findall(r"\S+/me/enter#\S+", hub.call("demo"))[place])
        tab.wait_for_url("**/me/")
        yield tab


def take_published(browser: Browser, hub: Hub) -> None:
    for name, (page, language, theme, size) in PUBLISHED.items():
        with signed_in(browser, hub, language, theme, size, scale=2) as tab:
            PAGES[page](tab)
            tab.screenshot(path=IMAGES / f"{name}.png")


def take_every(browser: Browser, hub: Hub, folder: Path) -> None:
    looks = [("en", "light", WIDE), ("zh", "dark", WIDE), ("en", "dark", PHONE), ("zh", "light", PHONE)]
    for language, theme, size in looks:
        with signed_in(browser, hub, language, theme, size, scale=1) as tab:
            for name, go in PAGES.items():
                go(tab)
                whole = not tab.locator("dialog[open], .menu[open]").count()
                tab.screenshot(path=folder / f"{name}-{language}-{theme}-{size[0]}.png", full_page=whole)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--every", type=Path, metavar="FOLDER")
    folder = parser.parse_args().every
    with running_hub("--demo") as hub, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-gpu"])
        if folder:
            take_every(browser, hub, folder)
        else:
            take_published(browser, hub)


if __name__ == "__main__":
    main()
