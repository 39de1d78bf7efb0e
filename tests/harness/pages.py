"""Browser tabs that fail their test on a console error or a CSP report, and the checks every page passes."""

import pytest
from axe_playwright_python.sync_playwright import Axe

MARKUP = """<img src=x onerror=alert(1)><b data-injected>"bold"</b> & </textarea><script>x()</script>"""

_REPORT_CSP = """document.addEventListener("securitypolicyviolation",
    (report) => console.error(`CSP: ${report.violatedDirective} ${report.blockedURI}`))"""
_WCAG = ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa", "wcag22aa", "best-practice"]


@pytest.fixture
def new_tab(browser):
    """`new_tab(language="zh-CN", dark=True, width=360, zone="Asia/Shanghai")`, each with its own cookies.

    A test that provokes an error on purpose checks `tab.problems` and clears it.
    """
    tabs = []

    def open_tab(*, language="en-US", dark=False, width=1280, zone="UTC"):
        context = browser.new_context(
            locale=language,
            color_scheme="dark" if dark else "light",
            viewport={"width": width, "height": 800},
            timezone_id=zone,
            reduced_motion="reduce",
        )
        context.add_init_script(_REPORT_CSP)
        tab = context.new_page()
        tab.problems = []
        tab.on("console", lambda line: line.type == "error" and tab.problems.append(line.text))
        tab.on("pageerror", lambda error: tab.problems.append(str(error)))
        tabs.append(tab)
        return tab

    yield open_tab
    problems = [problem for tab in tabs for problem in tab.problems]
    for tab in tabs:
        tab.context.close()
    assert problems == []


def serious_violations(tab):
    found = Axe().run(tab, options={"runOnly": _WCAG, "resultTypes": ["violations"]}).response["violations"]
    return [
        f"{violation['id']}: {node['html'][:200]} {node['failureSummary']}"
        for violation in found
        if violation["impact"] in ("serious", "critical")
        for node in violation["nodes"]
    ]


def check_page(tab):
    """No serious axe-core violation, no sideways scrolling, no element from MARKUP, nothing in storage."""
    assert serious_violations(tab) == [], tab.url
    assert tab.evaluate("document.documentElement.scrollWidth <= innerWidth"), f"{tab.url} scrolls sideways"
    assert tab.locator("[data-injected], img[src=x]").count() == 0, tab.url
    assert tab.evaluate("localStorage.length + sessionStorage.length") == 0
