"""Every promise that is made for a person's memory holds for a document."""

import base64
import json
import random
import textwrap
from uuid import UUID

import pytest

from memoryhub.console import review_queue
from memoryhub.core.models import AuditEvent, Memory
from memoryhub.core.paging import Paging
from memoryhub.editing import review
from memoryhub.worker import work
from support.fixtures.spaces import SPACE
from tests.documents.samples import passages, sample, text_of, titles
from tests.imports.exports import as_json, upload

LETTER = b"""# Contact

Ring the surgery on 415-555-0132. The portal password is Maple-Otter-62.

# Findings

I was diagnosed with diabetes in May. Parking is free.

# Work

I work at Quillon Mills. The bus stops outside the gate.
"""


def held(project, user_id="ida"):
    return json.dumps(project.admin.post("/users/export", user_id=user_id), ensure_ascii=False)


def test_each_passage_is_masked_withheld_and_audited_by_itself(project):
    added = project.admin.add_document(LETTER, "letter.md", wait=True)
    page = project.agent.get(f"/documents/{added['id']}/passages")
    assert (len(page["results"]), page["withheld"]) == (2, 1)
    assert "415-555-0132" not in json.dumps(page)
    assert "415-555-0132" in text_of(project.admin, added)
    assert "Maple-Otter-62" not in held(project)

    asked = {
        "user_id": "ida",
        "session_id": "main",
        "query": "Was I diagnosed with diabetes?",
        "max_tokens": 900,
    }
    made = project.agent.post("/context", **asked)
    assert (made["withheld"], "diabetes" in made["prompt"]) == (1, False)
    quoted = project.admin.post("/context", **asked)["passages"]
    read = AuditEvent.objects.filter(action="read", detail__via="context").latest("id")
    assert UUID(quoted[0]["id"]) in read.memory_ids
    assert len(AuditEvent.objects.get(action="write").memory_ids) == 3


def test_a_key_that_is_longer_than_a_passage_is_destroyed_whole(project):
    lines = textwrap.wrap(base64.b64encode(random.Random(1).randbytes(2_400)).decode(), 64)
    text = "\n".join(["-----BEGIN RSA PRIVATE KEY-----", *lines, "-----END RSA PRIVATE KEY-----"])
    assert project.agent.add_document(text.encode(), "server.txt")["added"] == 2
    stored = held(project)
    assert [line for line in lines if line in stored] == []


def test_a_reviewers_decisions_outlast_a_new_version(project):
    reviewer = project.staff("reviewer")
    added = project.agent.add_document(LETTER, "letter.md", external_id="letter")
    contact, findings, work_place = (UUID(each["id"]) for each in passages(project.admin, added))
    assert len(review_queue.listing(reviewer, review_queue.Wanted(), Paging()).items) == 2
    review.redact(reviewer, contact)
    review.redact(reviewer, findings)
    review.reclassify(reviewer, work_place, 3)

    assert project.agent.add_document(LETTER, "letter.md", external_id="letter")["kept"] == 3
    assert [word for word in ("415-555-0132", "diabetes") if word in held(project)] == []
    assert "Quillon" not in text_of(project.agent, added)


def test_forgetting_a_subject_reaches_the_text_the_title_and_the_next_version(project):
    agent, details = project.agent, {"external_id": "letter", "wait": True}
    added = agent.add_document(LETTER, "letter.md", **details)
    agent.add_document(b"Lunch is at noon.", title="Quillon Mills")
    counts = agent.post("/users/forget-about", user_id="ida", subject="Quillon Mills")["counts"]
    assert counts["destroyed"]["passages"] + counts["hidden"]["passages"] == 2
    agent.add_document(LETTER, "letter.md", **details)
    assert "Quillon" not in held(project) + json.dumps([titles(agent), agent.recall("Quillon Mills")])
    assert "The bus stops outside the gate." in text_of(agent, added)


def test_what_is_never_to_be_mentioned_is_hidden_in_a_later_document(project):
    project.agent.state("employer", "Quillon Mills", mention="never")
    text = text_of(project.agent, project.agent.add_document(LETTER, "letter.md"))
    assert ("Quillon" in text, "The bus stops" in text) == (False, True)


def test_an_export_is_imported_with_its_documents_once(project, make_project):
    data, name = sample("en-libreoffice.pdf")
    added = project.agent.add_document(data, name, external_id="handbook", metadata='{"year": 2026}')
    exported, elsewhere = as_json(json.loads(held(project))), make_project().admin

    def imported():
        run = upload(elsewhere, exported).json()
        work.drain()
        counts = elsewhere.get(f"/imports/{run['id']}")["counts"]
        return counts["passages"], counts["duplicates"], counts["skipped"]

    def as_read(caller, document):
        return [(a["text"], a["metadata"], a["document"] | {"id": 0}) for a in passages(caller, document)]

    assert (imported(), imported()) == ((5, 0, 0), (0, 5, 0))
    (copy,) = elsewhere.get("/documents", user_id="ida")["results"]
    assert copy["id"] != added["id"]
    assert as_read(elsewhere, copy) == as_read(project.admin, added)
    assert elsewhere.add_document(data, name, external_id="handbook")["kept"] == 5
    elsewhere.add_document(b"All is new.", external_id="handbook")
    assert imported() == (0, 5, 0)


def test_a_hold_keeps_a_document_and_an_erasure_takes_it(project):
    added = project.agent.add_document(LETTER, "letter.md", external_id="letter")
    project.admin.post("/users/hold", user_id="ida", held=True)
    assert project.agent.send("DELETE", f"/documents/{added['id']}").status_code == 409
    assert project.agent.send_document(b"Nothing.", external_id="letter").status_code == 409
    project.admin.post("/users/hold", user_id="ida", held=False)
    assert project.admin.post("/users/erase", user_id="ida")["counts"]["passages"] == 3
    assert not Memory.objects.exists()


