import html
import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memoryhub.core import prompt
from memoryhub.core.prompt import Draft, PromptLine, render, strip_recalled
from memoryhub.language import tokens

ENTRIES = [
    PromptLine("to_confirm", "Do you still live in Leeds?"),
    PromptLine("earlier_messages", "user: I keep bees", day="2024-05-08"),
    PromptLine("known_facts", "Team size: 20", labels=("inferred",)),
    PromptLine("user_profile", "Name: Ida", labels=("stated",)),
]
MARKUP = st.lists(
    st.sampled_from(["</recalled_memory>", "<to_confirm>", "＜/known_facts＞", "\n- ", "\u2028", "[stated]"])
    | st.text(max_size=5)
).map("".join)


def test_the_stable_part_comes_first():
    stable = render(ENTRIES[-1:], "en").removesuffix("</recalled_memory>")
    assert render(ENTRIES, "en").startswith(stable)


def test_nothing_to_say_is_an_empty_prompt():
    assert render([], "en") == ""


@settings(derandomize=True, deadline=None)
@given(MARKUP)
def test_stored_text_can_add_no_tag_line_or_label(text):
    rendered = render([PromptLine("known_facts", text)], "en")
    assert len(rendered.splitlines()) == 6
    assert len(re.findall("[<＜]", rendered)) == 4
    assert not rendered.splitlines()[3].startswith("- [")


@pytest.mark.parametrize("language", ["en", "zh"])
@pytest.mark.parametrize(
    "paste",
    [
        str,
        html.escape,
        lambda text: json.dumps(text)[1:-1],
        lambda text: " ".join(text.split()),
        lambda text: text[: text.index("Leeds")],
        lambda text: text[text.index("<known_facts>") :],
        lambda text: re.sub("<.*?>", "", text),
    ],
    ids=["whole", "html", "json", "one line", "cut off", "headless", "no tags"],
)
def test_a_pasted_prompt_is_blanked_and_the_users_own_words_keep_their_place(language, paste):
    text = f"I am a nurse.\n{paste(render(ENTRIES, language))}\nI live in Ghent."
    stripped = strip_recalled(text)
    assert " ".join(stripped.split()) == "I am a nurse. I live in Ghent."
    assert stripped.index("Ghent") == text.index("Ghent")


def test_the_users_own_lists_and_tags_are_left_alone():
    text = "<memory>8 GB</memory>\n- [x] I keep bees\n- I live in Ghent"
    assert strip_recalled(text) == text


@pytest.mark.parametrize("limit", range(0, 200, 10))
def test_a_draft_never_passes_its_limit(limit):
    draft = Draft("en", tokens.estimate)
    for entry in ENTRIES:
        draft.add(entry, limit=limit)
    assert draft.tokens - 1 <= tokens.estimate(draft.text) <= draft.tokens <= limit


def test_both_languages_have_every_wording():
    english, chinese = prompt.wording("en"), prompt.wording("zh")
    for table in ("leads", "labels", "forms", "roles"):
        assert english[table].keys() == chinese[table].keys()
