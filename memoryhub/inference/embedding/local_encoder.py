"""Run a converted model in this process."""

import json
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Protocol

import numpy as np
import onnxruntime
from sentencepiece import SentencePieceProcessor
from tokenizers import Tokenizer

from memoryhub.inference.parallel import in_parallel

PIECES_FILE = "sentencepiece.bpe.model"
GENERAL_FILE = "tokenizer.json"


class LocalEncoder:
    """Thread-safe. Each text is run alone, so its vector never depends on what it was sent with."""

    def __init__(self, folder: Path, *, graph: str = "graph.onnx", threads: int = 1) -> None:
        # Mapped, not read: processes share the table, and only the rows of words in use are paged in.
        self._words = np.asarray(np.load(folder / "words.npy", mmap_mode="r"))
        self._positions = np.load(folder / "positions.npy")
        self.tokenizer = load_tokenizer(folder)
        self._first_token = json.loads((folder / "pooling.json").read_text())["pooling_mode_cls_token"]
        self._session = _open_session(folder / graph, threads)

    def encode(self, texts: Sequence[str]) -> np.ndarray:
        return np.stack(in_parallel(self._encode_one, texts))

    def count_tokens(self, text: str) -> int:
        return len(self.tokenizer.ids(text))

    def states(self, ids: list[int], **more: np.ndarray) -> np.ndarray:
        """A row for each token. `more` are the graph's further inputs, if it has any."""
        inputs = {
            "words": self._words[ids].astype(np.float32),
            "positions": self._positions[: len(ids)],
            **more,
        }
        return self._session.run(None, {name: rows[None] for name, rows in inputs.items()})[0][0]

    def _encode_one(self, text: str) -> np.ndarray:
        tokens = self.tokenizer.ids(text)[: len(self._positions) - 2]
        states = self.states([self.tokenizer.start, *tokens, self.tokenizer.end])
        return states[0] if self._first_token else states.mean(axis=0)


def _open_session(path: Path, threads: int) -> onnxruntime.InferenceSession:
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    options.log_severity_level = 3
    # Higher levels fuse each sum with its normalisation, and the whole model then takes a quarter longer.
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    return onnxruntime.InferenceSession(str(path), options, providers=["CPUExecutionProvider"])


class Tokenizing(Protocol):
    start: int
    end: int

    def ids(self, text: str) -> list[int]:
        """The text's tokens, without the start and end marks."""


@cache
def load_tokenizer(folder: Path) -> Tokenizing:
    # Both read the multilingual vocabulary alike, but `tokenizers` holds 300 MB for it in each process.
    if (folder / PIECES_FILE).exists():
        return _Pieces(folder / PIECES_FILE)
    return _General(folder / GENERAL_FILE)


class _Pieces:
    """XLM-RoBERTa's numbering: four marks, then the SentencePiece ids moved up by one."""

    start, end, _unknown = 0, 2, 3

    def __init__(self, path: Path) -> None:
        self._processor = SentencePieceProcessor(model_file=str(path))

    def ids(self, text: str) -> list[int]:
        return [piece + 1 if piece else self._unknown for piece in self._processor.encode(text)]


class _General:
    def __init__(self, path: Path) -> None:
        self._tokenizer = Tokenizer.from_file(path).compile()
        self.start, self.end = self._tokenizer.encode("", padding=None).ids

    def ids(self, text: str) -> list[int]:
        return self._tokenizer.encode(text, add_special_tokens=False, padding=None, truncation=None).ids
