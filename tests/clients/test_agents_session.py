import base64
import random
from asyncio import run

import pytest
from agents import Agent, RunConfig, Runner, function_tool
from agents.testing import ScriptedModel, assistant_message, function_call
from anthropic.types import ThinkingBlock
from langchain_core.messages import HumanMessage, convert_to_messages
from memoryhub_client.agents import MemoryHubSession

_chance = random.Random(7)
OPAQUE = "gAAAAAB" + base64.urlsafe_b64encode(_chance.randbytes(900)).decode()
CALL_ID = "call_Xq3fT9bLm2Rz8VwKp4Hn7YcD"
ITEMS = [
    {"role": "developer", "content": "Be brief."},
    {
        "role": "user",
        "content": [
            {"type": "input_text", "text": "看这个"},
            {"type": "input_image", "image_url": "https://example.org/a.png"},
        ],
    },
    {
        "type": "reasoning",
        "id": f"rs_{_chance.randbytes(25).hex()}",
        "summary": [],
        "encrypted_content": OPAQUE,
    },
    {
        "type": "function_call",
        "id": f"fc_{_chance.randbytes(25).hex()}",
        "call_id": CALL_ID,
        "name": "look",
        "arguments": "{}",
    },
    {"type": "function_call_output", "call_id": CALL_ID, "output": "A hive"},
    {
        "type": "message",
        "id": f"msg_{_chance.randbytes(25).hex()}",
        "role": "assistant",
        "status": "completed",
        "content": [{"type": "output_text", "text": "It is a hive.", "annotations": []}],
    },
]


@pytest.fixture
def session(client):
    return MemoryHubSession("ida", "main", client)


def test_a_runner_carries_its_history_tool_calls_included_into_a_new_process(client):
    @function_tool
    def weather(city: str) -> str:
        return f"Rain in {city}"

    model = ScriptedModel(
        [
            [function_call("weather", {"city": "Porto"}, call_id="c1")],
            [assistant_message("Rain.")],
            [assistant_message("Yes.")],
        ]
    )
    agent, quiet = Agent(name="Helper", model=model, tools=[weather]), RunConfig(tracing_disabled=True)
    first = run(
        Runner.run(
            agent, "Weather in Porto?", session=MemoryHubSession("ida", "main", client), run_config=quiet
        )
    )
    run(Runner.run(agent, "Umbrella?", session=MemoryHubSession("ida", "main", client), run_config=quiet))
    assert model.last_call.input == [*first.to_input_list(), {"role": "user", "content": "Umbrella?"}]
    assert "Rain in Porto" in [
        hit["text"] for hit in client.recall("ida", "rain in Porto", min_score=0)["results"]
    ]


def test_every_kind_of_item_comes_back_as_it_was_even_after_the_task_ends(session, client):
    assert (run(session.get_items()), run(session.pop_item()), run(session.clear_session())) == (
        [],
        None,
        None,
    )
    run(session.add_items(ITEMS))
    assert run(session.get_items()) == ITEMS
    client.close_session("ida", "main")
    assert run(session.get_items()) == ITEMS
    assert (run(session.get_items(2)), run(session.get_items(0))) == (ITEMS[-2:], [])
    assert (run(session.pop_item()), run(session.get_items())) == (ITEMS[-1], ITEMS[:-1])
    run(session.clear_session())
    assert run(session.get_items()) == []


@pytest.mark.parametrize(("options", "expires"), [({}, False), ({"tool_ttl": 3_600}, True)])
def test_tool_traffic_has_no_lifespan_unless_it_is_given_one(client, options, expires):
    run(MemoryHubSession("ida", "main", client, **options).add_items(ITEMS[3:5]))
    client.close_session("ida", "main")
    assert [bool(message["expires_at"]) for message in client.messages("ida", "main")] == [expires] * 2


def test_a_finished_task_is_masked_and_a_result_goes_with_its_call(session, client):
    run(session.add_items([{"role": "user", "content": "请打13912340987找我"}, *ITEMS[3:5]]))
    assert run(session.get_items())[0]["content"] == "请打13912340987找我"
    client.close_session("ida", "main")
    client.forget_message(client.messages("ida", "main")[1]["id"])
    assert run(session.get_items()) == [{"role": "user", "content": "请打139****0987找我"}]


def test_long_encrypted_reasoning_is_never_altered(session):
    items = []
    for number in range(40):
        encrypted = "gAAAAAB" + base64.urlsafe_b64encode(_chance.randbytes(7_500)).decode()
        items += [
            {**ITEMS[2], "id": f"rs_{number}", "encrypted_content": encrypted, "status": None},
            ITEMS[-1],
        ]
    run(session.add_items(items))
    assert run(session.get_items()) == items


def test_items_that_the_first_release_stored_are_read(session, client):
    said = {"agents_item": {"type": "message", "id": "msg_1"}, "agents_part": {"type": "output_text"}}
    stored = [
        {"role": "assistant", "metadata": {"agents_item": ITEMS[2]}},
        {"role": "assistant", "content": "A hive.", "metadata": said},
    ]
    client.add("ida", "main", stored)
    reply = {
        **said["agents_item"],
        "role": "assistant",
        "content": [{"type": "output_text", "text": "A hive."}],
    }
    assert run(session.get_items()) == [ITEMS[2], reply]


def test_the_client_sends_an_sdks_own_objects(client):
    thinking = ThinkingBlock(type="thinking", thinking="Bees.", signature=OPAQUE)
    client.add("ida", "main", HumanMessage("What is this?"))
    client.add("ida", "main", {"role": "assistant", "content": [thinking]})
    client.add("ida", "main", [{"parts": [{"inline_data": {"mime_type": "image/png", "data": b"hive"}}]}])
    asked, thought, shown = client.context("ida", "main")["messages"]
    assert convert_to_messages([asked]) == [HumanMessage("What is this?")]
    assert thought["content"] == [thinking.to_dict()]
    assert shown["parts"][0]["inline_data"]["data"] == "aGl2ZQ=="


def test_messages_stored_another_way_are_read_too(session, client):
    client.add("ida", "main", [{"role": "user", "content": [{"type": "text", "text": "Hello"}]}])
    assert run(session.get_items()) == [{"role": "user", "content": "Hello"}]


def test_the_documented_example_runs(run_example, llm_server):
    llm_server.script("Try the honey cake.")
    run_example(
        "integrations/openai-agents.md", env={"OPENAI_BASE_URL": llm_server.url, "OPENAI_API_KEY": "k"}
    )
    assert "peanuts" in llm_server.requests[0]["messages"][0]["content"]
