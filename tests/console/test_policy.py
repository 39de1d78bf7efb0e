import html
import json
import re
from datetime import timedelta

import pytest
import time_machine
from django.utils import timezone

from memoryhub.console.views.policy import categories, settings
from memoryhub.core.policy import Policy
from memoryhub.facts.models import Calibration
from memoryhub.projects import statistics
from memoryhub.rights import erasure
from memoryhub.worker import work
from support.fixtures.portal import words

FORMS = {
    "categories": categories.CategoriesForm,
    "retention": settings.RetentionForm,
    "decay": settings.DecayForm,
    "access": settings.AccessForm,
}


def policy(project):
    return project.system().policy


def preview(admin, project, tab, **typed):
    """Submit a tab's form as it is shown, with `typed` changed."""
    shown = {field.name: field.value() for field in FORMS[tab](policy(project))} if tab in FORMS else {}
    fields = {
        name: value for name, value in (shown | typed).items() if value is not None and value is not False
    }
    return admin.client.post(
        f"{admin.url('policy_preview')}?tab={tab}", fields, headers={"HX-Request": "true"}
    )


def changes_in(dialog):
    return html.unescape(re.search(r'name="changes" value="([^"]*)"', dialog.text)[1])


def save(admin, dialog):
    admin.do("policy_save", changes=changes_in(dialog))


def fact_key(admin, existing="", **typed):
    url = f"{admin.url('policy_fact_key')}?name={existing}"
    return admin.client.post(url, {"decay": "preference", **typed}, headers={"HX-Request": "true"})


def test_every_setting_without_a_page_of_its_own_is_on_a_form():
    offered = {name for form in FORMS.values() for name in form.base_fields}
    assert set(Policy.model_fields) - offered == {"preset", "categories", "decay_spans", "fact_keys"}


@pytest.mark.parametrize("tab", FORMS)
def test_a_form_sent_back_as_it_was_shown_changes_nothing(project, admin, tab):
    project.admin.patch("/policy", message_ttl=100_001, decay_spans={"trait": 1234567.8})
    assert words(preview(admin, project, tab)) == "Nothing has been changed."


def test_the_preview_counts_what_a_change_touches_and_saves_nothing(project, admin):
    project.agent.say(
        "Call me on 13912340987.", "Or on 13800138000.", "Write to ida@example.org.", "Hi", wait=False
    )
    dialog = preview(admin, project, "categories", **{"phone-level": 3})
    assert "It touches 2 stored memories." in words(dialog)
    assert policy(project).categories["phone"].level == 2
    save(admin, dialog)
    assert project.row.policy == {"categories": {"phone": {"level": 3}}}
    assert "Applying the last change" in admin.read("policy")


def test_a_large_projects_preview_says_how_old_its_count_is_and_follows_the_next(project, admin, monkeypatch):
    def count():
        reply = admin.post("policy_touched", changes=changes_in(dialog))
        return words(reply), "hx-trigger" in reply.text

    monkeypatch.setattr(statistics, "_SMALL", 0)
    monkeypatch.setattr(statistics, "_REST", 10**9)
    project.agent.say("Call me on 13912340987.", "Hi", wait=False)
    dialog = preview(admin, project, "categories", **{"phone-level": 3})
    assert "It touches" not in words(dialog)
    assert count() == ("Counting stored memories…", True)
    statistics.sweep()
    assert count() == ("It touches 1 stored memory. Counted: just now", False)
    project.agent.say("Or on 13800138000.", wait=False)
    with time_machine.travel(timezone.now() + timedelta(minutes=5, seconds=5)):
        assert count() == (
            "It touches 1 stored memory. Counted: 5 minutes ago Counting stored memories…",
            True,
        )
        statistics.sweep()
        assert count() == ("It touches 2 stored memories. Counted: just now", False)


@pytest.mark.parametrize(
    ("changes", "touched"),
    [
        ({"task_idle": 60}, 0),
        ({"seal_index": False}, 4),
        ({"dp_epsilon": 50}, 4),
        ({"admin_clearance": 0}, 3),
        ({"include_implicit": False}, 0),
        ({"categories": {"health": {"level": 2}, "phone": {"action": "redact"}}}, 2),
        ({"decay_spans": {"preference": 60}}, 1),
        ({"fact_keys": [{"name": "saddle"}]}, 2),
    ],
)
def test_each_kind_of_change_counts_the_memories_that_it_reaches(
    project, make_project, admin, changes, touched
):
    make_project().agent.state("favorite_color", "red")
    project.agent.say("Call me on 13912340987.", "I was diagnosed with diabetes.", wait=False)
    project.agent.state("favorite_color", "green")
    project.agent.state("favorite_food", "soup", pinned=True)
    assert f"It touches {touched} stored" in words(admin.post("policy_touched", changes=json.dumps(changes)))


def test_a_fact_key_is_added_learnt_changed_and_removed(project, admin, reviewer):
    assert "Only the built-in keys" in admin.read("policy", tab="keys")
    save(admin, fact_key(admin, name="saddle", cues="I ride on\r\n\r\n", multi="on"))
    save(admin, fact_key(admin, name="loyalty_tier", zh="会员等级"))
    project.agent.say("I ride on a Brooks B17.", "我的会员等级是钻石")
    assert {fact["key"] for fact in project.agent.facts()} >= {"saddle", "loyalty_tier"}
    assert "saddle" not in reviewer.read("policy", tab="keys", name="会员")
    assert "loyalty_tier" in reviewer.read("policy", tab="keys", name="会员")
    assert words(fact_key(admin, "saddle", cues="I ride on", multi="on")) == "Nothing has been changed."
    dialog = fact_key(admin, "saddle", cues="I ride on", multi="on", decay="none")
    assert "saddle Preferences and tools → Never fades" in words(dialog)
    save(admin, dialog)
    save(admin, fact_key(admin, "loyalty_tier", remove=1))
    assert [(key.name, key.decay, key.multi) for key in policy(project).key_specs] == [
        ("saddle", "none", True)
    ]


