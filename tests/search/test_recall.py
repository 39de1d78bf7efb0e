from datetime import UTC, datetime, timedelta

import pytest
import time_machine
from django.db import connection

from memoryhub.core import people
from memoryhub.core.models import IndexEntry, Memory

TALK = [
    "I keep three beehives on the roof of our building.",
    "The boiler broke again and the landlord will not answer.",
    "My sister is getting married in Lisbon next spring.",
    "我每周六早上去公园打太极拳。",
    "We finally replaced the carpet in the hallway.",
]


def texts(results):
    return [result["text"] for result in results]


def found(caller, query, **fields):
    return texts(caller.recall(query, kinds=["message"], **fields))


def say_apart(caller, turns=TALK, **fields):
    for number, turn in enumerate(turns):
        caller.say(turn, session_id=f"s{number}", **fields)


@pytest.mark.parametrize(
    ("query", "wanted"),
    [
        ("beehive", 0),
        ("Is anything wrong with the heating?", 1),
        ("Where is the wedding?", 2),
        ("我姐姐在哪里结婚？", 2),
        ("What do I do in the park on Saturdays?", 3),
        ("拳", 3),
    ],
)
def test_a_memory_is_found_by_word_by_meaning_and_across_languages(project, query, wanted):
    say_apart(project.agent)
    assert found(project.agent, query, min_score=0.05)[0] == TALK[wanted]


def test_a_subject_never_mentioned_returns_nothing_unless_min_score_is_lowered(project):
    say_apart(project.agent)
    for query in ("Which cryptocurrency did I buy?", "我的护照什么时候到期？"):
        assert project.agent.recall(query) == []
        assert len(found(project.agent, query, min_score=0)) == len(TALK)


def test_a_question_about_someone_who_never_came_up_returns_nothing(project):
    project.agent.say(*({"role": "user", "name": "Ida", "content": turn} for turn in TALK))
    assert found(project.agent, "What did Ida have fitted on the floor at home?")[0] == TALK[4]
    assert found(project.agent, "What did Bartholomew have fitted on the floor at home?") == []
    assert found(project.agent, "Who is getting married in Portugal?")[0] == TALK[2]


def test_scores_lie_between_0_and_1_and_never_rise(project):
    project.agent.say(*TALK)
    scores = [result["score"] for result in project.agent.recall("bees on the roof", min_score=0)]
    assert scores == sorted(scores, reverse=True)
    assert 1 >= scores[0] > 0.5 > scores[-1] >= 0


def test_an_answer_is_found_through_the_question_before_it(project):
    say_apart(project.agent, [*TALK, "Twice a month."])
    project.agent.say({"role": "assistant", "content": "How often do you go swimming?"}, "Twice a week.")
    assert "Twice a week." in found(project.agent, "How often do I swim?", limit=2)


def test_a_query_that_names_a_speaker_or_a_date_prefers_their_turns(project):
    for name, month, film in [("Ada", 3, "Alien"), ("Bo", 3, "Brazil"), ("Ada", 7, "Casablanca")]:
        turn = {"role": "user", "name": name, "content": f"I watched {film} at the cinema."}
        project.agent.say({**turn, "occurred_at": f"2024-0{month}-10T20:00:00Z"}, session_id=film)
    assert "Brazil" in found(project.agent, "What did Bo watch at the cinema?")[0]
    assert "Alien" in found(project.agent, "What did Ada watch in March 2024?")[0]
    assert "Casablanca" in found(project.agent, "Ada 在2024年7月看了什么电影？")[0]


def test_a_message_is_found_by_keyword_before_its_job_has_run(project):
    project.agent.say(*TALK, wait=False)
    assert not IndexEntry.objects.exclude(vector=None, sealed_vector=None).exists()
    assert found(project.agent, "When did the boiler break?")[0] == TALK[1]


@pytest.mark.parametrize("query", ["仓库", "苏州 仓库", "苏州仓库"])
def test_short_lived_chinese_text_has_no_vector_and_is_found_by_keyword(project, query):
    project.agent.say(*TALK)
    stored = project.agent.say({"role": "user", "content": "下周三去苏州验收新仓库", "ttl": 600})
    entry = IndexEntry.objects.get(memory_id=stored["messages"][0]["id"])
    assert (entry.vector, entry.sealed_vector, entry.embedder) == (None, None, None)
    assert found(project.agent, query)[0] == "下周三去苏州验收新仓库"


