"""Every shape in exports, imports, sync and the portal."""

import json

import pytest

from support.fixtures.portal import visitor
from support.plans import context
from tests.imports.conftest import run_import  # noqa: F401
from tests.shapes.sdks import as_given_back, conversation, photo
from tests.shapes.test_shapes import as_listed
from tests.sync.replicas import Replica, as_device

pytestmark = pytest.mark.usefixtures("keywords_only")


def test_an_export_restores_the_same_messages_and_window(project, make_project, run_import, shape):  # noqa: F811
    sent = conversation(shape)
    project.agent.say(*sent, wait=False)
    elsewhere = make_project()
    report = run_import(
        json.dumps(project.admin.post("/users/export", user_id="ida")).encode(), by=elsewhere.admin
    )
    assert report["skips"] == [] and as_listed(elsewhere.agent) == sent
    assert context(elsewhere.agent, max_tokens=5_000)["messages"] == as_given_back(sent)


def test_a_file_of_a_providers_messages_is_imported_whole_and_once(project, run_import, shape):  # noqa: F811
    sent = conversation(shape, question="I live in Ghent.")
    noted = [{**sent[0], "channel": "web"}, *sent[1:]]
    lines = "\n".join(json.dumps({**message, "session_id": "main"}) for message in noted)
    for duplicates in (0, len(sent)):
        report = run_import(lines.encode())
        assert report["skips"] == [] and report["counts"]["duplicates"] == duplicates
    stored = project.agent.messages()
    assert len(stored) == len(sent) and stored[0]["metadata"] == {"channel": "web"}
    assert photo() in json.dumps(stored[0]["content"]) and as_listed(project.agent)[1] == sent[1]
    assert [fact["value"] for fact in project.agent.facts()] == ["Ghent"]


def test_a_device_gets_each_message_and_may_not_write_a_tool_result(project):
    question, _, result, answer = conversation("gemini_rest")
    device = Replica(as_device(project))
    creates = [{"kind": "message", "session_id": "main", **each} for each in (question, result, answer)]
    assert [each["outcome"] for each in device.push(creates=creates)] == ["added", "rejected", "added"]
    assert [each["original"] for each in device.pull() if each["kind"] == "message"] == [question, answer]


def test_the_portal_shows_words_and_no_opaque_data_and_a_correction_keeps_the_photo(project, shape):
    first = project.agent.say(*conversation(shape))["messages"][0]
    ida = visitor(project)
    page = ida.read(f"/me/conversations/{project.row.person_set.get().session_set.get().id}")
    assert all(
        words in page for words in ("Has it shipped?", "With a picture", "Shipped on Monday", "It has.")
    )
    assert max(map(len, page.split())) < 60
    ida.do(f"/me/memories/{first['id']}/correct", target=first["id"], version=1, value="Is it late?")
    corrected = conversation(shape, question="Is it late?")
    assert context(project.agent, max_tokens=5_000)["messages"][0] == as_given_back(corrected)[0]
