"""What is sure is destroyed, what is doubtful is hidden, and the same word in another sense is left alone."""

import json

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from memoryhub.conversation import messages
from memoryhub.inference import embedding, reader
from memoryhub.rights import export
from memoryhub.worker import work
from support.fixtures import quoted
from support.fixtures.portal import mark_in, visitor, words


@pytest.fixture
def no_reader(monkeypatch):
    monkeypatch.setattr(reader, "current", lambda: None)


def assistant(text):
    return {"role": "assistant", "content": text}


def fact_path(project, value):
    facts = [fact for fact in project.admin.facts() if value in fact["value"]]
    return f"/facts/{min(facts, key=lambda fact: len(fact['value']))['id']}"


def shown(project, *sessions):
    """To the key that wrote it all, whose conversations are still open."""
    said = [project.agent.messages(session_id=each) for each in sessions or ["main"]]
    return json.dumps([said, project.agent.facts()], ensure_ascii=False)


def held(project):
    return json.dumps(export.export(project.person(), None), ensure_ascii=False)


@pytest.mark.parametrize(
    ("said", "value", "other_sense"),
    [
        ("I live in Reading.", "Reading", "I find that reading on trains is relaxing."),
        ("I am a teacher.", "teacher", "They say that experience is the best teacher."),
        ("我喜欢吃苹果。", "苹果", "苹果发布会几点开始？"),
    ],
)
def test_the_same_word_in_another_sense_is_untouched(project, said, value, other_sense):
    project.agent.say(said)
    project.agent.say(assistant(other_sense), session_id="other")
    project.agent.delete(fact_path(project, value))
    assert said not in held(project) and other_sense in shown(project, "other")


@pytest.mark.parametrize(
    ("key", "value", "elsewhere"),
    [("name", "Ann", "Good morning, Ann."), ("postcode", "90210", "Send my parcel to 90210 as usual.")],
)
def test_a_short_value_is_followed_too(project, key, value, elsewhere):
    project.agent.say(assistant(elsewhere), "The planning is done.")
    project.agent.delete(f"/facts/{project.agent.state(key, value)['id']}")
    assert value not in shown(project) and "The planning is done." in shown(project)


@pytest.mark.parametrize("wait", [True, False])
def test_the_outcome_is_the_same_before_the_job_as_after_it(project, no_reader, wait):
    project.agent.say("I live in Leeds.", "我在青禾科技上班。")
    again = ("Yes, I live in Leeds.", assistant("Leeds is lovely."), "对了，我在青禾科技上班。")
    project.agent.say(*again, session_id="other", wait=wait)
    project.agent.delete(fact_path(project, "Leeds"))
    project.agent.delete(fact_path(project, "青禾"))
    project.agent.say(
        "My dog is called Biscuit.", assistant("Hello to Biscuit!"), session_id="dog", wait=wait
    )
    project.agent.delete(f"/messages/{project.agent.messages(session_id='dog')[0]['id']}")
    work.drain()
    assert [word for word in ("Leeds", "青禾", "Biscuit") if word in held(project)] == []


def test_a_clause_on_something_else_stays_and_a_tools_arguments_stay_json(project, no_reader):
    call = {"name": "find", "arguments": json.dumps({"near": "Leeds", "what": "kilns", "城市": "苏州"})}
    project.agent.say(
        "I live in Leeds and I work at Quillon Mills.",
        {
            "role": "assistant",
            "content": None,
            "tool_calls": [{"id": "c", "type": "function", "function": call}],
        },
    )
    project.agent.delete(fact_path(project, "Leeds"))
    said, called = project.agent.messages()
    assert said["content"] == "[…] and I work at Quillon Mills."
    arguments = json.loads(called["tool_calls"][0]["function"]["arguments"])
    assert arguments == {"near": "[…]", "what": "kilns", "城市": "苏州"}


def test_the_person_destroys_what_is_in_doubt_or_brings_it_back(project, no_reader):
    project.agent.say("I work at Quillon Mills.")
    doubtful = ("I need to ask Quillon for leave. It rains.", "Quillon Mills has a new canteen.")
    leave, canteen = project.agent.say(*doubtful, session_id="other")["messages"]
    ida, path = visitor(project), fact_path(project, "Quillon Mills").replace("facts", "me/memories")
    dialog = ida.read(f"{path}/forget")
    assert (
        dialog.index("I work at Quillon") < dialog.index("so they are hidden") < dialog.index("new canteen")
    )
    assert "It rains" not in dialog
    ida.agree(f"{path}/forget")
    project.admin.post("/users/rebuild", user_id="ida", wait=True)
    assert "Quillon" not in shown(project, "main", "other") and "It rains." in shown(project, "other")
    assert "Quillon" not in json.dumps(project.admin.post("/users/export", user_id="ida"))
    assert ida.read("/me/check").count("Should this be forgotten too?") == 2

    ida.do(f"/me/memories/{canteen['id']}/unhide")
    assert "for leave" in ida.read(f"/me/memories/{leave['id']}/destroy")
    ida.agree(f"/me/memories/{leave['id']}/destroy")
    assert "new canteen" in shown(project, "other") and "It rains." in shown(project, "other")
    assert "for leave" not in held(project) and "Nothing to check" in ida.read("/me/check")


