"""Histories for the sets that come without one: their turns, hidden among other people's real chat."""

import json
import random
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from itertools import groupby
from pathlib import Path
from typing import Any

from benchmarks.search.datasets import Conversation, Question, Turn, load

PUBLIC_SETS = ("locomo-dev", "zh-recall", "zh-recall-madial", "en-longmemeval", "en-prefeval")

# How many turns of each file go into one history. Fitting never sees `en-oasst`.
_AROUND_PREFERENCES = {"en-multiwoz": 40, "en-oasst": 40, "en-arena": 10, "en-persuasion": 30}
_AROUND_QUESTIONS = {"en-multiwoz": 120, "en-arena": 40, "en-persuasion": 70, "en-goemotions": 70}
_AROUND_REQUESTS: dict[str, dict[str, int]] = {
    "en": {"en-multiwoz": 40, "en-arena": 30, "en-persuasion": 25, "en-goemotions": 25},
    "zh": {"zh-crosswoz": 50, "zh-stard": 30, "zh-tatoeba": 40},
}
# The files that people wrote, and no model.
_BY_PEOPLE = {
    "en": ("arena", "counselchat", "goemotions", "multiwoz", "oasst", "persuasion", "stress"),
    "zh": ("cold", "crosswoz", "medical", "stard", "tatoeba", "tencent-chat", "weibo"),
}
_LONGEST_PASSAGE = 2_000
_PREFERENCES_A_PERSON = 20
_QUESTIONS_A_PERSON = 60
_TURNS_A_SESSION = 5
_LONGEST_REQUEST = 300
# A first day and a number of days. LongMemEval's turns are of 2023; preferences should not have faded.
_MOST_OF_2023 = (datetime(2023, 1, 1, 12, tzinfo=UTC), 330)
_RECENT_DAYS = (datetime.now(UTC) - timedelta(days=61), 60)


def public_set(data: Path, name: str) -> list[Conversation]:
    if name == "en-longmemeval":
        return _longmemeval(data)
    if name == "en-prefeval":
        return _prefeval(data)
    return load(data / f"{name}.json")


def among_real_chat(data: Path, person: Conversation) -> Conversation:
    """The person's sessions, with 120 turns of other people's between and within them."""
    chance = random.Random(person.user_id)
    others = _other_sessions(data, _AROUND_REQUESTS[person.language], chance)
    own = [list(turns) for _, turns in groupby(person.turns, lambda turn: turn.session)]
    for turns in own[::2]:
        _put_inside(chance.choice(others), turns, chance)
    return replace(person, turns=_in_time_order([*others, *own[1::2]]))


def unrelated_requests(data: Path, name: str, person: Conversation, count: int) -> list[Question]:
    """Real requests by other people. Nothing in the person's history is taken to bear on them."""
    said = {turn.text for turn in person.turns}
    texts = [each["text"] for each in _records(data, name) if len(each["text"]) <= _LONGEST_REQUEST]
    chosen = random.Random(person.user_id).sample([text for text in texts if text not in said], count)
    return [Question(text, frozenset(), "unrelated") for text in chosen]


def strangers_passages(data: Path, people: Sequence[Conversation], count: int) -> list[Turn]:
    """Real text in the people's language that is in none of their histories, in sessions of five."""
    language, chance = people[0].language, random.Random(0)
    texts = []
    for name in _BY_PEOPLE[language]:
        for record in _records(data, f"{language}-{name}"):
            texts += [turn["content"] for turn in record["turns"]] if "turns" in record else [record["text"]]
    texts = sorted(set(texts))
    chance.shuffle(texts)
    said = {turn.text for person in people for turn in person.turns}
    unsaid = [text for text in texts if text not in said and len(text) <= _LONGEST_PASSAGE]
    if len(unsaid) < count:
        raise ValueError(f"{count:,} passages are wanted, and there are only {len(unsaid):,}.")
    first_day, days = _MOST_OF_2023
    passages = []
    for number, text in enumerate(unsaid[:count]):
        session = number // _TURNS_A_SESSION
        day = first_day + timedelta(days=session % days)
        passages.append(Turn(f"stranger-{number}", f"strangers-{session}", "user", None, text, day))
    return passages


