"""The learned reader: how text is laid out for it, and which model it runs on."""

from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memoryhub.facts.extraction import extract
from memoryhub.facts.extraction.wrappers import by_speaker, unwrapped
from memoryhub.inference import reader
from memoryhub.inference.reader.provider import WEIGHTS
from memoryhub.language import sentences

NOW = datetime(2026, 3, 4, tzinfo=UTC)

PIECES = [
    *(
        "I keep bees",
        "my daughter Maya",
        "She loves it",
        "我每周六游泳",
        "can you help?",
        "对了",
        "It cost $40",
    ),
    *(
        ". ",
        "。",
        ", ",
        "\n",
        "\n\n",
        " ",
        "\u200b",
        "😀",
        "<note>",
        "</note>",
        "```",
        "[Bram]: ",
        '"',
        "USER: ",
    ),
]
MESSAGES = st.lists(st.sampled_from(PIECES), max_size=12).map("".join)


def test_the_weights_fit_in_the_package():
    assert WEIGHTS.stat().st_size < 10_000_000


@settings(max_examples=40)
@given(MESSAGES)
def test_any_message_gives_chances_for_its_own_sentences_and_notes_in_its_own_words(text):
    model = reader.current()
    judged = model.read(text)
    assert {(each.start, each.end) for each in judged} <= set(sentences(text))
    assert all(0 <= chance <= 1 for each in judged for chance in (*each.chances, *each.topics.values()))
    for _, part in by_speaker(text):
        for each in extract(part, NOW, reader=model).statements:
            assert each.quote in unwrapped(part) and each.clause in each.quote


def test_a_huge_message_is_read_at_both_ends_only(learned_reader):
    text = "I keep bees. " + "The committee noted the report and adjourned. " * 2_000 + "I have two sons."
    read = [text[each.start : each.end] for each in learned_reader.read(text)]
    assert (read[0], read[-1]) == ("I keep bees.", "I have two sons.") and len(read) < 150


def test_it_keeps_its_own_model_when_search_has_a_remote_one(learned_reader, monkeypatch):
    monkeypatch.setenv("MEMORYHUB_EMBEDDING_BASE_URL", "http://127.0.0.1:9/v1")
    monkeypatch.setenv("MEMORYHUB_EMBEDDING_MODEL", "another")
    assert reader.current() is learned_reader


@pytest.mark.parametrize("setting", ["MEMORYHUB_READER_MODEL", "MEMORYHUB_EMBEDDING_MODEL"])
def test_with_no_model_the_patterns_work_alone(project, monkeypatch, setting):
    monkeypatch.setenv(setting, "none")
    project.agent.say("I live in Ghent. i dont drive, never learnt")
    assert (reader.current(), reader.is_wanted()) == (None, False)
    assert [fact["value"] for fact in project.agent.facts(include_implicit=False)] == ["Ghent"]
