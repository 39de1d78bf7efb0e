"""One conversation in each provider's shape: a question with a photo, a tool call, its result and an answer.

OpenAI's, Anthropic's and LangChain's are built with their SDKs, which also judge what comes back.
The others were recorded from theirs: see recorded/.
"""

import base64
import json
import random
from functools import cache, partial
from pathlib import Path

from anthropic import types as anthropic
from langchain_core import messages as langchain
from langchain_core.load import dumpd
from openai.types import chat, responses
from pydantic import TypeAdapter

THOUGHT = "I should look it up."
ARGUMENTS = {"shop": "north"}


def encoded(size, seed=0, start=b""):
    return base64.b64encode(start + random.Random(seed).randbytes(size)).decode()


def photo(size=3_000, seed=0):
    return encoded(size, seed, b"\x89PNG\r\n\x1a\n")


def dumped(model):
    return model.model_dump(mode="json", exclude_none=True)


def openai_chat(question, result, answer, image, signature):
    function = {"name": "orders", "arguments": json.dumps(ARGUMENTS)}
    call = chat.ChatCompletionMessageFunctionToolCall(id="call_Xq3fT9bL", type="function", function=function)
    details = [{"type": "reasoning.encrypted", "data": signature}]
    picture = {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{image}"}}
    calling = chat.ChatCompletionMessage(
        role="assistant", tool_calls=[call], reasoning_content=THOUGHT, reasoning_details=details
    )
    return [
        {"role": "user", "content": [{"type": "text", "text": question}, picture]},
        calling.model_dump(mode="json"),
        {"role": "tool", "tool_call_id": call.id, "content": result},
        chat.ChatCompletionMessage(role="assistant", content=answer).model_dump(mode="json"),
    ]


def openai_responses(question, result, answer, image, signature):
    picture = {"type": "input_image", "detail": "auto", "image_url": f"data:image/png;base64,{image}"}
    reasoning = partial(responses.ResponseReasoningItem, type="reasoning", summary=[])
    call = responses.ResponseFunctionToolCall(
        type="function_call",
        id=f"fc_{random.Random(1).randbytes(25).hex()}",
        call_id="call_Xq3fT9bLm2Rz8VwKp4Hn7YcD",
        name="orders",
        arguments=json.dumps(ARGUMENTS),
        status="completed",
    )
    text = responses.ResponseOutputText(type="output_text", text=answer, annotations=[])
    said = responses.ResponseOutputMessage(
        type="message", id="msg_68af40", role="assistant", status="completed", content=[text]
    )
    return [
        {"role": "user", "content": [{"type": "input_text", "text": question}, picture]},
        dumped(reasoning(id="rs_68af41", encrypted_content=signature)),
        dumped(call),
        {"type": "function_call_output", "call_id": call.call_id, "output": result},
        dumped(reasoning(id="rs_68af42", encrypted_content=signature)),
        dumped(said),
    ]


def anthropic_messages(question, result, answer, image, signature):
    picture = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": image}}
    use = anthropic.ToolUseBlock(
        type="tool_use", id="toolu_01A09q90qw90lq9178", name="orders", input=ARGUMENTS
    )
    thinking = [
        anthropic.ThinkingBlock(type="thinking", thinking=THOUGHT, signature=signature),
        anthropic.RedactedThinkingBlock(type="redacted_thinking", data=signature),
    ]
    found = {"type": "tool_result", "tool_use_id": use.id, "content": [{"type": "text", "text": result}]}
    return [
        {"role": "user", "content": [{"type": "text", "text": question}, picture]},
        {"role": "assistant", "content": [dumped(block) for block in (*thinking, use)]},
        {"role": "user", "content": [found]},
        {"role": "assistant", "content": [dumped(anthropic.TextBlock(type="text", text=answer))]},
    ]


def langchain_messages(serialise, question, result, answer, image, signature):
    picture = {"type": "image", "base64": image, "mime_type": "image/png"}
    thinking = {"type": "reasoning", "reasoning": THOUGHT, "extras": {"signature": signature}}
    made = [
        langchain.HumanMessage([{"type": "text", "text": question}, picture], id="5d7c1a"),
        langchain.AIMessage(
            [thinking],
            id="run--3f1c",
            tool_calls=[{"id": "call_1", "name": "orders", "args": ARGUMENTS}],
            additional_kwargs={"__gemini_function_call_thought_signatures__": {"call_1": signature}},
            usage_metadata={"input_tokens": 4_312, "output_tokens": 20, "total_tokens": 4_332},
        ),
        langchain.ToolMessage(result, tool_call_id="call_1", name="orders", artifact={"rows": 2}),
        langchain.AIMessage(answer, id="run--3f1d", response_metadata={"finish_reason": "stop"}),
    ]
    return [serialise(message) for message in made]


def recorded(name, question, result, answer, image, signature):
    text = Path(__file__).with_name("recorded").joinpath(f"{name}.json").read_text()
    for mark, value in {"QUESTION": question, "RESULT": result, "ANSWER": answer}.items():
        text = text.replace(f'"{mark}"', json.dumps(value))
    return json.loads(text.replace("SU1BR0Uh", image).replace("U0lHTkVE", signature))["messages"]


SHAPES = {
    "chat": openai_chat,
    "responses": openai_responses,
    "anthropic": anthropic_messages,
    "langchain": partial(langchain_messages, dumped),
    "langchain_dict": partial(langchain_messages, langchain.message_to_dict),
    "langchain_dumpd": partial(langchain_messages, dumpd),
    **{name: partial(recorded, name) for name in ("gemini", "gemini_rest", "litellm", "ai_sdk", "ai_sdk_ui")},
}
_REQUEST_TYPES = {
    "chat": chat.ChatCompletionMessageParam,
    "litellm": chat.ChatCompletionMessageParam,
    "responses": responses.ResponseInputItemParam,
    "anthropic": anthropic.MessageParam,
}


def conversation(shape, question="Has it shipped?", result="Shipped on Monday", answer="It has.", **opaque):
    return SHAPES[shape](
        question, result, answer, **{"image": photo(), "signature": encoded(600, 1)} | opaque
    )


def until_the_result(shape, **values):
    return conversation(shape, **values)[: -2 if shape == "responses" else -1]


def as_given_back(messages):
    """A member of a message that is null counts as left out, except that a chat message has `content`."""

    def present(message):
        if "additional_kwargs" in message:  # LangChain takes its own nulls back.
            return message
        return {name: value for name, value in message.items() if value is not None or name == "content"}

    return [present(message) for message in messages]


@cache
def _adapter(shape):
    return TypeAdapter(_REQUEST_TYPES[shape])


def check(shape, messages):
    """Raises if the provider's SDK would not take these as a request."""
    if shape == "langchain_dict":
        langchain.messages_from_dict(messages)
    elif shape.startswith("langchain"):
        langchain.convert_to_messages(messages)
    for message in messages if shape in _REQUEST_TYPES else ():
        for value in _adapter(shape).validate_python(message).values():
            if hasattr(value, "__next__"):  # pydantic checks an Iterable only as it is read
                list(value)
