import json

import pytest

from memoryhub.worker import sweeps, work
from support.plans import PLANS, dialogue, episodes, finish

pytestmark = pytest.mark.usefixtures("keywords_only")
EN = PLANS["en"]


def texts(episode, part):
    return [line["text"] for line in episode[part]]


def test_closing_a_session_writes_its_episode_in_its_language(project, plan):
    ids = finish(project.agent, *plan.turns)
    (episode,) = episodes(project.agent)
    assert (episode["method"], episode["status"], episode["language"]) == (
        "extractive",
        "open",
        plan.language,
    )
    assert plan.goal in episode["title"] and plan.goal in episode["goal"]
    (decision,) = episode["decisions"]
    assert (
        plan.choice in decision["text"]
        and plan.reason in decision["reason"]
        and ids[6] in decision["sources"]
    )
    assert episode["session_id"] == "first" and set(episode["sources"]) < set(ids)
    assert project.agent.get(f"/episodes/{episode['id']}") == episode


def test_the_idle_sweep_ends_a_task_after_thirty_minutes_and_no_sooner(project, later):
    project.agent.say(*dialogue(*EN.turns))
    for minutes, written in ((29, 0), (2, 1)):
        later(minutes=minutes)
        assert sweeps.run("idle_tasks").counts == {"tasks": written}
        work.drain()
        assert len(episodes(project.agent)) == written


def test_closing_twice_writes_one_episode(project):
    finish(project.agent, *EN.turns)
    assert project.agent.close(session_id="first")["job_status"] == "done"
    assert len(episodes(project.agent)) == 1


def test_a_later_task_links_to_the_earlier_and_closes_the_to_do_that_it_reports_done(project, plan):
    finish(project.agent, *plan.turns)
    finish(project.agent, "What wine goes with trout?", "A dry riesling.", session_id="wine")
    finish(project.agent, plan.report, "Good.", session_id="second")
    sequel, wine, first = episodes(project.agent)
    assert (sequel["continues"], wine["continues"]) == (first["id"], None)
    assert [(todo["done"], todo["closed_by"]) for todo in first["todos"]] == [(True, sequel["id"])]
    assert first["status"] == "open"


def test_a_later_decision_settles_the_open_question(project):
    finish(project.agent, *EN.turns)
    finish(
        project.agent, EN.resume, "Sure.", "We decided that Noor runs the night shift.", session_id="second"
    )
    assert [each["done"] for each in episodes(project.agent)[1]["open_questions"]] == [True]


@pytest.mark.parametrize("news", ["I haven't called the landlord about the keys.", "I called my mother."])
def test_a_to_do_stays_open_unless_it_is_reported_done(project, news):
    finish(project.agent, *EN.turns)
    finish(project.agent, EN.resume, "Sure.", news, session_id="second")
    assert not episodes(project.agent)[1]["todos"][0]["done"]


def test_an_edit_changes_what_it_names_and_ticking_everything_off_ends_the_episode(project):
    finish(project.agent, *EN.turns)
    (before,) = episodes(project.agent)
    path = f"/episodes/{before['id']}"
    after = project.agent.patch(path, title="The move", todos=[*before["todos"], "Buy pallets"])
    assert after["title"] == "The move" and after["todos"][0] == before["todos"][0]
    assert after["decisions"] == before["decisions"] and texts(after, "todos")[1] == "Buy pallets"
    assert project.agent.send("PATCH", path, title="x", version=before["version"]).status_code == 409
    assert project.agent.post(f"{path}/tick", index=1)["todos"][1]["done"]
    assert project.agent.send("POST", f"{path}/tick", index=2).status_code == 404
    assert project.agent.patch(path, status="done")["status"] == "done"
    assert episodes(project.agent, status="open") == []


def test_a_bad_edit_names_its_field(project):
    finish(project.agent, *EN.turns)
    refused = project.agent.send(
        "PATCH", f"/episodes/{episodes(project.agent)[0]['id']}", todos=[{"txt": "x"}]
    )
    assert refused.status_code == 400 and refused.json()["error"]["field"].startswith("todos[0]")


def test_a_forgotten_episode_is_gone_and_is_not_written_again(project, make_project):
    finish(project.agent, *EN.turns)
    path = f"/episodes/{episodes(project.agent)[0]['id']}"
    assert make_project().admin.send("DELETE", path).status_code == 404
    project.agent.delete(path)
    project.agent.close(session_id="first")
    sweeps.run("summaries")
    work.drain()
    assert episodes(project.agent) == [] and len(project.agent.messages(session_id="first")) == len(EN.turns)


