"""Prepare the reader once for the machine, and load it once for the process."""

import hashlib
import logging
import os
import threading
from collections.abc import Callable
from functools import cache
from pathlib import Path

import numpy as np
from filelock import FileLock

from memoryhub.inference.embedding import provider as embedders
from memoryhub.inference.embedding.choice import DEFAULT_MODEL, Choice, EmbedderUnavailable, is_off, threads
from memoryhub.inference.embedding.local_encoder import LocalEncoder
from memoryhub.inference.reader.model import Reader
from memoryhub.inference.reader.passages import FIRST_CHANGED_LAYER

logger = logging.getLogger(__name__)

WEIGHTS = Path(__file__).with_name("weights.npz")
WORD_WEIGHTS = WEIGHTS.with_name("word_weights.npz")
_IN_ENCODER = "encoder."
_loaded: dict[Choice, Reader] = {}
_loading = threading.Lock()


def current() -> Reader | None:
    """The reader, or None until some process has prepared it. Never uses the network."""
    base = _base()
    if base is None:
        return None
    return _loaded.get(base) or (_load(base) if _graph(base).exists() else None)


def is_wanted() -> bool:
    return _base() is not None


def prepare(progress: Callable[[str], None] = logger.info) -> None:
    """Download the base model and change its weights, unless that is done. Raises `EmbedderUnavailable`."""
    base = _base()
    if base is None or _graph(base).exists():
        return
    embedders.prepare_choice(base, progress)
    # Needed once for each machine, and a second of every process's start if imported above.
    from memoryhub.inference.embedding.checkpoint import changed_graph

    graph = _graph(base)
    draft = graph.with_suffix(".draft")
    try:
        with FileLock(graph.with_suffix(".lock")):
            if not graph.exists():
                progress("Preparing the reader")
                draft.write_bytes(changed_graph(base.model, _changes(), marked_layer=FIRST_CHANGED_LAYER))
                draft.rename(graph)
    except OSError as error:
        raise EmbedderUnavailable(f"The reader could not be written to {graph}: {error.strerror}.") from None


def _base() -> Choice | None:
    """The reader needs the default model, whichever one search uses. A folder may hold a copy of it."""
    model = os.environ.get("MEMORYHUB_READER_MODEL", "").strip()
    if model.lower() == "none" or (not model and is_off()):
        return None
    return Choice(model or DEFAULT_MODEL)


def _graph(base: Choice) -> Path:
    return embedders.folder_of(base) / f"reader-{_digest(WEIGHTS)}.onnx"


@cache
def _digest(weights: Path) -> str:
    return hashlib.sha256(weights.read_bytes()).hexdigest()[:12]


def _changes() -> dict[str, np.ndarray]:
    """What to add to each of the encoder's matrices. It is stored as the product of two thin ones."""
    weights = _weights(of_encoder=True)
    layers = (name.removesuffix(".up") for name in weights if name.endswith(".up"))
    return {f"{layer}.weight": weights[f"{layer}.up"] @ weights[f"{layer}.down"] for layer in layers}


def _weights(*, of_encoder: bool) -> dict[str, np.ndarray]:
    with np.load(WEIGHTS) as stored:
        names = (name for name in stored.files if name.startswith(_IN_ENCODER) == of_encoder)
        return {name: stored[name].astype(np.float32) for name in names}


def _load(base: Choice) -> Reader:
    graph = _graph(base)
    with _loading:
        if base not in _loaded:
            encoder = LocalEncoder(graph.parent, graph=graph.name, threads=threads())
            with np.load(WORD_WEIGHTS) as by_words:
                heads = {**_weights(of_encoder=False), **by_words}
            _loaded[base] = Reader(encoder, heads, _digest(WEIGHTS) + _digest(WORD_WEIGHTS))
        return _loaded[base]