def _prefeval(data: Path) -> list[Conversation]:
    """The preferences are dealt out like cards, so that each person gets about one of each topic."""
    records = sorted(_records(data, "en-prefeval"), key=lambda record: record["topic"])
    count = -(-len(records) // _PREFERENCES_A_PERSON)
    people = []
    for number in range(count):
        chance, own = random.Random(number), records[number::count]
        sessions = _other_sessions(data, _AROUND_PREFERENCES, chance, _RECENT_DAYS)
        for record in own:
            turn = Turn(record["id"], "", "user", None, record["preference"], _RECENT_DAYS[0])
            _put_inside(chance.choice(sessions), [turn], chance)
        questions = [Question(record["question"], frozenset([record["id"]])) for record in own]
        people.append(Conversation(f"prefeval-{number}", _in_time_order(sessions), questions))
    return people


def _longmemeval(data: Path) -> list[Conversation]:
    """Each person has the turns of 60 questions. Those marked `_abs` have no answer, and are left out."""
    records = [record for record in _records(data, "en-longmemeval") if not record["id"].endswith("_abs")]
    count = -(-len(records) // _QUESTIONS_A_PERSON)
    people = []
    for number in range(count):
        sessions = _other_sessions(data, _AROUND_QUESTIONS, random.Random(number))
        questions = []
        for record in records[number::count]:
            turns = sorted(_evidence_turns(record), key=lambda turn: turn.occurred_at)
            sessions += [list(same) for _, same in groupby(turns, lambda turn: turn.session)]
            is_update = record["type"] == "knowledge-update" and len(turns) > 1
            update = (turns[0].id, turns[-1].id) if is_update else None
            evidence = frozenset(turn.id for turn in turns)
            questions.append(Question(record["question"], evidence, record["type"], update))
        people.append(Conversation(f"longmemeval-{number}", _in_time_order(sessions), questions))
    return people


def _evidence_turns(record: dict[str, Any]) -> Iterator[Turn]:
    for number, turn in enumerate(record["evidence"]):
        session = f"{record['id']} {turn['occurred_at']}"
        said_at = datetime.fromisoformat(turn["occurred_at"])
        yield Turn(f"{record['id']}/{number}", session, turn["role"], None, turn["content"], said_at)


def _other_sessions(
    data: Path, wanted: dict[str, int], chance: random.Random, period: tuple[datetime, int] = _MOST_OF_2023
) -> list[list[Turn]]:
    """Dialogues stay whole, and single turns are put together in fives. Each gets a day in the period."""
    talks: list[list[dict[str, str]]] = []
    for name, count in wanted.items():
        records = chance.sample(_records(data, name), count)
        if "turns" in records[0]:
            for record in records:
                talks.append(record["turns"][:count])
                count -= len(talks[-1])
        else:
            turns = [{"role": "user", "content": record["text"]} for record in records]
            talks += [turns[at : at + _TURNS_A_SESSION] for at in range(0, count, _TURNS_A_SESSION)]
    sessions = []
    for number, talk in enumerate(filter(None, talks)):
        day = period[0] + timedelta(days=chance.randrange(period[1]), minutes=number)
        sessions.append(
            [
                Turn(f"other-{number}/{at}", f"other-{number}", turn["role"], None, turn["content"], day)
                for at, turn in enumerate(talk)
            ]
        )
    return sessions


def _put_inside(session: list[Turn], turns: Sequence[Turn], chance: random.Random) -> None:
    place, first = chance.randrange(len(session) + 1), session[0]
    session[place:place] = [
        replace(turn, session=first.session, occurred_at=first.occurred_at) for turn in turns
    ]


def _in_time_order(sessions: Sequence[list[Turn]]) -> list[Turn]:
    return [turn for session in sorted(sessions, key=lambda each: each[0].occurred_at) for turn in session]


def _records(data: Path, name: str) -> list[dict[str, Any]]:
    with (data / "speech" / f"{name}.jsonl").open(encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]
