from dataclasses import replace

import pytest

from memoryhub.inference.llm import LLMError, Usage, ask_json
from support.fixtures.llm import (
    Hang,
    Status,
    llm_server,  # noqa: F401
)

SCHEMA = {
    "type": "object",
    "properties": {"city": {"type": "string"}, "why": {"type": ["string", "null"]}},
    "required": ["city", "why"],
    "additionalProperties": False,
}
OSLO = {"city": "Oslo", "why": None}


@pytest.fixture
def server(llm_server):  # noqa: F811
    return llm_server


def ask(server, **changes):
    endpoint = replace(server.endpoint, **changes)
    return ask_json(
        endpoint, instructions="Name the city.", data="I live in Oslo", schema=SCHEMA, name="city"
    )


@pytest.mark.parametrize(
    "reply",
    [
        '{"city": "Oslo", "why": null}',
        'Here you are:\n```json\n{"city": "Oslo"}\n```\nHope that {helps}.',
        '<think>Perhaps {"city": "Bergen"}, or {"city": </think>{"city": "Oslo", "extra": 1}',
        'Perhaps {"city": "Bergen"}</think>\n{"city": "Oslo"}',
    ],
)
def test_the_answer_is_found_past_fences_chatter_and_reasoning(server, reply):
    server.script(reply)
    answer = ask(server)
    assert (answer.data, answer.usage) == (OSLO, Usage(100, 20))


@pytest.mark.parametrize(
    "reply",
    [
        "",
        "No facts.",
        '{"city": "Os',
        "{}",
        '{"city": ["Oslo"]}',
        '<think>{"city": "Oslo"}',
        '{"a": [{"city": "Oslo"}',
    ],
)
def test_an_unusable_reply_is_a_failure_worth_retrying(server, reply):
    server.script(reply)
    with pytest.raises(LLMError) as failure:
        ask(server)
    assert failure.value.retryable
    assert failure.value.usage == Usage(100, 20)
    assert "Os" not in str(failure.value)


@pytest.mark.parametrize(("code", "retryable"), [(400, False), (401, False), (429, True), (503, True)])
def test_a_refusal_says_whether_to_try_again_and_quotes_nothing(server, code, retryable):
    server.script(Status(code, "cannot take 'I live in Oslo'", {"Retry-After": "7"}))
    with pytest.raises(LLMError, match=str(code)) as failure:
        ask(server)
    assert (failure.value.retryable, failure.value.retry_after) == (retryable, 7)
    assert "Oslo" not in str(failure.value)
    assert len(server.requests) == 1


def test_a_timeout_is_worth_retrying(server):
    server.script(Hang)
    with pytest.raises(LLMError, match="did not answer") as failure:
        ask(server, timeout=0.1)
    assert failure.value.retryable


def test_a_server_without_structured_output_is_asked_plainly_from_then_on(server):
    server.script(lambda body: Status(400, "unknown response_format") if "response_format" in body else OSLO)
    assert ask(server).data == ask(server).data == OSLO
    formats = [request.get("response_format", {}).get("type") for request in server.requests]
    assert formats == ["json_schema", "json_object", None, None]
