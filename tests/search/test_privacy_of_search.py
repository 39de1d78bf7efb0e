from datetime import timedelta

import numpy as np
import pytest
import time_machine
from django.utils import timezone

from memoryhub.core.models import IndexEntry
from memoryhub.inference import embedding
from memoryhub.search import recall
from memoryhub.worker import work

PHONE = "You can reach my mobile on 13912340987 after six."
ILLNESS = "I was diagnosed with diabetes last winter."
OTHERS = ["I keep bees on the roof.", "The office phone rings all day.", "We ordered 4 new chairs."]


def ask(caller, query, **fields):
    return caller.post("/recall", user_id="ida", query=query, **{"kinds": ["message"], **fields})


def shown(reply):
    return [result["text"] for result in reply["results"]]


def entry_of(stored):
    return IndexEntry.objects.get(memory_id=stored["messages"][0]["id"], chunk=0)


@pytest.mark.parametrize(
    ("turn", "right", "wrong"),
    [
        ({"content": PHONE}, "13912340987", "13977770987"),
        ({"content": PHONE}, "mobile 139-1234-0987", "mobile 139-7777-0987"),
        ({"content": "我的卡号是6222020200112233446"}, "卡号6222020200112233446", "卡号6217000010998873446"),
        ({"content": "The safe opens with 83920175.", "sensitivity": 2}, "safe 83920175", "safe 11110175"),
    ],
)
def test_a_right_guess_at_a_masked_number_ranks_like_a_wrong_one(project, turn, right, wrong):
    project.agent.say({"role": "user", **turn}, *OTHERS)
    guesser = project.caller()
    for floor in (0, 0.1, 0.5, 0.9):
        assert ask(guesser, right, explain=True, min_score=floor) == ask(
            guesser, wrong, explain=True, min_score=floor
        )
    best = [ask(project.admin, guess, explain=True, min_score=0)["results"][0] for guess in (right, wrong)]
    assert best[0]["explanation"]["terms_covered"] > best[1]["explanation"]["terms_covered"]


def test_the_last_four_digits_find_the_masked_text(project):
    project.agent.say(PHONE, *OTHERS)
    assert shown(ask(project.caller(), "the number ending 0987"))[0] == PHONE.replace("1234", "****")


def test_the_live_conversation_is_searched_unmasked_only_by_its_own_key(project):
    project.agent.say("Write to ida.marsh@example.org about it.", *OTHERS)
    own, other = (
        ask(key, "marsh", session_id="main", min_score=0.5) for key in (project.agent, project.caller())
    )
    assert shown(own)[0] == "Write to ida.marsh@example.org about it."
    assert shown(other) == []


def test_a_filter_cannot_confirm_a_masked_value(project):
    project.agent.say(
        {"role": "user", "content": "Called the courier.", "metadata": {"phone": "13912340987"}}
    )
    exact = {"metadata": {"phone": "13912340987"}}
    assert shown(ask(project.caller(), "courier", filters=exact)) == []
    assert shown(ask(project.admin, "courier", filters=exact)) == ["Called the courier."]


def test_a_restricted_memory_is_counted_only_when_it_bears_on_the_query(project):
    project.agent.say(ILLNESS, *OTHERS)
    about, unrelated = ask(project.agent, "Do I have diabetes?"), ask(project.agent, "bees")
    assert (ILLNESS in shown(about), about["withheld"]) == (False, 1)
    assert unrelated["withheld"] == 0


def test_a_withheld_memory_lends_nothing_to_its_neighbours(project):
    project.agent.say("Nothing much happened.", ILLNESS, "It rained all week.")
    for result in ask(project.agent, "diabetes", min_score=0, explain=True)["results"]:
        assert abs(result["explanation"]["parts"]["neighbours"]) < 0.5
        assert result["explanation"]["parts"]["words"] == 0


