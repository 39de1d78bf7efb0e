"""What searching spaces beside a person's own memory costs, in evidence recall and in time.

The spaces hold real text by strangers, in the askers' language. Each passage has one vector.
"""

import argparse
from pathlib import Path
from statistics import mean, median

from benchmarks.search.datasets import Conversation, evidence_recall, of_typical_size
from benchmarks.search.haystacks import public_set
from benchmarks.search.systems import MemoryHub
from benchmarks.search.timing import in_turns
from support.hub import Hub, running_hub

SETS = ("en-prefeval", "locomo-dev", "zh-recall")
PROJECT = "benchmark"
PERSON = "typical"
_TIMED_QUERIES = 60
_WARM_QUERIES = 15


def beside_an_unrelated_space(hub: Hub, name: str, options: argparse.Namespace) -> None:
    """With no `min_score`, so that every index has ten results to offer."""
    data, people = str(options.data.resolve()), public_set(options.data, name)
    own_only = MemoryHub(hub, project=name, min_score=0)
    with_space = MemoryHub(hub, project=name, min_score=0, spaces=["shared"])
    hub.evaluate("benchmarks.filler.for_unrelated_space", data, name, options.size, options.unrelated)
    alone, beside = (_recalls(system, people, options.questions) for system in (own_only, with_space))
    print(
        f"{name}: evidence recall@10 of {len(alone)} questions, with {options.unrelated:,} unrelated passages"
    )
    _compare("answered in the person's own memory, without and with the space", alone, beside)

    hub.evaluate("benchmarks.filler.share_histories", data, name)
    alone, beside = (_recalls(with_space, people, options.questions, a) for a in ("newcomer", "colleague"))
    _compare(
        f"answered only in the space, without and with {options.size} memories of one's own", alone, beside
    )


def _recalls(system: MemoryHub, people: list[Conversation], most: int, asker: str = "") -> list[float]:
    """Each person asks their own questions, unless `asker` puts them to the copies in the space."""
    recalls = []
    for person in people:
        prefix = f"{person.user_id}/" if asker else ""
        for question in [each for each in person.questions if each.evidence][:most]:
            found = system.ask(asker or person.user_id, question.query).ids
            recalls.append(evidence_recall(question, [each.removeprefix(prefix) for each in found], 10))
    return recalls


def _compare(what: str, alone: list[float], beside: list[float]) -> None:
    print(
        f"  {what}: {mean(alone):.3f}  {mean(beside):.3f}  falls by {mean(alone) - mean(beside):.3f}",
        flush=True,
    )


def with_three_spaces(hub: Hub, queries: list[str], size: int) -> None:
    systems = {
        "alone": MemoryHub(hub, project=PROJECT),
        "with spaces": MemoryHub(hub, project=PROJECT, spaces=[f"small-{number}" for number in range(3)]),
    }
    timed = {name: lambda query, a=system: a.ask(PERSON, query).seconds for name, system in systems.items()}
    found = in_turns(timed, queries[:_TIMED_QUERIES])
    print(f"A person with {size:,} memories, and three spaces of the same size")
    for name, latency in found.items():
        print(f"  {name:12} {latency}  {latency.p50 / found['alone'].p50:.2f} times alone", flush=True)


def after_a_restart(hub: Hub, queries: list[str], size: int) -> None:
    """Another person's recall comes first, so that loading the embedder is not counted."""
    hub.stop()
    hub.start()
    MemoryHub(hub, project=PROJECT).ask("warm-up", "Hello")
    system = MemoryHub(hub, project=PROJECT, spaces=["large"], kinds=None)
    first, *later = (system.ask(PERSON, query).seconds for query in queries[: _WARM_QUERIES + 1])
    warm = median(later)
    print(f"A space of {size:,} passages, after a restart of every process and of PostgreSQL")
    print(
        f"  first {1000 * first:.0f} ms  warm {1000 * warm:.0f} ms  {first / warm:.2f} times warm", flush=True
    )


def timings(hub: Hub, options: argparse.Namespace) -> None:
    person = of_typical_size(public_set(options.data, "locomo-dev"))
    queries = [question.query for question in person.questions]
    data = str(options.data.resolve())
    hub.evaluate("benchmarks.filler.for_timed_spaces", PROJECT, data, options.size, options.large)
    with_three_spaces(hub, queries, min(options.size, len(person.turns)))
    after_a_restart(hub, queries, options.large)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parts = (*SETS, "timings")
    parser.add_argument("data", type=Path, help="the folder of public data")
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--size", type=int, default=600, help="of a person, and of each of three spaces")
    parser.add_argument("--questions", type=int, default=60, help="the most that each person asks")
    parser.add_argument("--unrelated", type=int, default=10_000)
    parser.add_argument("--large", type=int, default=100_000)


def main(options: argparse.Namespace) -> None:
    with running_hub() as hub:
        for part in options.only:
            if part == "timings":
                timings(hub, options)
            else:
                beside_an_unrelated_space(hub, part, options)
