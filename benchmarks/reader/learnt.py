"""The facts that a running hub learns from other people's text, with no LLM and default settings.

The reader was trained on no row of these files. `sample` prints facts with their messages, to be judged.
"""

import argparse
import json
import random
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from benchmarks.context.agent import Agent, Json, scratch_agent
from benchmarks.reader import labelled
from memoryhub.language import sentences
from memoryhub.language.search_words import cue
from memoryhub.language.topics import keywords

_TURNS_A_PERSON = 25
_STATEMENTS = 300
_SAMPLE = 200
WHOLE = 0.9  # of a sentence's keywords, which a fact with its whole meaning has
# Turns to draw from each file, for a sample.
_SAMPLED = {
    "English": {"en-persuasion": 600, "en-counselchat": 40, "en-arena": 100, "en-multiwoz": 200},
    "Chinese": {"zh-tencent-chat": 1200, "zh-medical": 60, "zh-task-prompts": 50, "zh-crosswoz": 200},
}


def records(data: Path, name: str) -> list[Json]:
    return [json.loads(line) for line in (data / "speech" / f"{name}.jsonl").read_text().splitlines()]


def facts_of(agent: Agent, user_id: str, status: str = "current") -> list[Json]:
    asked = {"user_id": user_id, "status": status, "include_implicit": False, "limit": 200}
    return agent.client.get("/api/v1/facts", params=asked).raise_for_status().json()["results"]


def learnt_from(agent: Agent, label: str, texts: Sequence[str], *, together: int = 1) -> list[list[Json]]:
    """The facts of each text, even if a later one has replaced them. Each person says `together` texts."""
    found = defaultdict(list)
    for start in range(0, len(texts), together):
        user_id, numbered = f"{label}-{start}", list(enumerate(texts))[start : start + together]
        turns = [{"role": "user", "content": text, "metadata": {"number": n}} for n, text in numbered]
        agent.say(user_id, "chat", turns)
        for fact in facts_of(agent, user_id) + (facts_of(agent, user_id, "history") if together > 1 else []):
            found[fact["metadata"]["number"]].append(fact)
    return [found[number] for number in range(len(texts))]


def share_held(sentence: str, facts: Sequence[Json]) -> float:
    wanted = keywords(sentence)
    held = frozenset().union(*(keywords(fact["text"]) for fact in facts))
    return len(wanted & held) / len(wanted) if wanted else 0.0


def longmemeval(agent: Agent, data: Path, options: argparse.Namespace) -> None:
    answered, updated = [], []
    for record in records(data, "en-longmemeval"):
        turns = sorted((a for a in record["evidence"] if a["role"] == "user"), key=lambda a: a["occurred_at"])
        answer, is_update = str(record["answer"]).lower().rstrip("."), record["type"] == "knowledge-update"
        if not (is_update or record["type"] == "single-session-user"):
            continue
        if not any(answer in turn["content"].lower() for turn in turns):
            continue
        for turn in turns:
            agent.say(record["id"], turn["occurred_at"], [turn])
        current, history = (facts_of(agent, record["id"], status) for status in ("current", "history"))
        answered.append(any(answer in fact["text"].lower() for fact in current + history))
        older, newer = turns[0]["content"], turns[-1]["content"]
        if is_update and answer in newer.lower() and answer not in older.lower():
            is_current = any(answer in fact["text"].lower() for fact in current)
            stale = _about_the_same(older, f"{record['question']} {_sentence_with(newer, answer)}")
            kept = [fact for fact in current if fact["session_id"] == turns[0]["occurred_at"]]
            updated.append(is_current and share_held(stale, kept) < 0.5)
            if options.show and not updated[-1]:
                print(record["question"], answer, *(fact["text"] for fact in current), sep="\n    ")
    report("en-longmemeval: the answer is in a fact", answered)
    report("en-longmemeval: the newer value is current, and the older is not", updated)


def _sentence_with(text: str, answer: str) -> str:
    return next((text[a:b] for a, b in sentences(text) if answer in text[a:b].lower()), text)


def _about_the_same(text: str, subject: str) -> str:
    """The set does not give the older value, so its sentence is found by the words that it shares."""
    told = [text[start:end] for start, end in sentences(text)]
    return max(told, key=lambda each: (len(keywords(each) & keywords(subject)), not each.endswith("?")))


def prefeval(agent: Agent, data: Path, options: argparse.Namespace) -> None:
    texts = [record["preference"] for record in records(data, "en-prefeval")]
    found = learnt_from(agent, "prefeval", texts)
    whole = [share_held(text, facts) >= WHOLE for text, facts in zip(texts, found, strict=True)]
    report(f"en-prefeval: facts hold {WHOLE:.0%} of the preference's keywords", whole)


def chat(agent: Agent, data: Path, options: argparse.Namespace) -> None:
    """Those of `test/` come first. They were labelled after the thresholds' sets, and never looked at."""
    for name in labelled.DEVELOPMENT:
        messages = labelled.real(data, name, "test") + labelled.real(data, name)
        lasting = [each for each in messages if "L" in each.codes][:_STATEMENTS]
        found = learnt_from(agent, name, [each.laid_out()[0] for each in lasting])
        held = [
            max(share_held(line.text, facts) for line in message.lines if "L" in line.codes) > 0
            for message, facts in zip(lasting, found, strict=True)
        ]
        report(f"{name}: a turn's lasting statement is found", held)


def prompts(agent: Agent, data: Path, options: argparse.Namespace) -> None:
    for name in ("en-arena", "zh-task-prompts"):
        texts = [each["text"] for each in records(data, name) if not cue("first_person").search(each["text"])]
        report(f"{name}: no first person, and a fact", list(map(bool, learnt_from(agent, name, texts))))


def sample(agent: Agent, data: Path, options: argparse.Namespace) -> None:
    chance = random.Random(options.seed)
    for language, files in _SAMPLED.items():
        every = []
        for name, count in files.items():
            texts = chance.sample(list(user_turns(data, name)), count)
            together = 1 if name.endswith(("arena", "prompts")) else _TURNS_A_PERSON
            for text, facts in zip(texts, learnt_from(agent, name, texts, together=together), strict=True):
                every += [(name, text, fact) for fact in facts]
        print(f"# {language}: {min(_SAMPLE, len(every))} of {len(every)} facts")
        for number, (name, text, fact) in enumerate(chance.sample(every, min(_SAMPLE, len(every))), 1):
            print(
                f"{number}. [{name}] {fact['about']}/{fact['key']}: {fact['text']}\n    from {text[:400]!r}"
            )


def user_turns(data: Path, name: str) -> Iterator[str]:
    for record in records(data, name):
        turns = record.get("turns") or [{"role": "user", "content": record["text"]}]
        yield from (turn["content"] for turn in turns if turn["role"] == "user")


def report(title: str, outcomes: Sequence[bool]) -> None:
    print(f"{title}: {sum(outcomes) / len(outcomes):.3f} ({sum(outcomes)}/{len(outcomes)})", flush=True)


PARTS: dict[str, Callable[[Agent, Path, argparse.Namespace], None]] = {
    part.__name__: part for part in (longmemeval, prefeval, chat, prompts, sample)
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", type=Path, help="a folder made by `python -m benchmarks sources`")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS)[:-1])
    parser.add_argument("--seed", type=int, default=1, help="of the sample")
    parser.add_argument("--show", action="store_true", help="print the updates that were missed")


def main(options: argparse.Namespace) -> None:
    with scratch_agent(clearance=3) as agent:
        for name in options.only:
            PARTS[name](agent, options.data, options)
