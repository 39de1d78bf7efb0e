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

from benchmarks.hub import Hub, running_hub
from scripts import console_pages

IMAGES = Path(__file__).resolve().parent.parent / "docs" / "images"
READERS = {
    "en": ("en-GB", "Europe/London", "robin@example.com"),
    "zh": ("zh-CN", "Asia/Shanghai", "xiaoman@example.com"),
}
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
}
CONSOLE = {
    "en": console_pages.pages("robin@example.com", "What should I know before suggesting lunch?"),
    "zh": console_pages.pages("xiaoman@example.com", "推荐午餐前要注意什么？"),
}
DESK = (1360, 850)
PUBLISHED_CONSOLE = {
    "console-queue": ("queue", "en", "light", DESK),
    "console-audit": ("audit", "en", "dark", DESK),
    "console-lab": ("lab", "en", "light", DESK),
    "console-person-zh": ("person-history", "zh", "dark", DESK),
    "console-policy-zh": ("policy-decay", "zh", "light", DESK),
    "console": ("overview", "en", "light", DESK),
}


@dataclass(frozen=True)
class Area:
    enter: Callable[[Page, str], None]  # given a tab and its language
    pages: dict[str, dict[str, Callable[[Page], None]]]  # by language
    published: dict[str, tuple[str, str, str, tuple[int, int]]]
    wide: tuple[int, int]


@contextmanager
def portal(hub: Hub) -> Iterator[Area]:
    def enter(tab: Page, language: str) -> None:
        tab.goto(hub.call("portal", "link", "--project", "memoryhub-demo", "--user-id", READERS[language][2]))
        tab.wait_for_url("**/me/")

    yield Area(enter, dict.fromkeys(READERS, PAGES), PUBLISHED, WIDE)


@contextmanager
def console(hub: Hub) -> Iterator[Area]:
    password = console_pages.hire(hub)
    with console_pages.traffic(hub):
        yield Area(
            lambda tab, _: console_pages.sign_in(tab, hub.url, password), CONSOLE, PUBLISHED_CONSOLE, DESK
        )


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
            area.pages[language][page](tab)
            tab.screenshot(path=IMAGES / f"{name}.png")


def take_every(browser: Browser, area: Area, folder: Path) -> None:
    wide = area.wide
    looks = [("en", "light", wide), ("zh", "dark", wide), ("en", "dark", PHONE), ("zh", "light", PHONE)]
    for language, theme, size in looks:
        with signed_in(browser, area, language, theme, size, scale=1) as tab:
            for name, go in area.pages[language].items():
                go(tab)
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
            with areas[name](hub) as area:
                if given.every:
                    take_every(browser, area, given.every / name)
                else:
                    take_published(browser, area)


if __name__ == "__main__":
    main()
