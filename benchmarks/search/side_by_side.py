"""MemoryHub, mem0, Hindsight and BM25 on the same conversations, machine and embedding model."""

import argparse
import random
import time
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from statistics import mean

from benchmarks.search import chart, peers
from benchmarks.search.datasets import Conversation, Question, evidence_recall, load, of_typical_size
from benchmarks.search.systems import Bm25, MemoryHub, System
from benchmarks.search.timing import Latency, embedding_alone, in_turns
from support.hub import running_hub

Asked = Sequence[tuple[str, Question]]


def ingest(stores: Mapping[str, System], people: Sequence[Conversation]) -> None:
    """Each store takes a whole conversation in its turn."""
    seconds = dict.fromkeys(stores, 0.0)
    for store in stores.values():
        store.store(Conversation("warm-up", people[0].turns[:10], []))
    for person in people:
        for name, store in stores.items():
            start = time.perf_counter()
            store.store(person)
            seconds[name] += time.perf_counter() - start
    print("Turns stored a second, until searchable by vector")
    for name in stores:
        print(f"  {name:32} {sum(len(person.turns) for person in people) / seconds[name]:8.1f}", flush=True)


def speed(systems: Mapping[str, System], people: Sequence[Conversation]) -> dict[str, Latency]:
    person = of_typical_size(people)
    timed = {
        name: lambda query, s=system: s.ask(person.user_id, query).seconds for name, system in systems.items()
    }
    found = in_turns(
        timed | {"Embedding the query alone": embedding_alone}, [q.query for q in person.questions]
    )
    print(f"Latency, {len(person.turns)} memories, {len(person.questions)} queries")
    for name, latency in found.items():
        print(f"  {name:32} {latency}", flush=True)
    return found


def quality(name: str, system: System, asked: Asked, sample: Asked) -> tuple[float, Latency]:
    """Recall@10 on the sample, and the latency while answering."""
    answers = {each: system.ask(each[0], each[1].query) for each in asked}
    recalls = {each: evidence_recall(each[1], answer.ids, 10) for each, answer in answers.items()}
    sampled, latency = (
        mean(recalls[each] for each in sample),
        Latency.of([a.seconds for a in answers.values()]),
    )
    whole = f"{mean(recalls[each] for each in asked):.3f}" if len(asked) > len(sample) else "    -"
    print(f"  {name:32} {whole}  {sampled:.3f}  {latency}", flush=True)
    return sampled, latency


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("locomo", type=Path)
    parser.add_argument("peers", type=Path, help="holds the virtual environments `mem0` and `hindsight`")
    parser.add_argument("--sample", type=int, default=100, help="questions for the rerankers, which are slow")
    parser.add_argument("--one", action="store_true", help="only the conversation nearest to 600 turns")
    parser.add_argument("--chart", type=Path, help="an SVG file to write")


def main(options: argparse.Namespace) -> None:
    people = load(options.locomo)
    if options.one:
        people = [of_typical_size(people)]
    with ExitStack() as stack:
        hub = stack.enter_context(running_hub())
        qdrant, pgvector = (
            stack.enter_context(peers.mem0(options.peers, hub, s)) for s in ("qdrant", "pgvector")
        )
        hindsight = stack.enter_context(peers.hindsight(options.peers, hub))
        bm25 = Bm25()
        quick = {"MemoryHub": MemoryHub(hub, min_score=0), "mem0, pgvector": pgvector, "mem0, Qdrant": qdrant}
        ingest(quick | {"Hindsight": hindsight, "BM25": bm25}, people)
        quick |= {"Hindsight": hindsight.variant(rerank=False, budget="low")}
        latencies = speed(quick, people)
        cleared = {"MemoryHub, clearance 3": MemoryHub(hub, clearance=3, min_score=0), "BM25": bm25}
        slow = {
            "mem0, reranked": qdrant.reranking(),
            "Hindsight, reranked": hindsight.variant(rerank=True, budget="mid"),
        }
        points = _qualities(cleared | quick, slow, people, options.sample)
        if options.chart:
            shown = {
                name: (latencies.get(name, points[name][1]).p50, points[name][0]) for name in [*quick, *slow]
            }
            options.chart.write_text(chart.svg(shown))


def _qualities(
    quick: Mapping[str, System], slow: Mapping[str, System], people: Sequence[Conversation], size: int
) -> dict[str, tuple[float, Latency]]:
    asked = [(person.user_id, question) for person in people for question in person.questions]
    sample = [asked[n] for n in sorted(random.Random(0).sample(range(len(asked)), min(size, len(asked))))]
    print(f"Evidence recall@10 on all {len(asked)} questions, and on a sample of {len(sample)}")
    points = {name: quality(name, system, asked, sample) for name, system in quick.items()}
    return points | {name: quality(name, system, sample, sample) for name, system in slow.items()}
