import subprocess
import sys

import pytest

from support.fixtures.examples import ROOT
from support.plans import PLANS


@pytest.fixture
def run(live_project, llm_server):
    """One run of the example agent, which is one session."""
    env = {
        "MEMORYHUB_URL": live_project.hub.url,
        "MEMORYHUB_API_KEY": live_project.agent.key,
        "OPENAI_API_KEY": "unused",
        "OPENAI_BASE_URL": llm_server.url,
        "OPENAI_MODEL": "scripted",
        "PYTHONPATH": f"{ROOT}/support/site",
    }

    def run(*lines):
        command = [sys.executable, ROOT / "examples" / "agent.py", "ida"]
        typed = "\n".join(lines)
        return subprocess.run(
            command, input=typed, env=env, capture_output=True, text=True, check=True
        ).stdout

    return run


@pytest.mark.parametrize(
    ("allergy", "detail", "sum_", "lunch", "question"),
    [
        (
            "maya's allergic to sesame. like epipen allergic",
            "the bike lock code is on the fridge",
            "whats 15% of 84",
            "is hummus ok for her lunchbox",
            "wheres the code for the bike lock",
        ),
        (
            "闺女对芝麻过敏 很严重那种",
            "车锁的备用钥匙贴在冰箱上",
            "84的15%是多少",
            "明天给她带麻酱凉面行不行",
            "车锁备用钥匙放哪了",
        ),
    ],
)
def test_what_was_said_in_one_run_reaches_the_model_in_the_next(
    run, llm_server, allergy, detail, sum_, lunch, question
):
    llm_server.script(*["OK."] * 5)
    run(allergy, detail, sum_)
    run(lunch)
    run(question)
    for_lunch, for_question = (request["messages"] for request in llm_server.requests[-2:])
    assert allergy in for_lunch[0]["content"] and sum_ not in for_lunch[0]["content"]
    assert for_lunch[1:] == [{"role": "user", "content": lunch}]
    assert detail in for_question[0]["content"]


@pytest.mark.parametrize("language", PLANS)
def test_the_example_agent_resumes_in_a_later_run(run, llm_server, language):
    plan = PLANS[language]
    llm_server.script(*plan.turns[1::2])
    assert run(*plan.turns[::2]).splitlines() == plan.turns[1::2]
    run(plan.resume)
    system, *window = llm_server.requests[-1]["messages"]
    assert plan.reason in system["content"] and window == [{"role": "user", "content": plan.resume}]


def test_the_example_in_the_docs_prints_what_it_promises(run_example):
    run_example("context.md")