def test_forgetting_a_message_takes_its_lines_out_of_the_episode_and_the_snapshot(project, plan):
    ids = finish(project.agent, *plan.turns)
    assert plan.todo in json.dumps(project.agent.get("/snapshot", user_id="ida"), ensure_ascii=False)
    project.agent.delete(f"/messages/{ids[8]}")
    (episode,) = episodes(project.agent)
    assert (episode["todos"], episode["open_questions"], len(episode["decisions"])) == ([], [], 1)
    assert project.agent.get("/snapshot", user_id="ida")["episodes"] == []


def test_an_episode_goes_with_the_last_of_its_turns(project):
    ids = finish(project.agent, "Help me plan a trip to Oslo.", "Gladly.")
    project.agent.delete(f"/messages/{ids[0]}")
    assert episodes(project.agent) == []


def test_a_reworded_line_still_goes_with_its_turn(project):
    ids = finish(project.agent, *EN.turns)
    path = f"/episodes/{episodes(project.agent)[0]['id']}"
    project.agent.patch(path, todos=["Call the landlord about the keys on Monday", "Buy pallets"])
    project.agent.delete(f"/messages/{ids[8]}")
    assert texts(project.agent.get(path), "todos") == ["Buy pallets"]


def test_correcting_a_message_corrects_the_episode(project):
    ids = finish(project.agent, *EN.turns)
    project.agent.patch(f"/messages/{ids[8]}", content="I'll email the movers tomorrow.")
    assert texts(episodes(project.agent)[0], "todos") == ["I'll email the movers tomorrow."]


def test_a_number_in_an_episode_is_masked_whole_wherever_a_line_is_cut(project):
    for padding in range(0, 16, 3):
        opening = f"I need to arrange the delivery of {'x' * padding} the big sofa via +44 20 7946 0958 soon"
        finish(project.agent, opening, "Sure.", session_id=str(padding))
    assert "7946" not in json.dumps([(each["title"], each["goal"]) for each in episodes(project.agent)])
    assert all("7946 0958" in each["goal"] for each in episodes(project.admin))


def test_a_masked_line_sent_back_unchanged_keeps_its_number(project):
    finish(project.agent, "I need a plumber.", "Ok.", "I'll call +44 20 7946 0958 tomorrow.")
    (episode,) = episodes(project.agent)
    project.agent.patch(f"/episodes/{episode['id']}", todos=[{**episode["todos"][0], "done": True}])
    (todo,) = episodes(project.admin)[0]["todos"]
    assert todo["done"] and "7946 0958" in todo["text"]


def test_an_episode_is_as_guarded_as_the_turns_that_it_rests_on(project):
    turns = dialogue(*EN.turns)
    turns[6]["sensitivity"] = 3
    project.agent.say(*turns)
    project.agent.close()
    listed = project.agent.get("/episodes", user_id="ida")
    assert (listed["results"], listed["withheld"]) == ([], 1)
    assert len(episodes(project.admin)) == 1


def test_a_turn_with_a_short_life_is_not_kept_alive_by_the_episode(project):
    turns = dialogue(*EN.turns)
    turns[8]["ttl"] = 600
    project.agent.say(*turns)
    project.agent.close()
    assert "landlord" not in json.dumps(episodes(project.agent))


@pytest.mark.parametrize(
    "text", ["I'll ring supplier {n} tomorrow about the {pad} order.", "我明天给第{n}家打电话问{pad}。"]
)
def test_the_snapshot_stays_under_five_kilobytes(project, text):
    pad = "很长的订单" * 30 if "明天" in text else "very long " * 20
    for n in range(7):
        project.agent.state(f"key_{n}", f"{n} {pad}")
        turns = [turn for k in range(3) for turn in (text.format(n=f"{n}{k}", pad=pad), "Ok.")]
        finish(project.agent, f"Order {n}: {pad}", "Ok.", *turns, session_id=str(n), wait=False)
    response = project.agent.send("GET", "/snapshot", user_id="ida")
    snapshot = response.json()
    assert len(response.content) < 5000 and snapshot["truncated"] and snapshot["profile"]
    assert snapshot["episodes"][0]["title"].startswith("Order 6")