@pytest.mark.parametrize("accept", [True, False])
@pytest.mark.parametrize(
    ("said", "request_", "word"),
    [
        (
            "im thinking of quitting and havent told my boss",
            "forget what i said about quitting, i dont want it stored",
            "quitting",
        ),
        ("我在考虑辞职，还没告诉老板", "忘掉我说的关于辞职的事", "辞职"),
    ],
)
def test_a_request_to_forget_hides_a_subject_that_gave_no_fact(project, said, request_, word, accept):
    messages.add(project.system(), "ida", "main", [messages.Turn(role="user", content=said)], learn=False)
    project.agent.say("The kiln arrives on Friday.", request_)
    project.agent.say(assistant(f"OK: {word}."), wait=False)
    reply = project.agent.post("/context", user_id="ida", session_id="main", query="hello", max_tokens=900)
    assert word not in json.dumps(reply, ensure_ascii=False) + shown(project) and "kiln" in shown(project)
    (question,) = reply["confirm"]
    assert "note" not in question["question"]
    project.agent.post(f"/facts/{question['fact_id']}/confirm", accept=accept)
    assert (said in shown(project), request_ in held(project)) == (not accept, not accept)
    assert project.agent.get("/questions", user_id="ida")["results"] == []
    assert word not in json.dumps(project.agent.facts(), ensure_ascii=False)


@pytest.mark.parametrize(("action", "undo"), [("hush", "unhush"), ("archive", "restore")])
def test_a_rule_covers_earlier_and_later_sentences_until_it_is_lifted(project, no_reader, action, undo):
    project.agent.say("My dog is called Biscuit.", "I need to take Biscuit to the vet.")
    ida, path = visitor(project), fact_path(project, "Biscuit").replace("facts", "me/memories")
    ida.do(f"{path}/{action}")
    project.agent.say("Biscuit chewed my shoe. It rains.", wait=False)
    other = project.caller()
    assert "Biscuit" not in json.dumps(other.messages()) and "It rains." in json.dumps(other.messages())
    project.agent.close()
    work.drain()
    assert "Biscuit" not in json.dumps([other.facts(), other.get("/episodes", user_id="ida")])
    ida.do(f"{path}/{undo}")
    assert json.dumps(other.messages()).count("Biscuit") >= 3 and "[…]" not in shown(project)


def test_a_preview_changes_nothing_and_shows_a_key_only_what_it_may_read(project):
    secret = {"role": "user", "content": "My divorce will cost me the house.", "sensitivity": 3}
    project.agent.say("My divorce is final in May.", secret, "About my divorce: ring me on 13912340987.")
    asked, before = {"user_id": "ida", "subject": "my divorce"}, shown(project)
    once = {"Idempotency-Key": "look"}
    preview = project.agent.post("/users/forget-about", **asked, preview=True, headers=once)
    assert "final in May" in str(preview) and preview["withheld"] >= 1
    assert "house" not in str(preview) and "0987" not in str(preview) and shown(project) == before
    assert (
        project.caller(scopes="write").send("POST", "/users/forget-about", **asked, preview=True).status_code
        == 403
    )
    for fault, status in (
        ({"subject": "that"}, 400),
        ({"subject": "everything"}, 400),
        ({"user_id": "x"}, 404),
    ):
        assert project.agent.send("POST", "/users/forget-about", **asked | fault).status_code == status

    assert "final in May" in str(project.agent.post("/tools/forget", **asked)) and shown(project) == before
    project.agent.post("/tools/forget", **asked, agreed="yes")
    assert "divorce" not in json.dumps(project.admin.post("/users/export", user_id="ida"))
    assert (
        "May"
        not in project.agent.send("POST", "/users/forget-about", **asked, preview=True, headers=once).text
    )


@pytest.mark.parametrize(
    ("said", "subject", "gone", "kept"),
    [
        ("I have a dog called Rex. I live in Leeds.", "everything about my dog", "Rex", "Leeds"),
        ("我养了一只狗叫豆豆。我住在杭州。", "我的狗", "豆豆", "杭州"),
        ("我三月份跟王磊离婚了，现在住在杭州。", "我离婚的事", "王磊", "杭州"),
    ],
)
def test_a_subject_takes_the_facts_that_rest_on_its_words(project, said, subject, gone, kept):
    project.agent.say(said)
    project.agent.post("/users/forget-about", user_id="ida", subject=subject)
    assert gone not in shown(project) and kept in shown(project)


