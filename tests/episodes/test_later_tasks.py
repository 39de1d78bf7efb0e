"""A later task brings earlier episodes up to date."""

import json

import pytest

from memoryhub.core.outline import Said
from memoryhub.episodes.summarising import revising
from memoryhub.episodes.summarising.extractive import summarise
from memoryhub.episodes.summarising.reading import Rationed
from memoryhub.episodes.summarising.sequel import Sequel
from support.plans import context, episodes, finish

pytestmark = pytest.mark.usefixtures("keywords_only")
TRIP = (
    "Help me plan a trip to Lisbon from 3 to 10 May.",
    "The Avenida or the Ibis?",
    "Let's go with the Avenida from 3 to 10 May. I'll renew my passport tomorrow.",
    "Good.",
)
CHENGDU = (
    "帮我安排5月3号到10号的成都旅行",
    "住亚朵还是全季？",
    "就定5月3号到10号住亚朵。我明天去换护照。",
    "好的。",
)


def said(texts):
    return [Said(f"{texts[0][:4]}{at}", ("user", "assistant")[at % 2], text) for at, text in enumerate(texts)]


def after(earlier, news):
    later = said((news, "Ok."))
    sequel = Sequel(summarise(later), later, Rationed(None))
    return sequel.updated(summarise(said(earlier)), "later", linked=False)


def current(outline):
    return " ".join(item.text for item in outline.items() if not item.done)


@pytest.mark.parametrize(
    ("earlier", "news", "gone", "kept"),
    [
        (TRIP, "We moved the Lisbon trip to 12-19 June.", "May", "Avenida"),
        (TRIP, "lisbon trip dates changed, now june 12 to 19", "May", "Avenida"),
        (TRIP, "We'll take the Ibis instead of the Avenida.", "Avenida", "passport"),
        (TRIP, "The Lisbon trip is off.", "passport", "Lisbon"),
        (TRIP, "finally renewed my passport", "passport", "Avenida"),
        (CHENGDU, "成都旅行改到6月12号了", "5月", "亚朵"),
        (CHENGDU, "不住亚朵了，改住全季", "亚朵", "护照"),
        (CHENGDU, "成都旅行取消了", "亚朵", "成都"),
        (CHENGDU, "护照已经换好了", "护照", "亚朵"),
    ],
)
def test_what_later_changed_is_no_longer_current_even_if_the_episode_is_written_again(
    earlier, news, gone, kept
):
    updated = after(earlier, news)
    for outline in (updated, revising.superseded(updated, summarise(said(earlier)))):
        assert gone not in current(outline) and kept in current(outline)


@pytest.mark.parametrize(
    ("earlier", "news"),
    [
        (TRIP, "I moved my dentist to 12 June."),
        (TRIP, "We might move the Lisbon trip to June."),
        (TRIP, "We haven't cancelled the Lisbon trip."),
        (TRIP, "The Berlin trip is off."),
        (TRIP, "We moved the Berlin trip to 12 June."),
        (TRIP, "I lost my passport, what now?"),
        (CHENGDU, "牙医改到6月12号了"),
        (CHENGDU, "成都旅行可能改到6月"),
        (CHENGDU, "西安旅行取消了"),
        (CHENGDU, "西安旅行改到6月12号了"),
    ],
)
def test_other_news_changes_nothing(earlier, news):
    assert after(earlier, news) == summarise(said(earlier))


@pytest.mark.parametrize(
    ("earlier", "news", "old", "resume"),
    [
        (TRIP, "We moved the Lisbon trip to 12-19 June.", "10 May", "let's go on with that plan"),
        (CHENGDU, "成都旅行改到6月12号了", "5月3号", "我们继续那个方案吧"),
    ],
)
def test_old_dates_leave_the_episode_and_the_prompt(project, earlier, news, old, resume):
    finish(project.agent, *earlier)
    finish(project.agent, news, "Ok.", session_id="second")
    finish(project.agent, resume, "Ok.", session_id="third")
    later, first = episodes(project.agent)
    assert old not in json.dumps([first[name] for name in ("title", "goal", "decisions")], ensure_ascii=False)
    assert [(old in each["text"], each["closed_by"]) for each in first["rejected"]] == [(True, later["id"])]
    prompt = context(project.agent, resume, session_id="fourth")["prompt"].split("</resumed_task>")[0]
    assert first["decisions"][0]["text"] in prompt and old not in prompt


def test_a_line_that_someone_wrote_is_not_touched(project):
    finish(project.agent, *TRIP)
    path = f"/episodes/{episodes(project.agent)[0]['id']}"
    before = project.agent.patch(path, decisions=["Avenida, 3 to 10 May"], todos=["Renew my passport"])
    news = "We moved the Lisbon trip to 12-19 June. I renewed my passport."
    finish(project.agent, news, "Ok.", session_id="second")
    now = project.agent.get(path)
    assert (now["decisions"], now["todos"]) == (before["decisions"], before["todos"])
