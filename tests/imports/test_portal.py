import io
import re
from datetime import timedelta

import pytest
import time_machine
from django.utils import timezone
from playwright.sync_api import expect

from memoryhub.imports import imports
from memoryhub.imports.models import ImportChunk
from memoryhub.worker import work
from support.fixtures.pages import MARKUP, check_page
from support.fixtures.portal import open_portal, visitor, wait_for_socket, words
from tests.imports.exports import as_json, chatgpt_chat, zipped

CSV = b"key,value,date\ncity,Porto,2025-01-10\npet,cat,01/02/2025\n"


def checked(ida, content, **fields):
    page = ida.post("/me/import", {"file": io.BytesIO(content), **fields})["Location"]
    work.drain()
    return page


def test_a_file_is_checked_first_and_imported_without_a_second_upload(project):
    ida = visitor(project)
    page = checked(ida, CSV)
    assert "The date 01/02/2025 can be read in two ways" in ida.read(page)
    assert project.agent.facts() == []
    ida.do(f"{page}/proceed")
    work.drain()
    assert "What was added" in ida.read(page)
    assert ([fact["value"] for fact in project.agent.facts()], ImportChunk.objects.count()) == (["Porto"], 0)
    assert ida.press(f"{page}/proceed").status_code == 409


def test_a_file_that_was_only_checked_is_soon_deleted(project):
    ida = visitor(project)
    page = checked(ida, CSV, date_order="dmy")
    assert "Import it" in ida.read(page)
    with time_machine.travel(timezone.now() + timedelta(hours=1)):
        imports.sweep()
    assert "Import it" not in ida.read(page) and "no longer held" in ida.read(page)
    assert not ImportChunk.objects.exists()


def test_what_is_older_than_the_persons_limit_is_named_beforehand_and_left_out(project):
    project.admin.patch("/users/controls", user_id="ida", keep_days=90)
    ida = visitor(project)
    assert "You keep memories for 3 months" in ida.read("/me/import")
    chats = checked(ida, as_json([chatgpt_chat("c1", "I keep bees", "Lovely")]))
    assert re.search("2 entries are left out, as they are older.*Messages 0", ida.read(chats))
    table = checked(ida, f"key,value,date\ncity,Porto,2020-01-10\npet,cat,{timezone.localdate()}\n".encode())
    ida.do(f"{table}/proceed")
    work.drain()
    assert re.search("1 entry is left out.*What was added Messages 0 Things about you 1", ida.read(table))
    assert [fact["value"] for fact in project.agent.facts()] == ["cat"]


def test_a_file_that_would_push_memories_out_says_how_many_and_checks_again(project):
    project.admin.patch("/users/controls", user_id="ida", keep_count=2)
    project.agent.state("hobby", "chess")
    ida = visitor(project)
    page = checked(ida, CSV, date_order="dmy")
    assert re.search("by at least 1.*Import it and delete", ida.read(page))
    project.agent.state("hobby", "darts")
    assert "nothing was done" in words(ida.press(f"{page}/proceed", agreed=1))
    ida.do(f"{page}/proceed", agreed=2)


def test_an_imported_conversation_keeps_its_title(project):
    ida = visitor(project)
    ida.do(checked(ida, as_json([chatgpt_chat("c1", "When do I sow beans?")])) + "/proceed")
    work.drain()
    listing = ida.get("/me/conversations")
    assert "Allotment" in words(listing)
    assert "Allotment" in ida.read(re.search(r'href="(/me/conversations/[\w-]+)"', listing.text)[1])


@pytest.mark.parametrize(
    ("content", "said"),
    [(b"Dear diary", "无法导入这种文件"), (b"", "文件是空的"), (zipped({"a.csv": CSV})[:-30], "文件已损坏")],
    ids=["unknown", "empty", "damaged"],
)
def test_a_refusal_is_in_the_persons_language(project, content, said):
    assert said in words(visitor(project, language="zh-CN").post("/me/import", {"file": io.BytesIO(content)}))


def test_in_a_browser_the_page_follows_the_import(new_tab, live_project):
    tab = open_portal(new_tab(language="zh-CN", width=360), live_project)
    tab.goto(tab.url + "import")
    check_page(tab)
    content = zipped(
        {"a.json": as_json([chatgpt_chat("c1", "我在杭州养蜂")]), f"{MARKUP[:28]}.txt.json": b"x"}
    )
    tab.get_by_label("文件", exact=True).set_input_files(
        {"name": "e.zip", "mimeType": "application/zip", "buffer": content}
    )
    tab.get_by_role("button", name="检查这个文件").click()
    wait_for_socket(tab)
    tab.get_by_role("button", name="开始导入").click(timeout=60_000)
    expect(tab.locator("#status")).to_have_text("已导入", timeout=60_000)
    check_page(tab)
    assert live_project.agent.messages(session_id="c1")[0]["content"] == "我在杭州养蜂"
