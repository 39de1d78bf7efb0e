"""Loosely written messages, listed in messages/ under the category that each must get."""

from pathlib import Path

import pytest

from memoryhub.sensitivity import detect


def listed(name):
    category = None
    for line in (Path(__file__).parent / "messages" / name).read_text(encoding="utf-8").splitlines():
        if line.startswith("["):
            category = line.strip("[]")
        else:
            yield category, line.replace("↵", "\n")


@pytest.mark.parametrize(("topic", "text"), [*listed("topics.en.txt"), *listed("topics.zh.txt")])
def test_a_topic_is_found_only_when_it_is_said_of_a_person(topic, text):
    topics = detect(text).topics
    assert not topics if topic == "none" else topic in topics


@pytest.mark.parametrize(("category", "marked"), [*listed("secrets.txt"), *listed("identifiers.txt")])
def test_a_span_covers_the_marked_value_and_no_more(category, marked):
    text = marked.replace("«", "").replace("»", "")
    spans = detect(text).spans
    if category == "none":
        assert spans == ()
    else:
        found = [(span.start, span.end) for span in spans if span.type == category]
        assert found == [(marked.index("«"), marked.index("»") - 1)]
