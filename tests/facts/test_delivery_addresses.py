"""A standing request to send things somewhere gives an address, and no masked instruction."""

import pytest
from django.utils import timezone

from memoryhub.facts.extraction import extract
from memoryhub.inference import reader


@pytest.mark.parametrize("has_reader", [True, False])
@pytest.mark.parametrize(
    ("text", "address"),
    [
        ("以后东西都寄滨江区江南大道588号2单元1101", "滨江区江南大道588号2单元1101"),
        ("麻烦把我的快递统一送到成都市武侯区人民南路88号", "成都市武侯区人民南路88号"),
        ("From now on, ship everything to 12 Baker Street, London.", "12 Baker Street, London"),
        ("always send my parcels to 4 Mill Lane", "4 Mill Lane"),
    ],
)
def test_the_address_is_all_that_is_kept(text, address, has_reader):
    read = extract(text, timezone.now(), reader=reader.current() if has_reader else None)
    assert [(each.key, each.value) for each in read.statements] == [("address", address)]


@pytest.mark.parametrize(
    "text",
    [
        "以后我妈的东西都寄滨江区江南大道588号",
        "把东西寄到滨江区江南大道588号",
        "Always send my mum's parcels to 4 Mill Lane.",
        "Send the flowers to 4 Mill Lane.",
    ],
)
def test_one_delivery_or_someone_elses_gives_no_address(text):
    assert "address" not in [each.key for each in extract(text, timezone.now()).statements]


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("以后东西都寄滨江区江南大道588号2单元1101", "以后东西都寄****"),
        ("From now on, ship everything to 12 Baker Street", "From now on, ship everything to ****"),
    ],
)
def test_only_the_address_is_masked_and_no_prompt_has_it_as_an_instruction(project, text, masked):
    project.agent.say(text)
    project.agent.close()
    assert [each["content"] for each in project.agent.messages()] == [masked]
    assert [each["key"] for each in project.agent.facts()] == ["address"]
    context = project.agent.post("/context", user_id="ida", session_id="new", query="2 + 2", max_tokens=500)
    assert masked not in context["prompt"]
