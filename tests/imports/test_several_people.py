import io
import random
import string

import pytest

from memoryhub.core.models import Memory
from memoryhub.imports.formats.owners import NO_USER, OTHER_USER
from memoryhub.imports.formats.reading import ImportFile
from memoryhub.imports.formats.records import UnreadableFile
from tests.imports.exports import as_json, as_lines, chatgpt_chat, counts, upload, zipped


def dividers(content):
    content = content.encode() if isinstance(content, str) else content
    survey = ImportFile(io.BytesIO(content), max_bytes=100_000).survey()
    return [field.name for field in survey.owners.dividers()]


def said(text, **more):
    return {"role": "user", "content": text, **more}


def claude_chat(name, account):
    turn = {"uuid": f"{name}-1", "sender": "human", "text": "Hello"}
    return {"uuid": name, "name": f"Chat {name}", "account": {"uuid": account}, "chat_messages": [turn]}


@pytest.mark.parametrize(
    "name",
    [
        *("customer_id", "Customer No.", "email", "E-Mail Address", "clientId", "MEMBERID", "name", "uid"),
        *("Full Name", "phone_number", "patient", "crm_ref", "order_customer_id"),
        *("客户编号", "手机号", "姓名", "会员ID", "联系人"),
    ],
)
def test_a_field_that_is_named_for_a_person_tells_people_apart_in_every_format(name):
    files = [
        f"{name},memory\nann,Keeps bees\nbob,Plays chess\n",
        as_json([{"memory": "Keeps bees", name: "ann"}, {"memory": "Plays chess", name: "bob"}]),
        as_lines({name: "ann", "messages": [said("Hi")]}, {name: "bob", "messages": [said("Yo")]}),
        as_lines(said("Hi", metadata={name: "ann"}), said("Yo", metadata={name: "bob"})),
    ]
    assert [dividers(file) for file in files] == [[name]] * 4


def test_whatever_a_column_is_called_its_values_can_give_it_away():
    rng = random.Random(14)
    for _ in range(60):
        name = "zq" + "".join(rng.choices(string.ascii_lowercase, k=rng.randint(1, 8)))
        ann, bob = rng.choice(
            [("C-1042", "C-1043"), ("a@example.com", "b@example.com"), ("881042", "881043")]
        )
        assert dividers(f"{name},memory\n{ann},Keeps bees\n{bob},Plays chess\n") == [name]
        assert dividers(f"key,{name},value\ncity,ann,Porto\nCity,bob,Ghent\n") == [name]


@pytest.mark.parametrize(
    ("content", "name"),
    [
        (as_json([{"memory": "A", "userId": "ann"}, {"memory": "B", "userId": "bob"}]), "user_id"),
        (as_lines(said("A", user_id={"$oid": "1"}), said("B", user_id={"$oid": "2"})), "user_id"),
        (as_lines(said("A", user={"id": 1}), said("B", user={"id": 2})), "user.id"),
        (as_json({"ann": [{"memory": "A"}], "bob": [{"memory": "B"}]}), "top-level key"),
        (as_json([claude_chat("c1", "a"), claude_chat("c2", "b")]), "account.uuid"),
        (
            zipped({f"{who}/conversations.json": as_json([chatgpt_chat(who, "Hi")]) for who in "ab"}),
            "folder in the zip",
        ),
        (zipped({"ann.csv": "key,value\ncity,Porto", "bob.csv": "key,value\ncity,Ghent"}), "file in the zip"),
        ("id,memory\n7,Keeps bees\n7,Has a cat\n8,Plays chess\n", "id"),
        ("user_id,email,memory\n,a@example.com,Keeps bees\n,b@example.com,Plays chess\n", "email"),
    ],
    ids=range(9),
)
def test_people_are_told_apart_wherever_the_file_names_them(content, name):
    assert dividers(content) == [name]


