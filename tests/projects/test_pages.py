import pytest

from support.fixtures.portal import visitor, words
from tests.console.test_policy import policy, preview, save
from tests.projects.timing import DAY, later, left_after, settle, user


def test_the_console_says_what_a_shorter_period_deletes_and_then_does_it(project, admin):
    with later(days=-100):
        project.agent.say("old", "older", user("pinned", pinned=True))
    project.agent.say("new")
    assert "Nothing would be deleted now." in words(preview(admin, project, "retention", message_ttl=200))
    dialog = preview(admin, project, "retention", message_ttl=30)
    assert "It touches 3 stored memories." in words(dialog)
    assert "2 memories are older than that, and will be deleted at once" in words(dialog)
    assert "Chat messages No limit → 30 days" in words(dialog)
    save(admin, dialog)
    assert "Applying the last change" in admin.read("policy")
    settle()
    assert left_after(project, days=1) == ["pinned", "new"]


def test_an_emptied_period_is_no_limit_until_the_preset_is_chosen_again(project, admin):
    save(admin, preview(admin, project, "presets", preset="ecommerce"))
    save(admin, preview(admin, project, "retention", message_ttl=""))
    assert policy(project).message_ttl is None
    save(admin, preview(admin, project, "presets", preset="ecommerce"))
    assert policy(project).message_ttl == 365 * DAY
    save(admin, preview(admin, project, "presets", preset="general"))
    assert policy(project).message_ttl is None


@pytest.mark.parametrize(
    ("period", "own", "shown"),
    [
        (None, None, "Until you delete them"),
        (365, None, "1 year Set by this service"),
        (45, 90, "45 days Set by this service"),
        (365, 90, "3 months Your limit"),
        (None, 400, "400 days Your limit"),
    ],
)
def test_the_portal_shows_the_period_that_applies(project, period, own, shown):
    project.admin.patch("/policy", message_ttl=period and period * DAY)
    project.admin.patch("/users/controls", user_id="ida", keep_days=own)
    ida = visitor(project)
    page = ida.read("/me/controls")
    assert f"Messages {shown}" in page
    assert ("As long as this service allows" in page) == bool(period)
    assert ("Messages are deleted after" in ida.read("/me/conversations")) == bool(period or own)


def test_the_period_is_shown_in_chinese(project):
    project.admin.patch("/policy", preset="ecommerce")
    assert "消息 1年 由本服务设定" in visitor(project, language="zh-CN").read("/me/controls")


def test_a_memorys_page_says_when_it_goes_under_either_limit(project):
    (message,) = project.agent.say("Good morning")["messages"]
    ida, page = visitor(project), f"/me/memories/{message['id']}"
    assert "It stays until you forget it." in ida.read(page)
    project.admin.patch("/users/controls", user_id="ida", keep_days=30)
    assert "It will be deleted on" in ida.read(page)
    project.admin.patch("/policy", message_ttl=7 * DAY)
    settle()
    ida.do(f"{page}/pin")
    assert "It stays until you forget it." in ida.read(page)