@pytest.mark.parametrize(
    ("typed", "error"),
    [
        ({"name": "Shoe width"}, "Enter a valid value"),
        ({"name": "saddle"}, "a key of that name already"),
        ({"name": "seat", "synonyms": "Saddle"}, "'saddle' names two fact keys"),
        ({"name": "seat", "cues": "x" * 65}, "of 1 to 64 characters"),
        ({"name": "seat", "cues": "a\0b"}, "Null characters"),
    ],
)
def test_a_fact_key_that_cannot_be_used_says_why(project, admin, typed, error):
    project.admin.patch("/policy", fact_keys=[{"name": "saddle"}])
    assert error in words(fact_key(admin, **typed))


def test_a_decay_change_counts_the_facts_on_that_curve_and_plots_both(project, admin):
    project.agent.state("favorite_color", "green")
    project.agent.state("name", "Ida")
    dialog = preview(admin, project, "decay", preference=30)
    assert re.search("It touches 1 stored memory.*365 days → 30 days", words(dialog))
    assert dialog.text.count('class="stroke') == 2
    save(admin, dialog)
    assert policy(project).decay_spans["preference"] == 30 * 86_400


@pytest.mark.parametrize(
    ("tab", "name", "typed"),
    [
        ("retention", "message_ttl", "0"),
        ("retention", "tool_ttl", ""),
        ("retention", "session_quota", "1e308"),
        ("decay", "trait", "nan"),
        ("access", "admin_clearance", "3"),
        ("access", "device_origins", "not-a-site"),
    ],
)
def test_a_bad_value_is_marked_on_its_field(project, admin, tab, name, typed):
    reply = preview(admin, project, tab, **{name: typed})
    assert (reply["HX-Retarget"], f'id="id_{name}_error"' in reply.text) == ("#policy", True)


def test_a_preset_overrides_the_projects_own_value_for_what_it_decides(project, admin):
    project.admin.patch("/policy", categories={"card": {"action": "keep"}}, task_idle=60)
    dialog = preview(admin, project, "presets", preset="ecommerce")
    assert "lost for good" in words(dialog)
    save(admin, dialog)
    assert (policy(project).categories["card"].action, policy(project).task_idle) == ("redact", 60)


def test_a_category_of_ones_own_is_checked_added_and_removed(project, admin):
    rule = {"name": "member_number", "level": 2, "action": "keep"}
    assert "This cannot be used" in admin.post("policy_rule", **rule, pattern="M(").text
    assert "Give some terms" in admin.post("policy_rule", **rule).text
    save(admin, admin.post("policy_rule", **rule, pattern=r"M-\d{6}"))
    assert project.agent.post("/redact", text="I am M-123456")["categories"] == ["member_number"]
    url = f"{admin.url('policy_rule')}?name=member_number"
    save(admin, admin.client.post(url, {"remove": 1}, headers={"HX-Request": "true"}))
    assert "member_number" not in policy(project).categories


def test_reviewers_read_a_change_of_policy_in_the_words_of_its_form(project, reviewer):
    project.admin.patch(
        "/policy", preset="ecommerce", fact_ttl=86_400 * 30, require_totp=False, calibrate=False
    )
    project.admin.patch(
        "/policy", fact_ttl=None, decay_spans={"trait": 86_400 * 9}, fact_keys=[{"name": "saddle"}]
    )
    page = reviewer.read("alerts", show="policy")
    expected = [
        "Preset: E-commerce",
        "Payment card: Sensitive / Redact before storing",
        "Facts: 30 days",
        "Facts: No limit",
    ]
    expected += ["Calibrate daily: Off", "Inferred traits 9 days", "Fact keys: 1"]
    assert [text for text in expected if text not in page] == []


def test_a_calibration_is_listed_and_undone(project, admin):
    project.admin.patch("/policy", decay_spans={"trait": 20 * 86_400})
    move = Calibration.objects.create(
        project=project.row, decay="trait", before=30 * 86_400, after=20 * 86_400, samples=80
    )
    assert "Inferred traits 30 days → 20 days 80 Undo" in admin.read("policy", tab="decay")
    assert "80 Undo" in admin.read("policy", tab="decay", show="trait")
    assert "Nothing has moved yet" in admin.read("policy", tab="decay", show="session")
    admin.do("undo_calibration", move.id)
    assert policy(project).decay_spans["trait"] == 30 * 86_400
    assert "80 Undone" in admin.read("policy", tab="decay")


def test_a_policy_that_redacts_waits_for_a_legal_hold_to_lift(project, admin):
    def stored():
        with time_machine.travel(timezone.now() + timedelta(seconds=5)):
            work.drain()
        return [project.admin.messages(user_id)[0]["content"] for user_id in ("ida", "omar")]

    for user_id in ("ida", "omar"):
        project.agent.say("Call 13912340987", user_id=user_id, wait=False)
    erasure.hold(project.system(), "ida", held=True)
    save(admin, preview(admin, project, "categories", **{"phone-action": "redact"}))
    assert stored() == ["Call 13912340987", "Call 139****0987"]
    erasure.hold(project.system(), "ida", held=False)
    assert stored() == ["Call 139****0987"] * 2
