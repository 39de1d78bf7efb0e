import html
import json
import random
import re

import pytest

from support.fixtures.portal import words
from tests.console.test_policy import FORMS, changes_in, fact_key, policy, preview, save

STALE = "This changed while the page was open"
HTMX = {"HX-Request": "true"}


class Tab:
    """A form as it was when its page or dialog was opened."""

    def __init__(self, admin, page, target, **query):
        opened = admin.get(page, **query)
        self.admin, self.shown = (
            admin,
            html.unescape(re.search('name="shown" value="([^"]*)"', opened.text)[1]),
        )
        self.url = f"{admin.url(target)}?{opened.request['QUERY_STRING']}"

    def preview(self, **typed):
        fields = {"shown": self.shown}
        for name, value in (json.loads(self.shown) | typed).items():
            if value is not None and value is not False:
                fields[name] = "\r\n".join(value) if isinstance(value, list) else value
        return self.admin.client.post(self.url, fields, headers=HTMX)


def settings_tab(admin, tab):
    return Tab(admin, "policy", "policy_preview", tab=tab)


def dialog_tab(admin, page, name):
    return Tab(admin, page, page, name=name)


def keys(project):
    return {spec.name: spec for spec in policy(project).key_specs}


def test_two_tabs_each_add_a_fact_key_and_remove_another(project, admin):
    project.admin.patch("/policy", fact_keys=[{"name": "helmet"}, {"name": "pedals"}])
    dialogs = [fact_key(admin, name="saddle"), fact_key(admin, name="loyalty_tier")]
    dialogs += [fact_key(admin, "helmet", remove=1), fact_key(admin, "pedals", remove=1)]
    for dialog in dialogs:
        save(admin, dialog)
    assert list(keys(project)) == ["saddle", "loyalty_tier"]


def test_two_tabs_change_different_parts_of_one_fact_key(project, admin):
    project.admin.patch("/policy", fact_keys=[{"name": "saddle", "cues": ["I ride on", "I sit on"]}])
    first, second = (dialog_tab(admin, "policy_fact_key", "saddle") for _ in range(2))
    save(admin, first.preview(zh="车座", cues=["I ride on"]))
    save(admin, second.preview(multi=True, en="Bike saddle"))
    saddle = keys(project)["saddle"]
    assert (saddle.labels, saddle.cues, saddle.multi) == (
        {"en": "Bike saddle", "zh": "车座"},
        ("I ride on",),
        True,
    )


def test_two_tabs_change_different_parts_of_one_category(project, admin):
    project.admin.patch("/policy", categories={"member": {"terms": ["gold card"]}})
    first, second = (dialog_tab(admin, "policy_rule", "member") for _ in range(2))
    table = settings_tab(admin, "categories")
    project.admin.patch("/policy", categories={"badge": {"terms": ["lanyard"], "level": 3}})
    save(admin, first.preview(terms=["gold card", "会员卡"]))
    save(admin, second.preview(level=3))
    save(admin, table.preview(**{"member-action": "ask"}))
    member, badge = (policy(project).categories[name] for name in ("member", "badge"))
    assert (member.terms, member.level, member.action, badge.level) == (["gold card", "会员卡"], 3, "ask", 3)


@pytest.mark.parametrize(
    ("tab", "theirs", "mine"),
    [
        ("retention", {"message_ttl": 30}, {"task_idle": 5}),
        ("access", {"seal_index": False, "device_origins": "https://a.example"}, {"admin_clearance": 0}),
        ("access", {"admin_clearance": 0}, {"include_implicit": False}),
        ("decay", {"trait": 9, "calibrate": False}, {"preference": 30}),
        ("categories", {"phone-level": 3}, {"email-action": "redact"}),
    ],
)
def test_a_page_left_open_does_not_put_back_what_it_showed(project, admin, tab, theirs, mine):
    stale = settings_tab(admin, tab)
    save(admin, settings_tab(admin, tab).preview(**theirs))
    saved = FORMS[tab](policy(project))
    dialog = stale.preview(**mine)
    assert STALE not in words(dialog)
    save(admin, dialog)
    now = FORMS[tab](policy(project))
    assert {field.name for field in now if field.value() != saved[field.name].value()} == set(mine)


def test_a_value_that_both_changed_is_pointed_out_in_the_preview(project, admin):
    stale = settings_tab(admin, "retention")
    save(admin, settings_tab(admin, "retention").preview(task_idle=45))
    dialog = words(stale.preview(task_idle=5))
    assert STALE in dialog
    assert "Idle task 45 minutes → 5 minutes" in dialog


@pytest.mark.parametrize(
    ("open_dialog", "meanwhile"),
    [
        (lambda admin, project: preview(admin, project, "retention", task_idle=5), {"task_idle": 600}),
        (
            lambda admin, project: preview(admin, project, "presets", preset="ecommerce"),
            {"categories": {"card": {"action": "reject"}}},
        ),
        (lambda admin, project: fact_key(admin, "saddle", cues="I ride on"), {"fact_keys": []}),
        (
            lambda admin, project: fact_key(admin, "saddle", remove=1),
            {"fact_keys": {"saddle": {"multi": True}}},
        ),
        (
            lambda admin, project: fact_key(admin, name="helmet", cues="I wear"),
            {"fact_keys": {"helmet": {"cues": ["my lid is"]}}},
        ),
    ],
)
def test_a_preview_that_is_out_of_date_is_shown_again_before_it_saves(project, admin, open_dialog, meanwhile):
    project.admin.patch("/policy", fact_keys=[{"name": "saddle"}])
    dialog = open_dialog(admin, project)
    project.admin.patch("/policy", **meanwhile)
    theirs = project.row.policy
    again = admin.post("policy_save", changes=changes_in(dialog))
    assert STALE in words(again)
    assert project.row.policy == theirs
    save(admin, again)
    assert project.row.policy != theirs


def test_the_api_changes_fact_keys_by_name_in_any_order(project):
    chance, expected = random.Random(13), {}
    for _ in range(40):
        name = chance.choice(["saddle", "helmet", "pedals"])
        change = chance.choice([None, {}, {"multi": True}, {"cues": [f"my {name} is"]}])
        if change is None:
            expected.pop(name, None)
        else:
            expected[name] = {**expected.get(name, {}), **change, "name": name}
        assert project.admin.patch("/policy", fact_keys={name: change})["fact_keys"] == list(
            expected.values()
        )


@pytest.mark.parametrize("member", [7, ["saddle"], {"name": "helmet"}, {"colour": "red"}])
def test_a_bad_fact_key_by_name_is_refused(project, member):
    refused = project.admin.send("PATCH", "/policy", fact_keys={"saddle": member})
    assert (refused.status_code, refused.json()["error"]["field"]) == (400, "fact_keys")
