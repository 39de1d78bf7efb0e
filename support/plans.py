"""A person weighs three plans, picks one for a reason, and leaves a question and a to-do."""

from types import SimpleNamespace

PLANS = {
    "en": SimpleNamespace(
        language="en",
        turns=[
            "Hi there!",
            "Hello! What can I do for you?",
            "I need to choose how to move our warehouse before spring.",
            "Plan A: move everything in one weekend. Plan B: move aisle by aisle over a month. "
            "Plan C: hire a logistics firm.",
            "Plan C is too expensive.",
            "Then it comes down to speed against risk.",
            "Let's go with plan B, because we can keep shipping orders during the move.",
            "Good choice. Who will run the night shift?",
            "I haven't decided who runs the night shift yet. I'll call the landlord about the keys tomorrow.",
            "Sounds good.",
        ],
        goal="move our warehouse",
        choice="plan B",
        option="aisle by aisle",
        reason="keep shipping orders",
        question="night shift",
        todo="call the landlord",
        resume="let's go on with that plan",
        report="About the warehouse move: I called the landlord and got the keys.",
    ),
    "zh": SimpleNamespace(
        language="zh",
        turns=[
            "你好",
            "你好！有什么可以帮你？",
            "我们开春前要搬仓库，帮我想想怎么搬。",
            "方案A：一个周末全部搬完。方案B：用一个月分区搬。方案C：外包给物流公司。",
            "方案C太贵了。",
            "那就看你更在意速度还是风险。",
            "就选方案B吧，因为搬的时候还能照常发货。",
            "好的。夜班谁来带？",
            "夜班谁来带还没想好。我明天给房东打电话要钥匙。",
            "好的。",
        ],
        goal="搬仓库",
        choice="方案B",
        option="分区搬",
        reason="照常发货",
        question="夜班",
        todo="给房东打电话",
        resume="我们继续那个方案吧",
        report="搬仓库的事，我已经给房东打电话拿到钥匙了。",
    ),
}


def dialogue(*texts):
    """Messages by the user and the assistant in turn."""
    return [{"role": ("user", "assistant")[at % 2], "content": text} for at, text in enumerate(texts)]


def finish(caller, *texts, session_id="first", **fields):
    """Hold a conversation and close it. Returns the ids of its messages."""
    added = caller.say(*dialogue(*texts), session_id=session_id, **fields)
    caller.close(session_id=session_id)
    return [message["id"] for message in added["messages"]]


def episodes(caller, user_id="ida", **fields):
    return caller.get("/episodes", user_id=user_id, **fields)["results"]


def context(caller, query=None, *, user_id="ida", session_id="main", max_tokens=1500, **fields):
    asked = {"query": query} if query else {}
    return caller.post(
        "/context", user_id=user_id, session_id=session_id, max_tokens=max_tokens, **asked, **fields
    )


def tool_exchange(*results, call="call"):
    calls = [
        {
            "id": f"{call}_{at}",
            "type": "function",
            "function": {"name": "look_up", "arguments": f'{{"n": {at}}}'},
        }
        for at in range(len(results))
    ]
    answers = [
        {"role": "tool", "tool_call_id": each["id"], "content": text}
        for each, text in zip(calls, results, strict=True)
    ]
    return [{"role": "assistant", "content": None, "tool_calls": calls}, *answers]
