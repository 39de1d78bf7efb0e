"""Runs the reader."""

import hashlib
import json
import threading
from collections.abc import Mapping

import numpy as np

from memoryhub.inference.embedding.local_encoder import LocalEncoder
from memoryhub.inference.reader import passages
from memoryhub.inference.reader.answers import GROUPS, TOPICS, Chances, Judged, Relation
from memoryhub.inference.reader.passages import Passage
from memoryhub.language import sentences

_RECENT = 256


class Reader:
    """Thread-safe. `heads` are the weights that lie outside the encoder."""

    def __init__(self, encoder: LocalEncoder, heads: Mapping[str, np.ndarray]) -> None:
        self._encoder = encoder
        self._heads = heads
        # Several steps of a job read the same message. Only offsets and chances are kept, under a hash.
        self._recent: dict[bytes, list[Judged]] = {}
        self._lock = threading.Lock()

    def read(self, text: str, previous: str = "") -> list[Judged]:
        """The sentences of a message, in order. `previous` is the other side's turn before it."""
        key = hashlib.blake2b(json.dumps([text, previous]).encode()).digest()
        with self._lock:
            judged = self._recent.get(key)
        if judged is None:
            judged = self._read(text, previous)
            with self._lock:
                self._recent[key] = judged
                if len(self._recent) > _RECENT:
                    del self._recent[next(iter(self._recent))]
        return judged

    def _read(self, text: str, previous: str) -> list[Judged]:
        judged = []
        for passage in passages.of_message(self._encoder.tokenizer, text, sentences(text), previous):
            scores = self._head("sentence", self._pooled(passage))
            judged += [_judged(span, row) for span, row in zip(passage.spans, scores, strict=True)]
        return judged

    def compare(self, earlier: str, later: str) -> Relation:
        first, second = self._pooled(passages.of_pair(self._encoder.tokenizer, earlier, later))
        scores = self._head("pair", np.concatenate([first, second, first * second]))
        odds = np.exp(scores - scores.max())
        return Relation(*(odds / odds.sum()).tolist())

    def _pooled(self, passage: Passage) -> np.ndarray:
        states = self._encoder.states(passage.ids, marks=passage.marks() @ self._heads["marks"])
        return np.stack([states[start:end].mean(axis=0) for start, end in passage.parts])

    def _head(self, name: str, pooled: np.ndarray) -> np.ndarray:
        return pooled @ self._heads[f"{name}.weight"].T + self._heads[f"{name}.bias"]


def _judged(span: tuple[int, int], scores: np.ndarray) -> Judged:
    chances = ((1 + np.tanh(scores[: -len(GROUPS)] / 2)) / 2).tolist()
    topics = dict(zip(TOPICS, chances[-len(TOPICS) :], strict=True))
    group = GROUPS[int(scores[-len(GROUPS) :].argmax())]
    return Judged(*span, Chances(*chances[: -len(TOPICS)]), topics, group)