def test_a_memory_kept_for_requests_comes_only_when_the_query_is_about_it(project):
    project.agent.say(ILLNESS, *OTHERS)
    assert shown(ask(project.admin, "Which illness do I have?"))[0] == ILLNESS
    unrelated = ask(project.admin, "bees", min_score=0, explain=True)
    assert ILLNESS not in shown(unrelated)
    assert [cut["reason"] for cut in unrelated["cut"]] == ["on_request"]


def test_consent_opens_a_sealed_memory_and_withdrawal_closes_it(project):
    project.agent.say(ILLNESS)
    for given in (True, False):
        project.admin.post("/users/consent", user_id="ida", category="health", granted=given)
        assert (ILLNESS in shown(ask(project.agent, "diabetes"))) == given


def test_what_a_default_key_may_not_see_is_sealed_in_the_index(project):
    project.admin.patch("/policy", seal_index=False)
    restricted, ordinary = entry_of(project.agent.say(ILLNESS)), entry_of(project.agent.say(OTHERS[0]))
    assert (restricted.terms, restricted.vector) == (None, None)
    assert restricted.sealed_terms and restricted.sealed_vector
    assert ordinary.terms and ordinary.vector is not None


def test_two_people_who_say_the_same_share_no_term_and_no_vector(project, embedder):
    project.admin.patch("/policy", seal_index=False)
    ida, omar = (entry_of(project.agent.say(OTHERS[0], user_id=name)) for name in ("ida", "omar"))
    assert not set(np.frombuffer(ida.terms, "u4")) & set(np.frombuffer(omar.terms, "u4"))
    stored = [
        np.array(entry.vector if isinstance(entry.vector, list) else entry.vector.to_list())
        for entry in (ida, omar)
    ]
    assert abs(stored[0] @ stored[1]) < 0.3
    assert abs(stored[0] @ embedder.embed(OTHERS[:1])[0]) < 0.3


def test_sealing_everything_empties_the_open_index_and_changes_no_result(project):
    project.admin.patch("/policy", seal_index=False)
    project.agent.say(
        PHONE, *OTHERS, "The committee approved the minutes. " * 60 + "A puppy chewed the sofa."
    )
    before = [ask(project.agent, query, min_score=0) for query in ("honey", "dog", "0987")]
    project.admin.patch("/policy", seal_index=True)
    with time_machine.travel(timezone.now() + timedelta(seconds=2)):
        work.drain()
    assert not IndexEntry.objects.exclude(terms=None, vector=None).exists()
    after = [ask(project.agent, query, min_score=0) for query in ("honey", "dog", "0987")]
    assert list(map(shown, after)) == list(map(shown, before))


def test_a_remote_embedder_is_sent_nothing_that_a_default_key_could_not_read(project, embedding_endpoint):
    embedding.prepare()
    project.agent.say(PHONE, ILLNESS, *OTHERS)
    ask(project.admin, "Is ida.marsh@example.org on 13912340987?")
    restricted = ask(project.admin, "I was diagnosed with diabetes, what can I eat?")
    sent = " ".join(embedding_endpoint.texts)
    assert "139****0987" in sent
    assert not any(secret in sent for secret in ("1234", "marsh", "diabetes"))
    assert (restricted["mode"], shown(restricted)[0]) == ("keywords", ILLNESS)


def test_a_person_searches_all_of_their_own_memory(project):
    project.agent.say(PHONE, ILLNESS, *OTHERS)
    for query, text in (("diabetes", ILLNESS), ("13912340987", PHONE.replace("1234", "****"))):
        found = recall.recall(project.person(), None, recall.Ask(query=query, kinds=["message"]))
        assert found.results[0].view.text == text


def test_a_restricted_person_is_never_recalled(project):
    project.agent.say(*OTHERS)
    project.admin.patch("/users/controls", user_id="ida", restricted=True)
    reply = ask(project.admin, "bees", min_score=0)
    assert (reply["results"], reply["withheld"]) == ([], 0)
