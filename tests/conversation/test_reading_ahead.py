import pytest

from memoryhub.conversation import messages
from memoryhub.core import classification
from memoryhub.core.models import Memory
from memoryhub.inference import reader
from memoryhub.inference.reader import passages


@pytest.fixture
def passes(monkeypatch):
    """Each text that the model reads, and "stored" where a write has its lock."""
    reader.prepare()
    noted, of_message, append = [], passages.of_message, messages.append

    def reading(tokenizer, text, *rest):
        noted.append(text)
        return of_message(tokenizer, text, *rest)

    def appending(*arguments, **options):
        noted.append("stored")
        return append(*arguments, **options)

    monkeypatch.setattr(passages, "of_message", reading)
    monkeypatch.setattr(messages, "append", appending)
    return noted


def test_turns_are_read_once_before_the_lock_and_those_sent_again_are_not_read(project, passes):
    said = [
        ("assistant", "How was your week at the allotment?"),
        ("user", "The marrows came up at last."),
        ("assistant", "你的西葫芦长得怎么样？"),
        ("user", "比去年的大多了。"),
    ]
    turns = [{"role": role, "content": text, "external_id": text} for role, text in said]
    project.agent.say(*turns, wait=False)
    assert (sorted(passes[:-1]), passes[-1]) == (sorted(text for _, text in said), "stored")

    passes.clear()
    reworded = [turn | {"content": turn["content"] + " Again."} for turn in turns]
    project.agent.say(*reworded, "And the beans are in flower.", wait=False)
    assert passes == ["And the beans are in flower.", "stored"]


def test_the_rules_read_each_text_once_and_before_the_lock(project, passes, monkeypatch):
    detect = classification.detect

    def detecting(text, **options):
        passes.append(("rules", text))
        return detect(text, **options)

    monkeypatch.setattr(classification, "detect", detecting)
    said = ["Write to ida@example.org about the shed.", "钥匙在花盆下面。", "The gate sticks in winter."]
    turns = [{"role": "user", "content": text, "metadata": {"plot": "North field"}} for text in said]
    project.agent.say(*turns, wait=False)
    before_the_lock = passes[: passes.index("stored")]
    for text in [*said, "North field"]:
        assert before_the_lock.count(("rules", text)) == passes.count(("rules", text)) == 1
    assert Memory.objects.get(position=1).categories == ["email"]
