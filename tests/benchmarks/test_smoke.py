"""Every benchmark loads, and most run at a tiny size on the project's own data. No figure is judged.

Those that need a hub share one, because a start takes longer than any of these runs.
"""

import json
import re
from contextlib import nullcontext

import pytest

from benchmarks import against, console, devices, faults, portal
from benchmarks.__main__ import BENCHMARKS, main
from benchmarks.context import agent, loop
from benchmarks.search import scale
from benchmarks.search.datasets import OWN_DATA, load
from benchmarks.search.systems import JsonClient
from support.hub import ALL_SCOPES


@pytest.fixture
def hub(own_hub, monkeypatch):
    """Benchmarks wait until the whole database has no work left, so they are the first to use this hub."""
    for module in (agent, portal):
        monkeypatch.setattr(module, "running_hub", lambda: nullcontext(own_hub))
    return own_hub


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    """A folder laid out as `sources` makes it, with the first lines of the project's own files."""
    folder = tmp_path_factory.mktemp("data")
    for name, count in {"changes-b": 1, "tasks-a.en": 1, "facts-a.en": 10}.items():
        lines = (OWN_DATA / f"{name}.jsonl").read_text().splitlines(keepends=True)
        (folder / f"{name}.jsonl").write_text("".join(lines[:count]))
    people = json.loads((OWN_DATA / "recall-chat.json").read_text())[:2]
    for person in people:
        del person["sessions"][1:]
        said = {message["external_id"] for message in person["sessions"][0]["messages"]}
        answered = [each for each in person["questions"] if said.intersection(each["evidence"])]
        person["questions"] = answered[:2]
    (folder / "two-people.json").write_text(json.dumps(people))
    (folder / "locomo-dev.json").write_text(json.dumps(people[:1]))
    (folder / "speech").mkdir()
    requests = (OWN_DATA / "requests.en.txt").read_text().splitlines()[:5]
    records = "".join(json.dumps({"id": text, "text": text}) + "\n" for text in requests)
    for name in ("en-oasst", "en-persuasion", "en-longmemeval", "zh-task-prompts", "zh-tencent-chat"):
        (folder / f"speech/{name}.jsonl").write_text(records)
    return folder


@pytest.fixture
def run(data, capsys):
    def output_of(command):
        main([word.replace("DATA", str(data)) for word in command.split()])
        return capsys.readouterr().out

    return output_of


def test_the_list_names_every_benchmark(run):
    assert re.findall(r"(?m)^  (\S+) +\w", run("")) == list(BENCHMARKS)


def test_an_unknown_name_is_refused(run):
    with pytest.raises(SystemExit, match="no benchmark named speed"):
        run("speed")


@pytest.mark.parametrize("name", BENCHMARKS)
def test_a_benchmark_loads_and_explains_itself(name, capsys):
    with pytest.raises(SystemExit, match="0"):
        main([name, "--help"])
    assert f"usage: python -m benchmarks {name}" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("command", "printed"),
    [
        ("calibration --samples 300 --runs 1", "trait: median error"),
        ("destruction DATA/speech/en-oasst.jsonl", "| en-oasst.jsonl | 5 |"),
        ("episodes --rules-only DATA/tasks-a.en.jsonl", "decisions and to-dos: found"),
        ("essentials DATA", "of 5 turns marked"),
        ("facts DATA/facts-a.en.jsonl", "precision"),
        ("fuzz --inputs 10", "envelopes: 10 inputs"),
        ("import --door reader --megabytes 0", '"records": 20'),
        ("noise DATA/locomo-dev.json --draws 1", "keywords alone"),
    ],
)
def test_a_benchmark_that_needs_no_hub_runs(run, command, printed):
    assert printed in run(command)


@pytest.mark.parametrize(
    ("command", "printed"),
    [
        ("loop DATA --only locomo-dev", "evidence in the prompt"),
        ("corrections DATA/changes-b.jsonl", "quoted with the first turn"),
        ("portal --shapes mixed --rounds 1", "| Search |"),
    ],
)
def test_a_benchmark_that_needs_a_hub_runs(hub, run, monkeypatch, command, printed):
    monkeypatch.setattr(loop, "_UNRELATED_A_SET", 1)
    monkeypatch.setattr(portal, "SIZES", (10, 20))
    monkeypatch.setattr(portal, "_WARM_UP", 0)
    assert printed in run(command)


def test_against_times_each_call_of_the_loop(hub, data, monkeypatch):
    monkeypatch.setattr(against, "_WARM_UP", 0)
    agents, (person,) = {"this": agent.Agent(hub.client(hub.key("against")))}, load(data / "locomo-dev.json")
    assert against.storing_times(agents, person).keys() == {"this"}
    assert len(against.loop_times(agents, person)) == 4


def test_faults_accounts_for_a_writers_messages(hub):
    writer = faults.Writer(hub.client(hub.key("faults")), "writer", "Idempotency-Key")
    assert writer.send(["I keep bees", "I keep hens"], 0)
    writer.acknowledged += [["I keep bees", "I keep hens"], ["never sent"]]
    assert faults.faults_in(writer)["lost"] == 1
    assert len(faults.leftovers(hub)) == 3
    assert all(faults.is_at_work(hub, name) for name in faults.VICTIMS)


def test_filled_turns_are_recalled_as_an_exhaustive_search_finds_them(hub, data):
    bench = scale.Bench(hub, data / "two-people.json")
    person = bench.source.user_id
    hub.evaluate(
        "benchmarks.filler.for_scale", scale.PROJECT, str(data / "two-people.json"), person, {"large": 50}
    )
    query = bench.queries[0]
    (exact,) = hub.evaluate("benchmarks.search.exhaustive.best_ten", scale.PROJECT, "large", [query])
    assert bench.system.ask("large", query).ids[0] == exact[0]


def test_a_pull_brings_none_of_the_filled_memories(hub):
    key = hub.key(devices.PROJECT, scopes=ALL_SCOPES)
    address = devices.grown(hub, hub.client(key), ["ok"], 110)
    assert JsonClient(hub.port, key).send("GET", address)[0]["changes"] == []


def test_filled_facts_are_ones_that_fade(hub):
    hub.evaluate("benchmarks.filler.for_decay", 2, 5)
    assert hub.count("memoryhub_memory WHERE implicit AND state = 'active' AND position = 4") == 2


def test_every_console_page_opens_on_a_filled_project(hub):
    opened = console.sign_in(hub, hub.evaluate("benchmarks.filler.for_console", 100, 40))
    for name in console.PAGES:
        opened.seconds(name)  # raises unless the page opens with no error
    assert opened.export("csv").startswith("| csv |")
