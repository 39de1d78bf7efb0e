"""A space in the portal and the console."""

import re

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from support.fixtures.pages import MARKUP, check_page
from support.fixtures.portal import open_portal, visitor, words
from support.fixtures.spaces import SPACE, Team
from tests.console.cast import Member, shown_in


def test_a_person_shares_withdraws_and_leaves(team):
    own = team.agent.state("city", "Leeds", metadata={"from": "Quillon"})
    private = team.agent.state("health_condition", "diabetes")
    team.state("omar", "deploy_day", "Tuesday")
    ida, mei, page = visitor(team.project), visitor(team.project, "mei"), f"/me/spaces/{team.id}"
    assert "Platform team" in ida.read("/me/spaces") and "Share" in ida.read(f"/me/memories/{own['id']}")
    ida.do(f"/me/memories/{own['id']}/share", space=team.id)
    ida.do(f"{page}/add", text="周五不发版。")
    assert ida.press(f"/me/memories/{private['id']}/share", space=team.id).status_code == 409
    assert mei.press(f"{page}/add", text="Hello").status_code == 403
    shown = mei.read(page)
    assert "Ida lives in Leeds" in shown and "周五不发版" in shown and "Withdraw" not in shown
    by_value = {fact["value"]: fact for fact in team.facts("mei")}
    assert by_value["Leeds"]["metadata"] == {}
    assert ida.press(f"{page}/withdraw/{by_value['Tuesday']['id']}").status_code == 404
    assert "Leeds" in ida.read(f"{page}/withdraw/{by_value['Leeds']['id']}")
    ida.do(f"{page}/withdraw/{by_value['Leeds']['id']}")
    assert "Leeds" not in mei.read(page) and len(team.admin.facts("ida")) == 2
    ida.do(f"{page}/leave")
    left = ida.read(page, show="messages")
    assert "周五不发版" in left and "Tuesday" not in left and "omar" not in left
    assert "周五不发版" in ida.post("/me/export/page").getvalue().decode()
    ida.do(f"{page}/withdraw")
    visitor(team.project, "omar").do(f"{page}/leave", withdraw="on")
    assert team.facts("mei") == []


def test_a_document_is_added_read_and_withdrawn_on_the_page_of_a_space(team):
    ida, mei, page = visitor(team.project), visitor(team.project, "mei"), f"/me/spaces/{team.id}"
    file = SimpleUploadedFile("notes.md", "# Deploys\nNever on a Friday.\n# 值班\n每周轮换。".encode())
    address = ida.post(f"{page}/documents/upload", {"file": file, "title": "Runbook"})["Location"]
    assert "Runbook" in mei.read(page, show="documents") and "每周轮换" in mei.read(address)
    assert "Runbook" in Member(team.project, "admin").read("space", team.id, tab="documents")
    (withdraw,) = re.findall(rf"{page}/withdraw/[\w-]+", ida.get(page, {"show": "own"}).text)
    assert "Runbook" in ida.read(withdraw)
    ida.do(withdraw)
    assert team.recall("mei", "Friday 值班", min_score=0) == []


def test_staff_add_a_document_to_a_space_in_a_writers_name(team):
    admin = Member(team.project, "admin")

    def upload(author):
        fields = {"file": SimpleUploadedFile("Runbook.md", b"Never deploy on a Friday."), "author": author}
        return admin.client.post(
            admin.url("space_upload", team.id), fields, headers={"Accept": "application/json"}
        )

    assert "Author's user ID" in admin.read("space", team.id, tab="documents")
    for author in ("mei", "noor", "sam", "nobody", ""):
        assert "No writer" in upload(author).json()["error"]
    assert "Never deploy" in words(admin.client.get(upload("ida").json()["go"]))
    assert [each["author"] for each in team.recall("mei", "deploy on a Friday")] == ["ida"]


def test_the_portal_shows_a_restricted_topic_to_its_author_alone(team):
    team.say("ida", "I was diagnosed with diabetes.", "The desk phone is 13912340987.")
    page = f"/me/spaces/{team.id}"
    assert "No other member sees this" in visitor(team.project).read(page, show="messages")
    omar = visitor(team.project, "omar")
    shown = " ".join(omar.read(page, show=show) for show in ("", "messages", "history", "own"))
    assert "desk phone" in shown and "diabetes" not in shown and "13912340987" not in shown
    for message in team.messages("ida", team.admin):
        assert omar.press(f"/me/memories/{message['id']}/reveal").status_code == 404


def test_staff_manage_a_space_and_see_who_read_it(team):
    admin = Member(team.project, "admin")
    team.state("ida", "deploy_day", "Tuesday")
    team.recall("mei", "deploy day")
    assert "Platform team" in admin.read("spaces") and SPACE not in admin.read("people")
    assert "exists already" in words(admin.post("new_space", space_id=SPACE))
    admin.do("add_member", team.id, user_id="sam", role="writer")
    mei = team.admin.get("/users/lookup", user_id="mei")["person_id"]
    admin.do("remove_member", team.id, mei)
    assert "sam" in admin.read("person", team.id) and "mei" not in admin.read("space", team.id)
    assert "Member: mei" in admin.read("space", team.id, tab="readers")
    assert "Tuesday" in admin.read("space", team.id, tab="facts")
    for page in ("person_export", "portal_link", "erase", "restrict"):
        assert admin.post(page, team.id, on="true", word="erase").status_code == 404
    admin.do("space_delete", team.id, word="erase")
    assert "The signature is valid" in admin.read("space", team.id)


@pytest.mark.parametrize("decision", ["delete", "redact", "reclassify"])
def test_a_spaces_sensitive_items_are_reviewed(team, decision):
    reviewer = Member(team.project, "reviewer")
    (said,) = team.say("ida", "My phone number is 13912340987.")["messages"]
    team.say("ida", "I was diagnosed with diabetes.")
    team.say("omar", "Lunch is at noon.")
    queue = reviewer.read("queue")
    assert SPACE in queue and "13912340987" not in queue and "diabetes" not in queue
    assert "Written by ida" in reviewer.read("memory", said["id"])
    address = f"{reviewer.url(decision)}?id={said['id']}&whole"
    dialog = reviewer.client.get(address)
    reviewer.client.do(address, **({"level": 3} if decision == "reclassify" else {"shown": shown_in(dialog)}))
    left = str([team.messages("mei", team.admin), team.facts("mei", team.admin)])
    assert "13912340987" not in left and "Lunch" in left
    assert "Space created" in reviewer.read("audit", person_id=team.id)


def test_the_pages_of_a_space_work_on_a_phone_in_chinese(live_project, new_tab):
    team = Team(live_project)
    team.state("omar", "note", MARKUP)
    tab = open_portal(new_tab(language="zh-CN", width=360), live_project)
    tab.locator("#nav").get_by_role("link", name="空间").click()
    tab.get_by_role("link", name="Platform team").click()
    tab.get_by_role("button", name="分享内容").click()
    tab.get_by_role("textbox").fill("周五不发版。")
    tab.get_by_role("dialog").get_by_role("button", name="分享").click()
    tab.locator("#shared").get_by_text("周五不发版").wait_for()
    check_page(tab)
