"""The share of each question's evidence that is in a context, beside keeping only the most recent turns.

python -m benchmarks.context.evidence PATH/locomo10.json
"""

import argparse
from itertools import accumulate, groupby
from pathlib import Path
from statistics import mean

from benchmarks.context.agent import Agent, scratch_agent
from benchmarks.search import datasets
from benchmarks.search.datasets import Conversation, Turn
from memoryhub import embedding
from memoryhub.rules import shapes, tokens
from memoryhub.rules.prompt import inert


def store(agent: Agent, conversation: Conversation) -> None:
    for session, turns in groupby(conversation.turns, key=lambda turn: turn.session):
        agent.say(conversation.user_id, session, [message(turn) for turn in turns])
        agent.close(conversation.user_id, session)


def message(turn: Turn) -> dict[str, str]:
    named = {"name": turn.name} if turn.name else {}
    return {
        "role": turn.role,
        "content": turn.text,
        "external_id": turn.id,
        "occurred_at": turn.occurred_at.isoformat(),
        **named,
    }


def measure(
    agent: Agent, conversation: Conversation, budget: int, count: tokens.Counter
) -> list[tuple[float, float, float]]:
    """For each question: evidence present, the same for the latest turns, and the share of tokens."""
    texts = {turn.id: inert(turn.text) for turn in conversation.turns}
    costs = list(
        accumulate(shapes.message_tokens(message(turn), count) for turn in reversed(conversation.turns))
    )
    recent = {
        turn.id for turn, cost in zip(reversed(conversation.turns), costs, strict=True) if cost <= budget
    }
    rows = []
    for question in (each for each in conversation.questions if each.evidence):
        reply = agent.post(
            "/context",
            user_id=conversation.user_id,
            session_id="new",
            query=question.query,
            max_tokens=budget,
        )
        assert reply["tokens"] <= budget
        present = mean(texts[each] in reply["prompt"] for each in question.evidence)
        rows.append(
            (present, mean(each in recent for each in question.evidence), reply["tokens"] / costs[-1])
        )
    return rows


def report(name: str, rows: list[tuple[float, float, float]]) -> None:
    present, recent, share = map(mean, zip(*rows, strict=True))
    print(
        f"{name}: {len(rows)} questions, context {present:.3f},"
        f" most recent turns {recent:.3f}, tokens {share:.1%}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--max-tokens", type=int, default=1500)
    options = parser.parse_args()
    embedding.prepare()
    embedder = embedding.current()
    count = tokens.with_subwords(embedder.count_tokens) if embedder else tokens.estimate
    everything = []
    with scratch_agent() as agent:
        for conversation in datasets.load(options.file):
            store(agent, conversation)
            rows = measure(agent, conversation, options.max_tokens, count)
            report(conversation.user_id, rows)
            everything += rows
    report("all", everything)


if __name__ == "__main__":
    main()
