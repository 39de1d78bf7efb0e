import pytest

from support.fixtures.pages import check_page


@pytest.mark.parametrize("path", ["/", "/no-such-page"])
def test_every_page_has_a_strict_policy_and_is_never_cached(hub, path):
    headers = hub.client().get(path).headers
    assert headers["cache-control"] == "no-store"
    assert "default-src 'none'" in headers["content-security-policy"]
    assert "unsafe" not in headers["content-security-policy"]


def test_an_error_page_speaks_the_readers_language(hub):
    reply = hub.client().get("/no-such-page", headers={"Accept-Language": "zh-CN"})
    assert (reply.status_code, "这里没有内容" in reply.text) == (404, True)


@pytest.mark.parametrize("zone", ["Mars/Olympus", "../UTC", ""])
def test_an_unknown_time_zone_falls_back_to_utc(hub, zone):
    assert 'data-zone="UTC"' in hub.client().get("/", headers={"Cookie": f"zone={zone}"}).text


def test_a_reader_chooses_language_and_theme(hub, new_tab):
    tab = new_tab(width=360, zone="Asia/Shanghai")
    tab.goto(hub.url)
    check_page(tab)
    tab.get_by_role("button", name="简体中文").click()
    tab.get_by_role("button", name="深色").click()
    tab.wait_for_selector("html[data-theme=dark][lang=zh-hans][data-zone='Asia/Shanghai']")
    assert tab.get_by_role("button", name="English").is_visible()
    check_page(tab)
