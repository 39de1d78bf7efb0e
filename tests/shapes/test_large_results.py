import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memoryhub.language import tokens
from memoryhub.shapes.shortening import shortened
from support.plans import context
from tests.shapes.sdks import as_given_back, check, conversation, photo, until_the_result

pytestmark = pytest.mark.usefixtures("embedder")
ORDERS = [{"order": 1_000 + n, "item": f"oak shelf {n % 7}", "state": "packed"} for n in range(400)]
ORDERS[217] = {"order": 1_217, "item": "walnut cradle", "state": "held at customs"}
LOG = "\n".join(f"step {n} finished without trouble, and the next began" for n in range(400))
CHINESE = "".join(f"第{n}号货架今天盘点正常，没有发现问题。" for n in range(500))


def exchange(*results, first=0):
    ids = [f"call_{first + n}" for n in range(len(results))]
    calls = [{"id": id, "type": "function", "function": {"name": "look", "arguments": "{}"}} for id in ids]
    answers = [{"role": "tool", "tool_call_id": id, "content": r} for id, r in zip(ids, results, strict=True)]
    return [{"role": "assistant", "content": None, "tool_calls": calls}, *answers]


def results_in(reply):
    return [message["content"] for message in reply["messages"] if message["role"] == "tool"]


def test_a_large_result_stays_with_its_call_shortened_in_every_shape(project, shape):
    sent = until_the_result(shape, question="Where is my walnut cradle?", result=json.dumps(ORDERS))
    project.agent.say(*sent, wait=False)
    reply = context(project.agent, max_tokens=2_000)
    assert reply["messages"][:-1] == as_given_back(sent[:-1]) and len(reply["messages"]) == len(sent)
    result = json.dumps(reply["messages"][-1])
    assert all(part in result for part in ("1000", "held at customs", "1399", "shortened"))
    assert 1_000 < reply["tokens"] <= 2_000 and not reply["over_budget"]
    check(shape, reply["messages"])
    assert context(project.agent, max_tokens=50_000)["messages"] == as_given_back(sent)


@pytest.mark.parametrize(
    ("question", "result", "kept"),
    [
        ("What about order 1217?", json.dumps(ORDERS, indent=2), ["1000", "held at customs", "1399"]),
        (
            "Why did the kiln fail?",
            LOG.replace("step 201 finished", "kiln fuse blew"),
            ["step 0", "fuse", "399"],
        ),
        ("Any saffron?", "x" * 9_000 + " saffron: 3 jars " + "y" * 9_000, ["xxx", "3 jars", "yyy"]),
        (
            "核桃摇篮在哪里？",
            CHINESE.replace("第250号", "核桃摇篮被海关扣下了。"),
            ["第0号", "海关", "第499号", "已缩短"],
        ),
    ],
    ids=["pretty JSON", "lines", "one line", "Chinese"],
)
def test_the_start_the_end_and_what_was_asked_about_are_kept(project, question, result, kept):
    project.agent.say(question, *exchange(result), wait=False)
    reply = context(project.agent, max_tokens=600)
    (short,) = results_in(reply)
    assert [part for part in kept if part in short] == kept and reply["tokens"] <= 600


def test_several_large_results_share_the_room_and_a_small_one_stays_whole(project):
    steps = [*exchange(LOG, "All well"), *exchange(json.dumps(ORDERS), CHINESE, first=2)]
    project.agent.say("Where is the walnut cradle?", *steps, wait=False)
    reply = context(project.agent, max_tokens=2_000)
    log, small, orders, chinese = results_in(reply)
    assert small == "All well" and "held at customs" in orders and reply["tokens"] <= 2_000
    assert all("shortened" in result for result in (log, orders, chinese))


def test_a_long_run_of_tools_keeps_its_latest_steps(project):
    steps = [turn for n in range(40) for turn in exchange(f"Result {n}. {LOG[:3_000]}", first=n)]
    project.agent.say("Tidy the repository.", *steps, wait=False)
    reply = context(project.agent, max_tokens=1_500)
    numbers = [int(result.split()[1].rstrip(".")) for result in results_in(reply)]
    assert numbers[-4:] == [36, 37, 38, 39] and reply["messages"][0]["role"] == "user"
    assert reply["tokens"] <= 1_500 and not reply["over_budget"]


def test_a_follow_up_finds_its_part_of_an_earlier_result(project):
    answer = {"role": "assistant", "content": "There are 400 orders."}
    project.agent.say("List them.", *exchange(json.dumps(ORDERS)), answer, "And the cradle?", wait=False)
    reply = context(project.agent, max_tokens=1_000)
    assert len(reply["messages"]) == 5 and "held at customs" in results_in(reply)[0]


def test_an_exchange_that_cannot_fit_is_returned_and_said_to_be_over_budget(project):
    project.agent.say("Where is the cradle?", *exchange(LOG), wait=False)
    reply = context(project.agent, max_tokens=30)
    assert len(reply["messages"]) == 3 and reply["over_budget"]


def test_photos_count_neither_against_the_quota_nor_as_text(project, shape):
    photos = [conversation(shape, image=photo(1_000_000, seed))[0] for seed in (1, 2)]
    added = [project.agent.say(turn, wait=False) for turn in ("One", "Two", "Three", *photos)]
    assert [each["evicted"] for each in added] == [None] * 5
    reply = context(project.agent, max_tokens=100_000)
    assert len(reply["messages"]) == 5 and reply["tokens"] < 300
    assert reply["messages"][3:] == as_given_back(photos)


@settings(max_examples=60)
@given(st.text('ab 12,.\n{}[]"摇篮。', min_size=20, max_size=200), st.integers(30, 400), st.integers(1, 20))
def test_a_shortened_text_fits_and_cuts_no_file_in_two(piece, limit, files):
    image = f" data:image/png;base64,{photo(300)} "
    short = shortened((piece * 10 + image) * files, "ab 摇篮", limit, tokens.estimate)
    assert short.count("data:") == short.count(image.strip())
    assert tokens.estimate(short.replace(image.strip(), "")) <= limit
