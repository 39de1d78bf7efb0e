"""What a real LLM adds to the rules, on labelled messages, through a running hub.

It uses the endpoint that MEMORYHUB_LLM_BASE_URL and MEMORYHUB_LLM_MODEL name.
"""

import argparse
import json
import os
from collections import Counter
from pathlib import Path
from typing import Any

import httpx

from benchmarks.fact_extraction import agrees
from memoryhub.facts.extraction import Statement, proposals
from support.hub import ALL_SCOPES, running_hub


def learn(client: httpx.Client, user_id: str, row: dict[str, Any]) -> tuple[str, list[Statement]]:
    """The job's status after one try, and the facts that came from the LLM."""
    before = [{"role": "assistant", "content": row["previous"]}] if "previous" in row else []
    messages = [*before, {"role": "user", "content": row["text"]}]
    request = {"user_id": user_id, "session_id": "main", "messages": messages, "wait": True}
    status = client.post("/api/v1/messages", json=request).raise_for_status().json()["job_status"]
    facts = client.get("/api/v1/facts", params={"user_id": user_id}).json()["results"]
    theirs = (proposals.STATED_CONFIDENCE, proposals.INFERRED_CONFIDENCE)
    return status, [
        Statement(f["key"], f["value"], "", f["about"]) for f in facts if f["confidence"] in theirs
    ]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path)
    parser.add_argument("--every", type=int, default=1, help="take every nth message")
    parser.add_argument("--show", action="store_true")


def main(options: argparse.Namespace) -> None:
    rows = [json.loads(line) for line in options.file.read_text(encoding="utf-8").splitlines()][
        :: options.every
    ]
    tally: Counter[str] = Counter()
    settings = {name: value for name, value in os.environ.items() if name.startswith("MEMORYHUB_LLM_")}
    with (
        running_hub(env=settings) as hub,
        hub.client(hub.key(scopes=ALL_SCOPES, clearance=3), timeout=900) as client,
    ):
        for number, row in enumerate(rows):
            status, added = learn(client, f"p{number}", row)
            right = sum(any(agrees(fact, label) for label in row["facts"]) for fact in added)
            tally.update(
                {f"jobs {status}": 1, "added, labelled": right, "added, unlabelled": len(added) - right}
            )
            if options.show:
                print(row["text"], status, [(fact.about, fact.key, fact.value) for fact in added], flush=True)
        print(dict(tally), client.get("/api/v1/llm-usage").json()["results"])