def test_deleting_a_conversation_takes_its_later_repeats_and_spares_like_talk(project):
    earlier = ("We went to a jazz concert in May.", assistant("Do you play the cello or another instrument?"))
    project.agent.say(*earlier, session_id="before")
    project.agent.say("I play the cello.", session_id="deleted")
    project.agent.say(assistant("How is your cello going?"), "My bow needs rehairing.", session_id="after")
    project.agent.delete("/sessions", user_id="ida", session_id="deleted")
    assert "[…]" not in shown(project, "before")
    assert "cello" not in shown(project, "after") and "My bow" in shown(project, "after")


def test_every_clause_of_a_note_goes_even_after_a_lead_in(project):
    project.agent.say("嗯，我的室友最近经常半夜练琴，我跟他吵了两次，打算下个月搬出去。")
    project.agent.delete(fact_path(project, "室友"))
    assert "室友" not in shown(project)


def test_a_speakers_fact_is_found_where_they_do_not_name_themselves(project):
    told = ("I am learning Polish.", "It rains.", "Learning Polish has been tough but worth it.")
    for session, text in enumerate(told):
        project.agent.say({"role": "user", "name": "Bram", "content": text}, session_id=str(session))
    project.agent.delete(fact_path(project, "Polish"))
    assert "Polish" not in shown(project, "0", "1", "2")


def test_a_tool_says_that_it_has_hidden_something(project, no_reader):
    project.agent.say("The divorce papers came.")
    done = project.agent.post("/tools/forget", user_id="ida", subject="divorce", agreed="yes")
    assert done["now_hidden"] == 1 and "divorce" not in shown(project)


def test_a_fact_that_is_put_away_covers_a_shorter_name_for_it(project):
    project.agent.say("我喜欢普洱茶。")
    project.agent.post(f"{fact_path(project, '普洱茶')}/archive")
    project.agent.say("我爱喝普洱，推荐一款", session_id="later")
    assert "普洱" not in json.dumps(project.agent.facts(), ensure_ascii=False)


def test_a_prompt_keeps_its_language_when_the_whole_turn_is_hidden(project):
    project.agent.say("我在考虑辞职", "忘掉我说的关于辞职的事")
    reply = project.agent.post("/context", user_id="ida", session_id="main", max_tokens=900)
    assert "要永久删除吗" in reply["prompt"]


def test_the_portals_box_lists_what_goes_first(project):
    project.agent.say("我的离婚手续五月办完。", "新书架周五送到。")
    ida = visitor(project, language="zh-Hans")
    dialog = ida.press("/me/forget-about", subject="我离婚的事")
    listed = words(dialog)
    assert "五月办完" in listed and "书架" not in listed and "离婚" in shown(project)
    assert "没有找到" in words(ida.press("/me/forget-about", subject="帆船"))
    ida.do("/me/forget-about", subject="我离婚的事", agreed=mark_in(dialog))
    assert "离婚" not in shown(project) and "书架" in shown(project)


def test_a_message_that_gave_no_fact_takes_its_echo_when_the_person_forgets_it(project, no_reader):
    asked = project.agent.say("Is the regatta cancelled?", assistant("The regatta is cancelled. It rains."))
    visitor(project).agree(f"/me/memories/{asked['messages'][0]['id']}/forget")
    assert [each["content"] for each in project.agent.messages()] == ["[…] It rains."]


def test_an_episodes_line_goes_the_way_of_its_sentence(project, no_reader):
    project.agent.say(
        "I work at Quillon Mills.", assistant("Good."), "It rains.", "I need to ask Quillon for leave."
    )
    project.agent.close()
    preview = visitor(project).read(
        fact_path(project, "Quillon Mills").replace("facts", "me/memories") + "/forget"
    )
    destroyed, _, hidden = preview.partition("These words are deleted")[2].partition("so they are hidden")
    assert "for leave" in hidden and "for leave" not in destroyed


def test_a_programs_own_facts_stay_when_it_deletes_one_like_them(project):
    kept = project.agent.state("shelf_a", "blue glaze")
    project.agent.delete(f"/facts/{project.agent.state('shelf_b', 'blue glaze')['id']}")
    assert [fact["id"] for fact in project.agent.facts()] == [kept["id"]]


def test_a_remote_embedder_is_not_sent_the_subject(project, embedding_endpoint):
    embedding.prepare()
    project.agent.say("The kiln arrives on Friday.")
    project.agent.post("/users/forget-about", user_id="ida", subject="my divorce")
    assert embedding_endpoint.texts and "divorce" not in str(embedding_endpoint.texts)