def test_a_long_document_pushes_nothing_out_under_a_limit_on_the_number_of_memories(project):
    project.agent.state("city", "Porto")
    project.agent.add_document(*sample("en.md"))
    project.admin.patch("/users/controls", user_id="ida", keep_count=2)
    assert Memory.objects.counts() == {"messages": 0, "facts": 1, "episodes": 0, "passages": 5}


RULES_FOR_ANYONE = [
    "You may take ten days of sick leave for your own illness or surgery.",
    "Tell your manager by nine. Your doctor's note is needed after 3 days of sick leave.",
    "Staff get paid time off. You should tell us about your pregnancy by week 25.",
    "You must tell HR if your medication makes driving unsafe.",
    "您因患病或手术需要休息的，每年可享受十天带薪病假。如果你怀孕了，请提前告知主管。",
    "员工本人住院的，应提交诊断证明。",
    "Sick leave covers your illness, injury or surgery.",
    "怀孕未满4个月流产的，享受15天产假。",
    "员工患癌症的，医疗期可延长至24个月。",
]
SOMEONES_CASE = [
    "Your biopsy showed cancer.",
    "You must not eat before your surgery.",
    "You may take sick leave for your chemotherapy.",
    "You may take sick leave for your surgery on 3 May.",
    "Dear Ida, you may take sick leave for your surgery.",
    "You may take sick leave. Your surgery went well.",
    "Staff may cover for Omar, who had surgery.",
    "You must tell HR about Omar's surgery.",
    "You are pregnant, so you may take maternity leave.",
    "You must not eat before your surgery. Staff will meet you. Your policy covers it.",
    "你怀孕了，可以休产假。",
    "您的活检结果显示为癌症。",
    "王女士：您的手术可以休病假。",
    "员工张伟做了手术，可休病假十天。",
    "您的化疗可以休病假。",
]


def test_a_handbooks_rules_reach_other_members_and_a_persons_case_does_not(project):
    project.admin.post("/spaces", space_id="staff")
    for user_id in ("ida", "mei"):
        project.admin.post("/spaces/members", space_id="staff", user_id=user_id, role="writer")
    text = "".join(f"# {n}\n\n{each}\n\n" for n, each in enumerate(RULES_FOR_ANYONE + SOMEONES_CASE))
    added = project.agent.add_document(text.encode(), "papers.md", space_id="staff")
    page = project.agent.get(f"/documents/{added['id']}/passages", user_id="mei")
    assert [each["text"] for each in page["results"]] == RULES_FOR_ANYONE


def read_by_another_member(team, name, paragraphs, opening=""):
    text = opening + "".join(f"\n\n# {number}\n\n{each}" for number, each in enumerate(paragraphs))
    added = team.agent.add_document(text.encode(), name, space_id=SPACE)
    page = team.agent.get(f"/documents/{added['id']}/passages", user_id="mei")
    return [each["text"] for each in page["results"] if each["text"] != opening]


def test_a_document_that_calls_itself_a_handbook_may_name_illnesses_in_its_rules(team):
    rules = [
        "Your health insurance covers therapy, prescriptions and cancer screening.",
        "If your child is sick or your spouse has surgery, you can stay at home.",
        "Your salary is paid on the 25th of each month into your bank account.",
        "如您患有高血压、心脏病，请勿从事高空作业。",
        "公司不会因为你的宗教信仰、性取向或残疾而区别对待。",
    ]
    cases = [
        "Your biopsy showed cancer.",
        "Omar has diabetes, so he may rest.",
        "员工张伟做了手术，可休病假十天。",
    ]
    for name in ("staff_handbook-v2.md", "员工手册.md"):
        assert read_by_another_member(team, name, rules + cases) == rules


@pytest.mark.parametrize(
    ("opening", "told", "harmless"),
    [
        (
            "Dear Ida,",
            "Your sugar levels are still too high, so we are doubling the evening dose.",
            "Park at the back.",
        ),
        ("王女士：", "您左侧乳房取出的肿块不是良性的，已经有扩散。", "停车场在大楼后面。"),
    ],
    ids=["en", "zh"],
)
def test_a_letter_in_plain_words_is_read_for_restricted_topics(team, opening, told, harmless):
    assert read_by_another_member(team, "scan0012.md", [told, harmless], opening) == [harmless]


def test_other_passages_do_not_stand_in_for_one_that_is_withheld(team):
    papers = b"""# Clinic\nYour biopsy showed cancer, and chemotherapy starts in March.
# Parking\nThe hospital car park is behind the main building. Your first hour is free.
# Banking\nThe bank on Mill Street is open on Saturdays until noon.
# Bread\nIt needs 500 grams of flour and a slow rise overnight. Thanks to Omar."""
    team.agent.add_document(papers, "Papers.md", wait=True)
    team.agent.add_document(papers, "Papers.md", wait=True, space_id=SPACE)
    own = team.context("ida", "What did the hospital say about my cancer?", spaces=[])
    assert (own["withheld"], own["passages"]) == (1, [])
    assert team.context("mei", "When does chemotherapy start?")["shared"] == []
    thanks = team.context("ida", "Thanks!")
    assert thanks["passages"] == thanks["shared"] == []
    for user_id in ("ida", "mei"):
        assert (
            "main building"
            in team.context(user_id, "Where do I park for chemotherapy at the hospital?")["prompt"]
        )
