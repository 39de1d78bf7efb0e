import json

import pytest

from memoryhub.worker import work
from support.fixtures.llm import Status
from support.plans import PLANS, dialogue, episodes, finish

pytestmark = pytest.mark.usefixtures("keywords_only")
EN = PLANS["en"]
RECORD = {
    "title": "Warehouse move",
    "goal": "Choose how to move the warehouse.",
    "decisions": [{"text": "Move aisle by aisle.", "reason": "Shipping goes on.", "turns": [7]}],
    "open_questions": [{"text": "Who runs the night shift?", "reason": None, "turns": [9, 99]}],
    "todos": [{"text": "Get the keys from the owner.", "reason": None, "turns": [9]}],
    "rejected": [],
    "pitfalls": None,
}


@pytest.fixture
def summariser(llm):
    """Scripts the answers to requests for an episode. Requests for facts find none."""

    class Summariser:
        steps, asked = [RECORD], []

        def __call__(self, request):
            if request["response_format"]["json_schema"]["name"] != "episode":
                return {"facts": []}
            self.asked.append(json.loads(request["messages"][-1]["content"]))
            step = self.steps.pop(0) if len(self.steps) > 1 else self.steps[0]
            return step() if callable(step) else step

    llm.script(scripted := Summariser())
    return scripted


def test_an_llm_writes_the_episode_and_what_only_the_rules_found_stands(project, summariser):
    ids = finish(project.agent, *EN.turns)
    (episode,) = episodes(project.agent)
    assert (episode["method"], episode["title"]) == ("llm", "Warehouse move")
    assert [(each["text"], each["reason"], each["sources"]) for each in episode["decisions"]] == [
        ("Move aisle by aisle.", "Shipping goes on.", [ids[6]])
    ]
    assert [each["text"] for each in episode["rejected"]] == ["Plan C is too expensive."]


def test_the_llm_gets_masked_text_and_no_restricted_turn(project, summariser):
    secret = {"role": "user", "content": "The vault is behind the picture.", "sensitivity": 3}
    project.agent.say(*dialogue(*EN.turns), "Ring +44 20 7946 0958. My password is Maple-Otter-62", secret)
    project.agent.close()
    sent = json.dumps(summariser.asked)
    assert "night shift" in sent and not any(word in sent for word in ("7946", "Maple-Otter", "vault"))


@pytest.mark.parametrize(
    ("fault", "status"), [(Status(401), "failed"), (Status(503), "pending"), ("{", "pending")]
)
def test_when_the_llm_fails_the_extractive_episode_stands_and_the_job_says_so(
    project, summariser, fault, status
):
    summariser.steps = [fault]
    project.agent.say(*dialogue(*EN.turns))
    closed = project.agent.close()
    assert closed["job_status"] == status and project.agent.get(f"/jobs/{closed['job_id']}")["error"]
    assert [each["method"] for each in episodes(project.agent)] == ["extractive"]


def test_an_english_summary_of_a_chinese_task_is_not_stored(project, summariser):
    finish(project.agent, *PLANS["zh"].turns)
    assert summariser.asked[0]["language"] == "Chinese"
    assert [each["method"] for each in episodes(project.agent)] == ["extractive"]


def test_a_long_task_is_summarised_in_parts_and_a_retry_goes_on_from_the_part_that_failed(
    project, summariser, later
):
    filler = [f"Note {n}: " + "the racks are tall and grey. " * 90 for n in range(14)]
    summariser.steps = [RECORD, Status(429), RECORD]
    finish(project.agent, *EN.turns, *filler)
    later(seconds=5)
    work.drain()
    first, failed, again, *rest = summariser.asked
    assert "so_far" not in first and again["turns"] == failed["turns"]
    assert again["so_far"]["decisions"] == RECORD["decisions"]
    numbers = [turn["number"] for part in (first, again, *rest) for turn in part["turns"]]
    assert numbers == list(range(1, len(EN.turns) + len(filler) + 1))
    assert max(len(json.dumps(part)) for part in summariser.asked) < 24_000


def test_forgetting_a_turn_removes_the_llms_paraphrase_at_once_and_asks_again_without_it(project, summariser):
    summariser.steps = [{**RECORD, "goal": "Move, and see the owner about keys."}, {**RECORD, "todos": []}]
    ids = finish(project.agent, *EN.turns)
    project.agent.delete(f"/messages/{ids[8]}")
    (episode,) = episodes(project.agent)
    assert episode["method"] == "extractive" and "keys" not in json.dumps(episode)
    work.drain()
    assert (
        "landlord" not in json.dumps(summariser.asked[-1]) and episodes(project.agent)[0]["method"] == "llm"
    )


def test_what_the_person_changed_outlasts_a_later_summary(project, summariser, later):
    summariser.steps = [Status(503), RECORD]
    finish(project.agent, *EN.turns)
    project.agent.patch(f"/episodes/{episodes(project.agent)[0]['id']}", title="Mine", pitfalls=["No lift"])
    later(seconds=5)
    work.drain()
    (episode,) = episodes(project.agent)
    assert (episode["method"], episode["title"], episode["pitfalls"][0]["text"]) == ("llm", "Mine", "No lift")
