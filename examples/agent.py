"""A chat agent that remembers, for any OpenAI-compatible endpoint.

It needs `pip install httpx openai`.
Set MEMORYHUB_API_KEY, OPENAI_API_KEY and OPENAI_MODEL; OPENAI_BASE_URL and MEMORYHUB_URL if they differ.
Run `python examples/agent.py USER_ID`, and end with Ctrl-D. The next run remembers this one.
"""

import os
import sys
import uuid

import httpx
from openai import OpenAI

llm = OpenAI()
hub = httpx.Client(
    base_url=os.environ.get("MEMORYHUB_URL", "http://127.0.0.1:8000") + "/api/v1",
    headers={"Authorization": f"Bearer {os.environ['MEMORYHUB_API_KEY']}"},
    timeout=120,
)
conversation = {"user_id": sys.argv[1] if len(sys.argv) > 1 else "me", "session_id": str(uuid.uuid4())}


def call(route: str, **fields: object) -> dict:
    response = hub.post(route, json={**conversation, **fields})
    if response.is_error:
        sys.exit(f"MemoryHub answered {response.status_code}: {response.text}")
    return response.json()


def reply_to(text: str) -> str:
    call("/messages", messages=[{"role": "user", "content": text}])
    context = call("/context", max_tokens=2000)
    system = {"role": "system", "content": f"You are a helpful assistant.\n\n{context['prompt']}"}
    chat = llm.chat.completions.create(
        model=os.environ["OPENAI_MODEL"], messages=[system, *context["messages"]]
    )
    answer = chat.choices[0].message.content or ""
    call("/messages", messages=[{"role": "assistant", "content": answer}])
    return answer


print("Say something. Ctrl-D ends the conversation.", file=sys.stderr)
spoke = False
for line in filter(str.strip, sys.stdin):
    print(reply_to(line.strip()), flush=True)
    spoke = True
if spoke:
    call("/sessions/close", wait=True)
