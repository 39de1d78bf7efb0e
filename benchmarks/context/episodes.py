"""How many of a task's decisions, to-dos and open questions its episode has, and how many are wrong.

python -m benchmarks.context.episodes benchmarks/data/tasks-b.en.jsonl benchmarks/data/tasks-b.zh.jsonl
"""

import argparse
import json
from collections import Counter
from pathlib import Path

from benchmarks.context.agent import Agent, Json, scratch_agent

PARTS = ("decisions", "todos", "open_questions")


def score(task: Json, episode: Json | None, ids: list[str], part: str) -> Counter[str]:
    """A line is right if it quotes a message that has a label of its kind. One label answers for one line."""
    labelled = [ids[label["message"]] for label in task[part]]
    lines = episode[part] if episode else []
    counts = Counter(labelled=len(labelled), written=len(lines))
    for line in lines:
        if match := next((source for source in line["sources"] if source in labelled), None):
            labelled.remove(match)
            counts["right"] += 1
    return counts


def measure(agent: Agent, path: Path) -> dict[str, Counter[str]]:
    totals: dict[str, Counter[str]] = {part: Counter() for part in PARTS}
    for number, line in enumerate(path.read_text(encoding="utf-8").splitlines()):
        task, person = json.loads(line), f"{path.name}-{number}"
        ids = agent.say(person, "task", task["messages"])
        agent.close(person, "task")
        episode = next(iter(agent.episodes(person)), None)
        for part in PARTS:
            totals[part] += score(task, episode, ids, part)
    return {"decisions and to-dos": totals["decisions"] + totals["todos"], **totals}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", type=Path, nargs="+")
    files = parser.parse_args().files
    with scratch_agent(clearance=3) as agent:  # or a task about health or money would be withheld
        for path in files:
            for part, counts in measure(agent, path).items():
                right, labelled, written = counts["right"], counts["labelled"], counts["written"]
                print(
                    f"{path.name} {part}: found {right}/{labelled} = {right / max(labelled, 1):.2f},"
                    f" wrong {written - right}/{written} = {(written - right) / max(written, 1):.2f}"
                )


if __name__ == "__main__":
    main()