def test_a_word_in_the_last_line_of_a_very_long_message_is_found(project):
    project.agent.say(*TALK)
    filler = "".join(f"Line {n % 8} of the minutes notes the usual business.\n" for n in range(4000))
    ending = "\nWe bought a saffron kiln."
    stored = project.agent.say(filler[: 150_000 - len(ending)] + ending, session_id="minutes")
    assert stored["job_status"] == "done"
    assert project.agent.recall("saffron kiln")[0]["id"] == stored["messages"][0]["id"]


def test_the_meaning_of_a_late_passage_is_found(project):
    say_apart(project.agent)
    long = "The committee approved the minutes. " * 60 + "\n# Pets\nOur puppy chewed through the sofa."
    project.agent.say(long)
    assert found(project.agent, "dog destroyed furniture")[0] == long


def test_an_unknown_person_or_another_projects_gives_no_results(project, make_project):
    project.agent.say(*TALK)
    assert project.agent.recall("beehives", user_id="omar") == []
    assert make_project().agent.recall("beehives") == []


def test_an_expired_memory_is_gone_at_once(project):
    project.agent.say({"role": "user", "content": "The gate code changes at noon.", "ttl": 60})
    with time_machine.travel(datetime.now(UTC) + timedelta(seconds=61)):
        assert found(project.agent, "gate code", min_score=0) == []


def test_a_filter_reaches_matches_far_down_the_ranking(project):
    project.agent.say(*(f"Cycling route {n} is lovely." for n in range(300)), wait=False)
    quiet = [{"role": "user", "content": f"Note {n}.", "metadata": {"floor": n}} for n in (2, 6, 11)]
    project.agent.say(*quiet, session_id="notes", agent_id="clerk", wait=False)
    between = {"metadata": {"floor": {"gte": 4, "lte": 8}}}
    assert found(project.agent, "cycling", min_score=0, filters=between) == ["Note 6."]
    assert len(found(project.agent, "cycling", min_score=0, filters={"agent_id": "clerk"})) == 3
    assert len(found(project.agent, "cycling", min_score=0, limit=250)) == 250


def test_as_of_gives_the_fact_that_held_then_and_nothing_said_later(project):
    project.agent.state("city", "Porto", occurred_at="2025-01-10T00:00:00Z")
    project.agent.state("city", "Ghent", occurred_at="2025-04-10T00:00:00Z")
    project.agent.say("This city is full of bridges.")
    now = project.agent.recall("Which city do I live in?", kinds=["fact"])
    then = project.agent.recall("Which city do I live in?", as_of="2025-02-01T00:00:00Z", min_score=0)
    assert [result["fact"]["value"] for result in now] == ["Ghent"]
    assert [result["fact"]["value"] for result in then] == ["Porto"]


def test_a_faded_fact_ranks_below_a_fresh_one(project):
    long_ago = (datetime.now(UTC) - timedelta(days=340)).isoformat()
    project.agent.state("note", "Likes jasmine tea in the morning", occurred_at=long_ago)
    project.agent.state("note", "Likes oolong tea in the morning")
    fresh, faded = project.agent.recall("morning tea", explain=True, min_score=0)
    assert "oolong" in fresh["text"]
    assert faded["explanation"]["parts"]["decay"] < -1 < fresh["explanation"]["parts"]["decay"]


def test_explain_gives_parts_that_add_up_and_says_what_was_cut(project):
    project.agent.say(*TALK)
    asked = {"user_id": "ida", "query": "beehives", "kinds": ["message"], "explain": True}
    reply = project.agent.post("/recall", **asked, limit=1, min_score=0)
    explanation = reply["results"][0]["explanation"]
    assert sum(explanation["parts"].values()) == pytest.approx(explanation["total"], abs=0.01)
    assert [cut["reason"] for cut in reply["cut"]] == ["limit"] * 4
    assert project.agent.post("/recall", **asked, min_score=0.9)["cut"][-1]["reason"] == "min_score"


