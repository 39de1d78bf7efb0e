"""What masking costs a recall, what a memory costs to store, and what the embedding gate saves."""

import argparse
from dataclasses import replace
from pathlib import Path

import psycopg

from benchmarks.search.datasets import Conversation, load, of_typical_size
from benchmarks.search.systems import MemoryHub
from benchmarks.search.timing import in_turns
from memoryhub.language.gate import worth_a_vector
from support.hub import Hub, running_hub

_SIZES = """
    SELECT pg_total_relation_size('memoryhub_memory'), pg_total_relation_size('memoryhub_indexentry'),
        (SELECT count(*) FROM memoryhub_memory)
"""


def masking(hub: Hub, person: Conversation) -> None:
    """Every turn ends with a phone number, or with as much harmless text."""
    system, endings = (
        MemoryHub(hub, min_score=0),
        {"masked": "Call +1 415 555 01{:02}.", "clean": "Call me in {} minutes."},
    )
    for name, ending in endings.items():
        turns = [
            replace(turn, text=f"{turn.text} {ending.format(n % 100)}") for n, turn in enumerate(person.turns)
        ]
        system.store(Conversation(name, turns, []))
    reply, _ = system.client.send(
        "POST", "/api/v1/recall", {"user_id": "masked", "query": "call", "kinds": ["message"]}
    )
    if not reply["results"] or not all(result["masked"] for result in reply["results"]):
        raise RuntimeError("The phone numbers were not masked.")
    timed = {name: lambda query, name=name: system.ask(name, query).seconds for name in endings}
    found = in_turns(timed, [question.query for question in person.questions] * 2)
    print(
        f"Clean   {found['clean']}\n"
        f"Masked  {found['masked']}  {found['masked'].p50 / found['clean'].p50:.2f} times"
    )


def storage(hub: Hub, people: list[Conversation]) -> None:
    system = MemoryHub(hub)
    for person in people:
        system.store(person)
    turns = [turn for person in people for turn in person.turns]
    print(f"Bytes a memory, for {sum(len(turn.text.encode()) for turn in turns) // len(turns)} of text")
    with psycopg.connect(hub.database_url, autocommit=True) as connection:
        for state, command in (("as written", "VACUUM"), ("compacted", "VACUUM FULL")):
            connection.execute(f"{command} memoryhub_memory, memoryhub_indexentry")
            rows, index, count = connection.execute(_SIZES).fetchone()
            print(f"  {state}: {(rows + index) // count}, of which {index // count} are the search index")


def gate(path: Path) -> None:
    texts = [turn.text for person in load(path) for turn in person.turns]
    skipped = sum(not worth_a_vector(text) for text in texts)
    print(f"The gate skips {skipped} of {len(texts)} messages in {path.name} ({skipped / len(texts):.1%})")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", type=Path, nargs="+", help="the first is stored and timed")


def main(options: argparse.Namespace) -> None:
    files = options.files
    for path in files:
        gate(path)
    with running_hub() as hub:
        storage(hub, [of_typical_size(load(files[0]))])
        masking(hub, of_typical_size(load(files[0])))
