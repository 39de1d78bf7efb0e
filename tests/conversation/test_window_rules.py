from hypothesis import given
from hypothesis import strategies as st

from memoryhub.conversation.window import Resident, Turn, Window, evictions


def call(*ids):
    return {"role": "assistant", "content": None, "tool_calls": [{"id": each} for each in ids]}


def result(call_id):
    return {"role": "tool", "content": "x", "tool_call_id": call_id}


USER = {"role": "user", "content": "x"}
IDS = st.sampled_from("abc")
MESSAGES = st.one_of(
    st.just(USER), st.lists(IDS, min_size=1, unique=True).map(lambda ids: call(*ids)), IDS.map(result)
)


@given(st.lists(st.tuples(MESSAGES, st.integers(1, 40), st.floats(0, 3)), max_size=14), st.integers(0, 200))
def test_any_window_fits_and_is_one_that_a_chat_api_accepts(drawn, limit):
    window = Window(
        Turn(at, message, tokens, worth=worth) for at, (message, tokens, worth) in enumerate(drawn)
    )
    window.fill(limit=limit)
    awaited = set()
    for turn in window.turns:
        if turn.message["role"] == "tool":
            awaited.remove(turn.message["tool_call_id"])
        else:
            assert not awaited
            awaited = {each["id"] for each in turn.message.get("tool_calls", ())}
    assert not awaited
    assert window.tokens == sum(turn.tokens for turn in window.turns) <= limit


def test_pinning_a_result_keeps_its_call_whatever_the_budget():
    window = Window([Turn(1, call("a"), 30), Turn(2, result("a"), 30, required=True), Turn(3, USER, 5)])
    window.fill(limit=10)
    assert [turn.position for turn in window.turns] == [1, 2]


def test_eviction_takes_the_expired_then_rising_levels_least_recently_used_first():
    residents = [
        Resident(1, 1, 10, level=3, used=1),
        Resident(2, 2, 10, level=1, used=9),
        Resident(3, 3, 10, level=1, used=2),
        Resident(4, 4, 10, level=1, used=8),
        Resident(5, 4, 10, level=0, used=8),
        Resident(6, 6, 10, level=2, used=9, expired=True),
        Resident(7, 7, 10, level=0, used=0, protected=True),
    ]
    assert [each.position for each in evictions(residents, 1000)] == [6, 4, 5, 3, 2, 1]
    assert [each.position for each in evictions(residents, 11)] == [6, 4, 5]
