"""Writes gemini*.json and litellm.json with the real SDKs, in an environment that has them.

They are not among our dependencies: google-genai needs an older tenacity, and LiteLLM takes 190 MB.

    pip install google-genai litellm && python record.py
"""

import json
import os
from importlib.metadata import version
from pathlib import Path

os.environ["LITELLM_LOCAL_MODEL_COST_MAP"] = "True"

from google.genai import types
from litellm import Message

# The tests put their own values in the place of these. The last two are "IMAGE!" and "SIGNED" in base64.
QUESTION, RESULT, ANSWER, IMAGE, SIGNATURE = "QUESTION", "RESULT", "ANSWER", "SU1BR0Uh", "U0lHTkVE"


def write(name, package, messages):
    recorded = {"made_with": f"{package} {version(package)}", "messages": messages}
    Path(__file__).with_name(f"{name}.json").write_text(json.dumps(recorded, indent=1) + "\n")


call = types.Part.from_function_call(name="orders", args={"shop": "north"})
call.thought_signature = b"SIGNED"
contents = [
    types.UserContent([QUESTION, types.Part.from_bytes(data=b"IMAGE!", mime_type="image/png")]),
    types.ModelContent([types.Part(text="I should look it up.", thought=True), call]),
    types.UserContent([types.Part.from_function_response(name="orders", response={"output": RESULT})]),
    types.ModelContent([types.Part(text=ANSWER, thought_signature=b"SIGNED")]),
]
write("gemini", "google-genai", [each.model_dump(mode="json") for each in contents])
as_rest = [each.model_dump(mode="json", by_alias=True, exclude_none=True) for each in contents]
write("gemini_rest", "google-genai", as_rest)

call_id = f"call_8f2c__thought__{SIGNATURE}"
thinking = [{"type": "thinking", "thinking": "I should look it up.", "signature": SIGNATURE}]
calling = Message(
    tool_calls=[
        {
            "id": call_id,
            "type": "function",
            "function": {"name": "orders", "arguments": '{"shop": "north"}'},
            "provider_specific_fields": {"thought_signature": SIGNATURE},
        }
    ],
    reasoning_content="I should look it up.",
    thinking_blocks=thinking,
    provider_specific_fields={"citations": None, "thinking_blocks": thinking},
)
photo = {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{IMAGE}"}}
messages = [
    {"role": "user", "content": [{"type": "text", "text": QUESTION}, photo]},
    calling.model_dump(),
    {"role": "tool", "tool_call_id": call_id, "name": "orders", "content": RESULT},
    Message(content=ANSWER, provider_specific_fields={"thought_signatures": [SIGNATURE]}).model_dump(),
]
write("litellm", "litellm", messages)
