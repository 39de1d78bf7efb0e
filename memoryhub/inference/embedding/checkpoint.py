"""Fetch a sentence-transformers model and convert it into the files that `LocalEncoder` loads."""

import json
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

import httpx2
import numpy as np
import safetensors
from huggingface_hub import hf_hub_download

from memoryhub.inference.embedding.errors import EmbedderUnavailable
from memoryhub.inference.embedding.graph import build_graph
from memoryhub.inference.embedding.tokenizing import GENERAL_FILE, PIECES_FILE

_FILES = ("config.json", "1_Pooling/config.json", "model.safetensors")
_FLOATS = {"F32": np.float32, "F16": np.float16}


def convert(model: str, folder: Path, progress: Callable[[str], None]) -> None:
    """Write the runtime form of `model`, a Hugging Face name or a folder, into `folder`."""
    progress(f"Fetching {model}")
    files = _locate(model)
    progress(f"Converting {model}")
    try:
        _write(files, folder)
    except (KeyError, ValueError, safetensors.SafetensorError) as error:
        raise EmbedderUnavailable(f"{model} is not a readable BERT or XLM-RoBERTa model: {error}") from error


def _locate(model: str) -> dict[str, Path]:
    files = {name: _fetch(model, name) for name in _FILES}
    try:
        return files | {PIECES_FILE: _fetch(model, PIECES_FILE)}
    except EmbedderUnavailable:
        return files | {GENERAL_FILE: _fetch(model, GENERAL_FILE)}


def _fetch(model: str, name: str) -> Path:
    if Path(model).is_dir():
        if not Path(model, name).is_file():
            raise EmbedderUnavailable(f"The model folder {model} has no {name}.")
        return Path(model, name)
    try:
        return Path(hf_hub_download(model, name))
    except (OSError, ValueError, httpx2.HTTPError) as error:
        cause = type(error).__name__
        raise EmbedderUnavailable(f"{name} of {model} could not be downloaded ({cause}).") from error


def _write(files: dict[str, Path], folder: Path) -> None:
    config = json.loads(files["config.json"].read_text())
    if config["model_type"] not in ("bert", "xlm-roberta"):
        raise ValueError(f"its type is {config['model_type']}")
    weights = _read_weights(files["model.safetensors"])
    # RoBERTa numbers positions from just after its padding token.
    first = 0 if config["model_type"] == "bert" else config["pad_token_id"] + 1
    positions = weights["embeddings.position_embeddings.weight"][first:]
    np.save(folder / "positions.npy", positions + weights["embeddings.token_type_embeddings.weight"][0])
    np.save(folder / "words.npy", weights["embeddings.word_embeddings.weight"].astype(np.float16))
    (folder / "graph.onnx").write_bytes(build_graph(weights, config).SerializeToString())
    vocabulary = PIECES_FILE if PIECES_FILE in files else GENERAL_FILE
    shutil.copyfile(files[vocabulary], folder / vocabulary)
    shutil.copyfile(files["1_Pooling/config.json"], folder / "pooling.json")


def _read_weights(path: Path) -> dict[str, np.ndarray]:
    tensors = safetensors.deserialize(path.read_bytes())
    return {name: _as_float32(tensor) for name, tensor in tensors if "F" in tensor["dtype"]}


def _as_float32(tensor: dict[str, Any]) -> np.ndarray:
    if tensor["dtype"] == "BF16":  # The upper half of a float32; NumPy has no such type.
        values = (np.frombuffer(tensor["data"], np.uint16).astype(np.uint32) << 16).view(np.float32)
    else:
        values = np.frombuffer(tensor["data"], _FLOATS[tensor["dtype"]]).astype(np.float32, copy=False)
    return values.reshape(tensor["shape"])
