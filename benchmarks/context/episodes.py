"""How many of a task's decisions, to-dos and open questions its episode has, and how many are wrong.

With --sample, the files hold dialogues with no labels, and each is printed with its lines, for judging.
"""

import argparse
import json
import random
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from benchmarks.context.agent import Agent, Json, scratch_agent
from memoryhub.core import outline as outlines
from memoryhub.core.outline import Said
from memoryhub.episodes.summarising.extractive import summarise
from memoryhub.episodes.summarising.reading import Rationed
from memoryhub.inference import reader

Writer = Callable[[str, Json], tuple[Json | None, list[str]]]
PARTS = ("decisions", "todos", "open_questions")
FOR_DEVELOPMENT = 30  # dialogues at the start of a file, which a sample leaves out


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


def through_hub(agent: Agent, person: str, task: Json) -> tuple[Json | None, list[str]]:
    ids = agent.say(person, "task", task["messages"])
    agent.close(person, "task")
    return next(iter(agent.episodes(person)), None), ids


def in_process(model: reader.Reader | None, person: str, task: Json) -> tuple[Json | None, list[str]]:
    said = [Said(str(at), turn["role"], turn["content"]) for at, turn in enumerate(task["messages"])]
    outline = summarise(said, Rationed(model))
    return outline.to_fields() if outline else None, [turn.id for turn in said]


def measure(write: Writer, path: Path) -> None:
    totals: dict[str, Counter[str]] = {part: Counter() for part in PARTS}
    for number, line in enumerate(path.read_text(encoding="utf-8").splitlines()):
        task = json.loads(line)
        episode, ids = write(f"{path.name}-{number}", task)
        for part in PARTS:
            totals[part] += score(task, episode, ids, part)
    for part, counts in {"decisions and to-dos": totals["decisions"] + totals["todos"], **totals}.items():
        right, labelled, written = counts["right"], counts["labelled"], counts["written"]
        print(
            f"{path.name} {part}: found {right}/{labelled} = {right / max(labelled, 1):.2f},"
            f" wrong {written - right}/{written} = {(written - right) / max(written, 1):.2f}"
        )


def sample(write: Writer, path: Path, seed: int, wanted: int, skip: int) -> None:
    """Prints dialogues in a random order until `wanted` lines are out. One with no lines is printed too."""
    dialogues = path.read_text(encoding="utf-8").splitlines()[FOR_DEVELOPMENT:]
    random.Random(seed).shuffle(dialogues)
    del dialogues[:skip]
    printed = sent = 0
    while printed < wanted and sent < len(dialogues):
        dialogue = json.loads(dialogues[sent])
        sent += 1
        episode, _ = write(dialogue["id"], {"messages": dialogue["turns"]})
        print(f"\n# {dialogue['id']}")
        for turn in dialogue["turns"]:
            print(f"{turn['role'][0].upper()}: {' '.join(turn['content'].split())}")
        for part in outlines.PARTS:
            for line in episode[part] if episode else ():
                printed += 1
                why = f" | because: {line['reason']}" if line.get("reason") else ""
                print(f"=> {printed}. [{part}{', done' if line.get('done') else ''}] {line['text']}{why}")
    print(f"\n{path.name}: {printed} lines from {sent} dialogues")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", type=Path, nargs="+")
    way = parser.add_mutually_exclusive_group()
    way.add_argument("--no-hub", action="store_true", help="summarise in this process, with the reader")
    way.add_argument("--rules-only", action="store_true", help="start no hub, and use no reader")
    parser.add_argument("--sample", type=int, metavar="SEED", help="print dialogues with their lines")
    parser.add_argument("--lines", type=int, default=100, help="how many lines a sample has")
    parser.add_argument("--skip", type=int, default=0, help="dialogues to pass over, in the seed's order")


def main(options: argparse.Namespace) -> None:
    with ExitStack() as stack:
        write: Writer = partial(in_process, None)
        if options.no_hub:
            reader.prepare()
            write = partial(in_process, reader.current())
        elif not options.rules_only:  # A default key would be refused a task about health or money.
            write = partial(through_hub, stack.enter_context(scratch_agent(clearance=3)))
        for path in options.files:
            if options.sample is None:
                measure(write, path)
            else:
                sample(write, path, options.sample, options.lines, options.skip)
