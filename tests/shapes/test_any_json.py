"""Whatever is put where a provider's members go, it is refused by name or handled to the end."""

from copy import deepcopy

from hypothesis import given, settings
from hypothesis import strategies as st

from memoryhub import shapes
from memoryhub.context import result_budget
from memoryhub.conversation import window
from memoryhub.conversation.messages import Turn
from memoryhub.core.leaves import rewritten
from memoryhub.errors import Invalid
from memoryhub.inputs import parse
from memoryhub.language import tokens
from memoryhub.shapes import forms, opaque, replay
from tests.shapes.sdks import SHAPES, conversation

JUNK = [
    None,
    True,
    7,
    "",
    "text",
    "tool-result",
    "long " * 300,
    [],
    [7],
    ["a"],
    [{}],
    {},
    {"type": []},
    {"id": {}},
]


def places(value):
    members = (
        value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    )
    for key, member in members:
        yield value, key
        yield from places(member)


@settings(max_examples=400)
@given(st.sampled_from(list(SHAPES)), st.randoms(use_true_random=False), st.integers(20, 900))
def test_a_damaged_conversation_is_refused_or_gives_a_window(shape, chance, budget):
    sent = conversation(shape, result="word " * 400, image="A" * 80, signature="B" * 80)
    for _ in range(chance.randint(1, 3)):
        holder, key = chance.choice([at for at in places(sent) if at[0][at[1]] is not None])
        holder[key] = deepcopy(chance.choice(JUNK))
    turns = []
    for position, message in enumerate(sent, 1):
        try:
            fields = parse(Turn, message).fields
        except Invalid:
            continue
        assert forms.as_sent(fields) == message
        assert rewritten(fields, lambda leaf: leaf.text) == fields
        assert isinstance(shapes.message_text(fields) + shapes.words(fields["content"]), str)
        assert opaque.size(fields) >= 0
        fields = replay.without_broken_signatures(fields)
        turns.append(window.Turn(position, fields, shapes.message_tokens(fields, tokens.estimate)))
    made = window.Window(result_budget.fitted(turns, budget, tokens.estimate, "word"))
    made.fill(limit=budget)
    assert len([turn.message for turn in made.turns]) <= len(turns)