@pytest.mark.parametrize(
    "content",
    [
        "id,key,value,date,source\n1,city,Porto,2025-01-10,form\n2,city,Ghent,2025-04-10,call\n",
        "序号,内容,订单号,备注\n1,喜欢喝茶,A1001,老客\n2,养了一只猫,A1002,无\n",
        "customer_order_id,memory,is_member,weight\nA1,Bought a kiln,yes,40kg\nA2,Bought clay,no,5kg\n",
        "email,memory\nIda@Example.com,Keeps bees\nida@example.com,Plays chess\n",
        "user_id,email,memory\nu1,a@example.com,Keeps bees\nu1,b@example.com,Plays chess\n",
        as_lines(said("Hi", sender_id="u1"), {"role": "assistant", "content": "Hello", "sender_id": "bot"}),
        as_lines(said("A", session="s", edit_id="e1", model="gpt-4o"), said("B", session="s", edit_id="e2")),
        as_lines(said("Hi", name="Ann"), said("Hello", name="Bob")),
        as_json([{"memory": "A", "hash": "a1", "score": 0.5}, {"memory": "B", "hash": "b2", "score": 0.7}]),
        as_json([claude_chat("c1", "a"), claude_chat("c2", "a")]),
        zipped({f"conversations-00{n}.json": as_json([chatgpt_chat(n, "Hi")]) for n in "01"}),
    ],
    ids=range(11),
)
def test_one_persons_file_is_not_taken_for_several(content):
    assert dividers(content) == []


def test_two_peoples_exports_joined_into_one_file_are_refused():
    pages = [as_json({"results": [{"memory": "Keeps bees"}], "user_id": who}) for who in ("ann", "bob")]
    with pytest.raises(UnreadableFile, match="several exports"):
        dividers(b"\n".join(pages))


CUSTOMERS = (
    b"customer_id,name,key,value\nC1,Li Wei,city,Porto\nC2,Li Wei,city,Ghent\n,,pet,cat\nC3,Bo,pet,dog\n"
)


def values(project):
    return {fact["value"] for fact in project.agent.facts()}


def test_the_import_stops_and_names_the_field_until_it_is_told_whose_records_to_take(project, run_import):
    for options in ({}, {"source_user": "C9"}, {"source_user": "Li Wei"}):
        report = run_import(CUSTOMERS, **options)
        assert (report["status"], Memory.objects.count()) == ("failed", 0)
        assert "told apart by `customer_id`" in report["error"]
    report = run_import(CUSTOMERS, source_user="C2")
    assert [skip["reason"] for skip in report["skips"]] == [OTHER_USER, NO_USER, OTHER_USER]
    assert values(project) == {"Ghent"}


def test_the_caller_can_say_that_all_the_records_are_one_persons(project, run_import):
    assert run_import(CUSTOMERS, one_person=True)["counts"] == counts(facts=4)
    refusal = upload(project.admin, CUSTOMERS, one_person=True, source_user="C1")
    assert (refusal.status_code, refusal.json()["error"]["field"]) == (400, "one_person")


def test_a_mem0_export_in_camel_case_gives_the_persons_own_memories_with_their_times(project, run_import):
    memories = [
        {"memory": "Keeps bees", "userId": "ida", "createdAt": "2024-07-01T12:00:00Z"},
        {"memory": "Plays chess", "userId": "omar"},
    ]
    assert run_import(as_json(memories))["counts"] == counts(facts=1, skipped=1)
    assert [(f["value"], f["valid_from"][:10]) for f in project.agent.facts()] == [
        ("Keeps bees", "2024-07-01")
    ]


def test_a_reply_goes_with_the_person_whom_it_answers(project, run_import):
    lines = [
        said("Where is my kiln?", session="a", customer="ida"),
        said("Where is my sofa?", session="b", customer="omar"),
        {"role": "assistant", "content": "The kiln is on its way.", "session": "a"},
        {"role": "assistant", "content": "The sofa is late.", "session": "b"},
    ]
    report = run_import(as_lines(*lines))
    assert [skip["place"] for skip in report["skips"]] == ["line 2", "line 4"]
    assert report["counts"] == counts(messages=2, skipped=2)


def test_a_field_that_could_hold_names_gets_a_remark_and_can_be_chosen_by(project, run_import):
    content = b"wer,memory\nann,Keeps bees\nbob,Plays chess\n"
    assert "differ in `wer`" in run_import(content, dry_run=True)["remarks"][-1]
    assert run_import(content, source_user="bob")["counts"] == counts(facts=1, skipped=1)
    assert values(project) == {"Plays chess"}


def test_one_user_id_over_several_customers_gets_a_remark(run_import):
    memories = [{"memory": who, "user_id": "shop", "metadata": {"customer_id": who}} for who in ("C1", "C2")]
    assert "differ in `customer_id`" in run_import(as_json(memories), dry_run=True)["remarks"][-1]
