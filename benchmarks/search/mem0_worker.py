"""Runs in mem0's own environment: one JSON request a line in, one JSON reply a line out.

Time is taken here, around the library call, so mem0 pays for no transport.
"""

import json
import sys
import time
from typing import Any

import spacy
from fastembed import SparseTextEmbedding
from mem0 import Memory

RERANKED = 60


def answer(memory: Memory, request: dict[str, Any]) -> list[str]:
    if "turns" in request:
        for turn_id, text in request["turns"]:
            memory.add(text, user_id=request["user_id"], metadata={"turn": turn_id}, infer=False)
        return []
    # Its reranker only reorders what was already chosen.
    options = {"top_k": RERANKED, "rerank": True} if request["rerank"] else {"top_k": 10}
    found = memory.search(request["query"], filters={"user_id": request["user_id"]}, threshold=0, **options)
    return [result["metadata"]["turn"] for result in found["results"][:10]]


def main() -> None:
    replies, sys.stdout = sys.stdout, sys.stderr
    spacy.load("en_core_web_sm")  # Without it mem0 only warns, and searches worse.
    config, stop_words = json.loads(sys.stdin.readline())
    memory = Memory.from_config(config)
    if config["vector_store"]["provider"] == "qdrant":
        # The model that fastembed would download is only a list of stop words.
        encoder = SparseTextEmbedding("Qdrant/bm25", specific_model_path=".", stopwords=set(stop_words))
        memory.vector_store._bm25_encoder = encoder
    for line in sys.stdin:
        start = time.perf_counter()
        ids = answer(memory, json.loads(line))
        print(json.dumps([ids, time.perf_counter() - start]), file=replies, flush=True)


if __name__ == "__main__":
    main()