def test_forgetting_a_longer_session_takes_no_more_statements(project, no_reader):
    def statements(size):
        project.agent.say(*(f"I like kiln{n}x." for n in range(size)), session_id=str(size))
        with CaptureQueriesContext(connection) as made:
            project.agent.delete("/sessions", user_id="ida", session_id=str(size))
        return len(made)

    project.agent.say("It rains.")
    assert statements(3) >= statements(12) - 2


@pytest.mark.parametrize(
    ("said", "value", "goes_on", "other"),
    [
        (
            "My sister and I tried kitesurfing in Tarifa this weekend, and it was surprisingly fun.",
            "kitesurfing",
            "Kitesurfing sounds like a wonderful way to stay fit.",
            "I need a recipe for leek soup.",
        ),
        (
            "我上周末和同学去参观了一家航空博物馆，收获很大。",
            "博物馆",
            "你打算什么时候再去博物馆？",
            "帮我想个晚饭的菜谱。",
        ),
    ],
)
def test_talk_that_goes_on_about_it_is_hidden(project, said, value, goes_on, other):
    project.agent.say(said, assistant("OK."), other, assistant(goes_on))
    project.agent.delete(fact_path(project, value))
    assert goes_on not in shown(project) and goes_on in held(project) and other in shown(project)


@pytest.mark.parametrize(
    ("said", "value", "detail"),
    [
        ("I love Japanese food, especially sushi.", "Japanese", "sushi"),
        ("我喜欢吃川菜，尤其是回锅肉。", "川菜", "回锅肉"),
    ],
)
def test_a_clause_that_only_says_more_of_it_is_not_left_behind(project, said, value, detail):
    project.agent.say(said)
    project.agent.delete(fact_path(project, value))
    assert detail not in shown(project)


def test_another_speakers_word_on_the_same_thing_is_never_destroyed(project):
    theirs = "I can't stand bowling, to be honest."
    turns = (("Ida", "My hobby is bowling."), ("Bram", theirs))
    project.agent.say(*({"role": "user", "name": name, "content": text} for name, text in turns))
    (fact,) = (each for each in project.admin.facts() if each["key"] == "hobby")
    project.agent.delete(f"/facts/{fact['id']}")
    assert theirs in held(project)


@pytest.mark.parametrize(
    ("said", "value", "reply"),
    [
        ("I am learning Python.", "Python", "Learning Python will teach you patience."),
        ("我最近在学习编程。", "编程", "学习编程可以帮助你提高创新能力。"),
        ("我打算今年考研。", "考研", "考研加油！"),
    ],
)
def test_a_reply_that_could_be_said_to_anyone_is_hidden_and_not_destroyed(project, said, value, reply):
    project.agent.say(said, assistant(reply))
    project.agent.delete(fact_path(project, value))
    assert said not in held(project) and reply in held(project) and value not in shown(project)


def test_a_passing_mention_of_a_name_is_hidden_with_the_reply_to_it(project):
    project.agent.say("I work at Northgate Logistics.")
    lunch = (
        "whats a good lunch? northgate has no canteen",
        assistant("With no canteen at work, take wraps."),
    )
    project.agent.say(*lunch, "The logistics of the wedding are a mess.", session_id="other")
    project.agent.delete(fact_path(project, "Northgate Logistics"))
    left = shown(project, "other")
    assert "northgate" not in left and "good lunch" in left and "the wedding" in left


def test_a_reply_that_echoes_a_hidden_sentence_is_hidden(project):
    project.agent.say("我上个月跟男朋友陈浩分手了。", assistant("和陈浩分手一定很难受。今天成都有雨。"))
    project.agent.post("/users/forget-about", user_id="ida", subject="我前男友")
    assert "陈浩" not in shown(project) and "成都有雨" in shown(project)


def test_initials_are_followed_in_the_singular_and_the_plural(project, no_reader):
    project.agent.say("This RPG is long.", session_id="other")
    project.agent.delete(f"/facts/{project.agent.state('likes', 'RPGs')['id']}")
    assert "RPG" not in shown(project, "other")


def test_a_name_in_a_chinese_note_does_not_take_all_else_that_has_it(project, no_reader):
    other = "昨天Tom借给我一把伞。"
    project.agent.say(other, session_id="other")
    note = quoted.learn(project, "Tom和我每个周末都去城西的体育馆打乒乓球。")
    project.agent.delete(f"/facts/{note}")
    assert "乒乓球" not in held(project) and other in shown(project, "other")


def test_a_sentence_that_was_only_taken_to_repeat_a_note_is_not_destroyed(project, no_reader):
    said, alike = "I volunteer at the dog shelter once a month.", "Gonna help out at more places soon."
    note = quoted.learn(project, said)
    assert quoted.learn(project, alike, value=said) == note
    project.agent.delete(f"/facts/{note}")
    assert said not in held(project) and alike in held(project) and alike not in shown(project)
