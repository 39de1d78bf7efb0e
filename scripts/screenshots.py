"""Take screenshots from a running demo: `python -m scripts.screenshots [portal|console]`.

With `--every FOLDER` it takes every page instead, in both languages and themes, wide and on a phone.
"""

import argparse
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from playwright.sync_api import Browser, Page, sync_playwright

from scripts import console_pages, portal_pages
from scripts.steps import Route
from support.hub import Hub, running_hub

IMAGES = Path(__file__).resolve().parent.parent / "docs" / "images"
READERS = {
    "en": ("en-GB", "Europe/London", "robin@example.com"),
    "zh": ("zh-CN", "Asia/Shanghai", "xiaoman@example.com"),
}
WIDE, DESK, PHONE = (1200, 800), (1380, 920), (360, 740)


# The pictures that the README and the docs show: page, language, theme and size.
PORTAL = {
    "portal": ("remembered", "en", "light", WIDE),
    "portal-check": ("check", "en", "dark", WIDE),
    "portal-memory": ("memory", "en", "light", WIDE),
    "portal-phone-zh": ("remembered", "zh", "light", PHONE),
}
CONSOLE = {
    "console-audit": ("audit", "en", "dark", DESK),
    "console-lab": ("lab", "en", "light", DESK),
    "console-queue": ("queue", "en", "light", DESK),
    "console-policy-zh": ("policy-decay", "zh", "dark", DESK),
    "console": ("overview", "en", "light", DESK),
}
QUERIES = {"en": "Phone number for the flour delivery?", "zh": "推荐午餐前要注意什么？"}


@dataclass(frozen=True)
class Area:
    enter: Callable[[Page, str], None]  # given a tab and its language
    pages: dict[str, dict[str, Route]]  # by language
    published: dict[str, tuple[str, str, str, tuple[int, int]]]
    wide: tuple[int, int]


def portal(hub: Hub) -> Area:
    def enter(tab: Page, language: str) -> None:
        tab.goto(hub.call("portal", "link", "--project", "memoryhub-demo", "--user-id", READERS[language][2]))
        tab.wait_for_url("**/me/")

    return Area(enter, dict.fromkeys(READERS, portal_pages.PAGES), PORTAL, WIDE)


def console(hub: Hub) -> Area:
    password = console_pages.prepare(hub)
    console_pages.replay_a_day(hub)
    pages = {
        language: console_pages.pages(READERS[language][2], query) for language, query in QUERIES.items()
    }
    return Area(lambda tab, _: console_pages.sign_in(tab, hub.url, password), pages, CONSOLE, DESK)


@contextmanager
def signed_in(
    browser: Browser, area: Area, language: str, theme: str, size: tuple[int, int], scale: int
) -> Iterator[Page]:
    locale, zone, _ = READERS[language]
    with browser.new_context(
        locale=locale,
        timezone_id=zone,
        color_scheme="dark" if theme == "dark" else "light",
        viewport={"width": size[0], "height": size[1]},
        device_scale_factor=scale,
        reduced_motion="reduce",
    ) as context:
        tab = context.new_page()
        area.enter(tab, language)
        yield tab


def take_published(browser: Browser, area: Area) -> None:
    for name, (page, language, theme, size) in area.published.items():
        with signed_in(browser, area, language, theme, size, scale=2) as tab:
            area.pages[language][page](tab, tab.url)
            tab.screenshot(path=IMAGES / f"{name}.png")


def take_every(browser: Browser, area: Area, folder: Path) -> None:
    wide = area.wide
    looks = [("en", "light", wide), ("zh", "dark", wide), ("en", "dark", PHONE), ("zh", "light", PHONE)]
    for language, theme, size in looks:
        with signed_in(browser, area, language, theme, size, scale=1) as tab:
            base = tab.url
            for name, go in area.pages[language].items():
                go(tab, base)
                whole = not tab.locator("dialog[open], .menu[open]").count()
                tab.screenshot(path=folder / f"{name}-{language}-{theme}-{size[0]}.png", full_page=whole)


def main() -> None:
    areas = {"portal": portal, "console": console}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("area", nargs="?", choices=areas)
    parser.add_argument("--every", type=Path, metavar="FOLDER")
    given = parser.parse_args()
    with running_hub("--demo") as hub, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-gpu"])
        for name in [given.area] if given.area else areas:
            if given.every:
                take_every(browser, areas[name](hub), given.every / name)
            else:
                take_published(browser, areas[name](hub))


if __name__ == "__main__":
    main()