@pytest.mark.parametrize("query", ["?", "the", "\x00", "🙂", "'; --", "字" * 4000, "1 " * 2000], ids=range(7))
def test_any_query_is_answered(project, query):
    project.agent.say("I keep bees.", "…", {"role": "assistant", "content": None})
    assert len(found(project.agent, query, min_score=0)) == 3


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("query", " "),
        ("query", "x" * 4001),
        ("limit", 0),
        ("kinds", []),
        ("min_score", 2),
        ("as_of", "May"),
        ("filters", {"colour": "red"}),
        ("top_k", 3),
    ],
    ids=range(8),
)
def test_bad_input_is_refused_with_the_field_named(project, field, value):
    response = project.agent.send("POST", "/recall", **{"user_id": "nobody", "query": "bees", field: value})
    assert response.status_code == 400
    assert response.json()["error"]["field"].startswith(field)


def test_twenty_thousand_better_matches_of_other_people_crowd_out_none_of_hers(project):
    hers = [f"I rode to the lake with the club on day {n}, cycling slowly." for n in range(15)]
    project.agent.say(*hers)
    project.agent.say("Cycling, cycling and more cycling.", user_id="omar")
    clone_message(people.get_or_404(project.system(), "omar").memories.get(kind="message"), 20_000)
    results = found(project.agent, "cycling", limit=10, min_score=0)
    assert len(results) == 10
    assert set(results) <= set(hers)


def clone_message(row, times):
    """Copies of a message and its index entry. Going through the API would take a minute."""

    def copy(model, replaced, source):
        columns = [field.column for field in model._meta.fields if not field.db_returning]
        values = ", ".join(replaced.get(column, f"original.{column}") for column in columns)
        table = model._meta.db_table
        return f"INSERT INTO {table} ({', '.join(columns)}) SELECT {values} FROM {table} original, {source}"

    with connection.cursor() as cursor:
        memories = copy(
            Memory, {"id": "gen_random_uuid()"}, "generate_series(1, %(times)s) WHERE id = %(id)s"
        )
        entries = copy(IndexEntry, {"memory_id": "made.id"}, "made WHERE memory_id = %(id)s")
        cursor.execute(f"WITH made AS ({memories} RETURNING id) {entries}", {"id": row.id, "times": times})
        assert cursor.rowcount == times
        cursor.execute("ANALYZE memoryhub_memory")  # or each foreign key is checked by a scan


def test_the_current_fact_outranks_the_message_that_stated_an_outdated_one(project):
    project.agent.say({"role": "user", "content": "I live in Leeds.", "occurred_at": "2025-01-10T00:00:00Z"})
    project.agent.state("city", "Ghent")
    results = project.agent.recall("I live in Leeds", kinds=["fact", "message"])
    assert results[0]["fact"]["value"] == "Ghent"
    assert (results[1]["text"], results[1]["outdated"]) == ("I live in Leeds.", True)
    then = project.agent.recall("I live in Leeds", kinds=["message"], as_of="2025-02-01T00:00:00Z")
    assert not then[0]["outdated"]


def test_the_implicit_channel_can_be_shut_out_by_request_or_by_policy(project):
    project.agent.state("diet", "vegetarian", origin="inferred", confidence=0.6)
    assert project.agent.recall("vegetarian")[0]["fact"]["origin"] == "inferred"
    assert project.agent.recall("vegetarian", include_implicit=False) == []
    project.admin.patch("/policy", include_implicit=False)
    assert project.agent.recall("vegetarian") == []


def test_it_means_the_thing_just_discussed(project):
    project.agent.say("My laptop has a two-year warranty.", session_id="old")
    project.agent.say("The printer came with a one-year warranty.", session_id="older")
    for thing in ("printer", "laptop"):
        project.agent.say(f"My {thing} is making a grinding noise.", session_id=thing)
        results = found(project.agent, "Is it still under warranty?", session_id=thing)
        assert thing in next(text for text in results if "warranty" in text)


def test_the_example_in_the_manual_runs(run_example):
    run_example("search.md")
