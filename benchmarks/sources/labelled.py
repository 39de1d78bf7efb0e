"""Convert the sets whose questions are labelled with the turns that answer them."""

import hashlib
import re
import zlib
from collections import defaultdict
from datetime import date, datetime
from pathlib import Path

from dateutil.parser import parse

from benchmarks.sources.files import Record, read_json, read_json_lines

LOCOMO_CONVERSATIONS = ("conv-26", "conv-41", "conv-43", "conv-47", "conv-49")
LONGMEMEVAL_QUESTIONS = 239
# Model-labelled: for each person, a question's `question_key` and the messages that state its answer.
MEMORYBANK_EVIDENCE = Path(__file__).with_name("memorybank_evidence.json")


def locomo(conversations: Path) -> list[Record]:
    by_id = {each["sample_id"]: each for each in read_json(conversations)}
    return [by_id[name] for name in LOCOMO_CONVERSATIONS]


def memorybank(histories: Path, questions: Path) -> list[Record]:
    """Questions that have no label are left out."""
    asked = {name.strip(): queries for line in read_json_lines(questions) for name, queries in line.items()}
    evidence = read_json(MEMORYBANK_EVIDENCE)
    people = []
    for number, (name, person) in enumerate(read_json(histories).items(), 1):
        user_id = f"memorybank-{number:02}"
        sessions = [
            _session(user_id, date.fromisoformat(day), _messages(f"U{number}:D{day_number}", exchanges))
            for day_number, (day, exchanges) in enumerate(sorted(person["history"].items()), 1)
        ]
        queries = {question_key(query): query.strip() for query in asked[name.strip()]}
        if missing := evidence[user_id].keys() - queries.keys():
            raise ValueError(f"{user_id} lacks the labelled questions {', '.join(sorted(missing))}")
        labelled = [{"query": queries[key], "evidence": ids} for key, ids in evidence[user_id].items()]
        people.append({"user_id": user_id, "sessions": sessions, "questions": labelled})
    return people


def question_key(query: str) -> str:
    return hashlib.sha256(query.strip().encode()).hexdigest()[:8]


def madial(memories: Path, dialogues: Path) -> list[Record]:
    """A memory becomes a message. A dialogue, up to its first tested reply, becomes a question."""
    days: dict[int, dict[date, list[Record]]] = defaultdict(lambda: defaultdict(list))
    for line in read_json_lines(memories):
        for key, memory in line.items():
            message = {"external_id": f"M{key}", "role": "user", "content": memory["event"].strip()}
            days[memory["user-id"]][parse(memory["time"], yearfirst=True).date()].append(message)

    questions = defaultdict(list)
    for dialogue in read_json_lines(dialogues):
        opening = "".join(dialogue["dialogue"][: dialogue["test-turn"][0]]).replace("<BOD>", "")
        query = re.sub(r"\s*<(\w+)>[:：]\s*", r"\n\1: ", opening).strip()
        evidence = [f"M{key}" for key in dialogue["relevant-id"]]
        questions[dialogue["user-id"]].append({"query": query, "evidence": evidence})

    people = []
    for number in sorted(days):
        user_id = f"madial-{number}"
        sessions = [_session(user_id, day, messages) for day, messages in sorted(days[number].items())]
        people.append({"user_id": user_id, "sessions": sessions, "questions": questions[number]})
    return people


def longmemeval(oracle: Path) -> list[Record]:
    """Half of the questions, each with only the turns that its authors marked as holding the answer."""
    records = []
    for question in read_json(oracle):
        sessions = zip(question["haystack_dates"], question["haystack_sessions"], strict=True)
        evidence = [
            {"role": turn["role"], "content": turn["content"], "occurred_at": _utc(said_at)}
            for said_at, turns in sessions
            for turn in turns
            if turn.get("has_answer")
        ]
        if evidence and _in_our_half(question["question_id"].removesuffix("_abs")):
            records.append(
                {
                    "id": question["question_id"],
                    "type": question["question_type"],
                    "asked_at": _utc(question["question_date"]),
                    "question": question["question"],
                    "answer": str(question["answer"]),
                    "evidence": sorted(evidence, key=lambda turn: turn["occurred_at"]),
                }
            )
    # Questions marked `_abs` have no answer and are not scored, so they are the first to be cut.
    records.sort(key=lambda record: record["id"].endswith("_abs"))
    return records[:LONGMEMEVAL_QUESTIONS]


def prefeval(*topics: Path) -> list[Record]:
    records = [
        {
            "id": f"{topic.stem}-{number}",
            "topic": topic.stem,
            "preference": row["preference"],
            "question": row["question"],
        }
        for topic in topics
        for number, row in enumerate(read_json(topic))
    ]
    return [record for record in records if _in_our_half(record["id"])]


def _in_our_half(record_id: str) -> bool:
    return zlib.crc32(record_id.encode()) % 2 == 0


def _messages(prefix: str, exchanges: list[Record]) -> list[Record]:
    turns = []
    for exchange in exchanges:
        turns += [("user", exchange["query"]), ("assistant", exchange["response"])]
    return [
        {"external_id": f"{prefix}:{number}", "role": role, "content": text.strip()}
        for number, (role, text) in enumerate(turns, 1)
    ]


def _session(user_id: str, day: date, messages: list[Record]) -> Record:
    """The Chinese sets give only the day, so a session takes place at noon in China."""
    return {"session_id": f"{user_id}-{day}", "occurred_at": f"{day}T12:00:00+08:00", "messages": messages}


def _utc(written: str) -> str:
    moment = datetime.strptime(f"{written} +0000", "%Y/%m/%d (%a) %H:%M %z")
    return moment.strftime("%Y-%m-%dT%H:%M:%SZ")
