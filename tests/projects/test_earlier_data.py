"""Databases, backups and exports from the days when every message had 365 days to live."""

import json
from datetime import timedelta

import pytest
from django.core.management import call_command
from django.db import connection
from django.db.migrations.loader import MigrationLoader
from django.db.models import F

from memoryhub.core.models import Memory, Project
from tests.projects.test_periods import CALL, PLAN, RESULT, lives
from tests.projects.timing import DAY, days_to_live, later, left_after, settle, user


def upgrade(project, **policy):
    """Put the rows as the first release left them, and run the migration over them."""
    Project.objects.filter(name=project.name).update(policy=policy)
    year = F("created_at") + timedelta(days=365)
    Memory.objects.filter(kind="message", ttl=None).update(expires_at=year)
    loader = MigrationLoader(connection)
    (key,) = [key for key in loader.graph.nodes if key[1].endswith("_visible_retention")]
    (operation,) = loader.graph.nodes[key].operations
    operation.code(loader.project_state(key).apps, connection.schema_editor())


@pytest.mark.parametrize(
    ("policy", "days"), [({}, 365), ({"preset": "ecommerce"}, 365), ({"message_ttl": 30 * DAY}, 30)]
)
def test_a_project_keeps_its_period_and_shows_it(project, policy, days):
    project.agent.say("Good morning")
    upgrade(project, **policy)
    settle()
    assert project.row.policy == {**policy, "message_ttl": days * DAY}
    assert lives(project) == [365]  # nothing is cut short without a preview


def test_stored_pins_are_spared_even_when_their_year_is_up(project):
    with later(days=-400):
        project.agent.say(user("overdue pin", pinned=True), "loose")
    project.agent.say(user("pin", pinned=True), user("brief pin", pinned=True, ttl=DAY))
    cursor = project.agent.get("/sync", user_id="ida", kinds="message")["cursor"]
    upgrade(project)
    assert lives(project) == [None, None, 1]
    settle()
    pulled = project.agent.get("/sync", user_id="ida", kinds="message", cursor=cursor)["changes"]
    assert sorted(each["content"] for each in pulled if "content" in each) == ["overdue pin", "pin"]
    assert left_after(project, days=900) == ["overdue pin", "pin"]


def test_a_period_that_had_been_raised_now_reaches_what_was_stored(project):
    project.agent.say("Good morning")
    upgrade(project, message_ttl=3_000 * DAY)
    settle()
    assert lives(project) == [3_000]


def test_restoring_an_older_backup_writes_the_period_into_its_projects(transactional_db, tmp_path, project):
    project.agent.say(user("pin", pinned=True), "loose")
    Memory.objects.update(expires_at=F("created_at") + timedelta(days=365))
    call_command("migrate", "memoryhub", "0002", verbosity=0)
    try:
        call_command("backup", tmp_path / "backup")
    finally:
        call_command("migrate", verbosity=0)
    Project.objects.update(policy={})  # so that the period can only come from the restore
    call_command("restore", tmp_path / "backup")
    assert project.admin.get("/policy")["message_ttl"] == 365 * DAY
    assert lives(project) == [None, 365]


def imported(project, content):
    reply = project.admin.client.post("/api/v1/imports", params={"user_id": "ida"}, content=content)
    assert reply.is_success, reply.text
    settle()


@pytest.fixture
def old_export(make_project):
    """Made 400 days ago, under a period of 365."""
    source = make_project()
    source.admin.patch("/policy", message_ttl=365 * DAY, episode_ttl=365 * DAY)
    with later(days=-400):
        source.agent.say(PLAN, user("pin", pinned=True), user("brief", ttl=DAY), CALL, RESULT)
        source.agent.close()
        export = source.admin.post("/users/export", user_id="ida")
    export["messages"][1]["kept"]["expires_at"] = export["messages"][0]["kept"]["expires_at"]
    return json.dumps(export).encode()


@pytest.mark.parametrize(
    ("period", "expected"),
    [(None, {PLAN: None, "pin": None}), (500 * DAY, {PLAN: 100, "pin": None}), (30 * DAY, {"pin": None})],
)
def test_an_export_takes_the_period_of_the_project_that_imports_it(project, old_export, period, expected):
    project.admin.patch("/policy", message_ttl=period)
    imported(project, old_export)
    assert {each["content"]: days_to_live(each) for each in project.admin.messages()} == expected
    (episode,) = project.admin.get("/episodes", user_id="ida")["results"]
    assert episode["expires_at"] is None


def test_imported_history_counts_from_the_import_and_follows_the_message_period(project):
    turns = [user("Weather?"), CALL, RESULT]
    lines = [{**turn, "session_id": "main", "occurred_at": "2019-03-01T10:00:00Z"} for turn in turns]
    imported(project, "\n".join(map(json.dumps, lines)).encode())
    assert lives(project) == [None] * 3
    project.admin.patch("/policy", message_ttl=30 * DAY, tool_ttl=60)
    settle()
    assert lives(project) == [30] * 3
