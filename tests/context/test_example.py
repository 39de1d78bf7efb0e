import subprocess
import sys

from tests.context.plans import PLANS
from tests.harness.examples import ROOT


def test_the_example_agent_resumes_in_a_later_run(live_project, llm_server):
    plan, hub = PLANS["en"], live_project.hub
    env = {"MEMORYHUB_URL": hub.url, "MEMORYHUB_API_KEY": live_project.agent.key, "OPENAI_API_KEY": "unused"}
    env |= {"OPENAI_BASE_URL": llm_server.url, "OPENAI_MODEL": "scripted"}

    def run(*lines):
        command = [sys.executable, ROOT / "examples" / "agent.py", "ida"]
        typed = "\n".join(lines)
        return subprocess.run(
            command, input=typed, env=env, capture_output=True, text=True, check=True
        ).stdout

    llm_server.script(*plan.turns[1::2])
    assert run(*plan.turns[::2]).splitlines() == plan.turns[1::2]
    run(plan.resume)
    system, *window = llm_server.requests[-1]["messages"]
    assert plan.reason in system["content"] and window == [{"role": "user", "content": plan.resume}]


def test_the_example_in_the_docs_prints_what_it_promises(run_example):
    run_example("context.md")
