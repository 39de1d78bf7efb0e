"""Fetch a sentence-transformers model and convert it into the files that `LocalEncoder` loads."""

import json
import shutil
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import httpx2
import numpy as np
import safetensors
from huggingface_hub import hf_hub_download
from onnx import ModelProto, NodeProto, TensorProto, helper, numpy_helper

from memoryhub.inference.embedding.choice import DEFAULT_MODEL, DEFAULT_REVISION, EmbedderUnavailable
from memoryhub.inference.embedding.local_encoder import GENERAL_FILE, PIECES_FILE

_FUSED = "com.microsoft"
# Seven bits, not eight: processors without VNNI add pairs of products in 16 bits, which would overflow.
_WEIGHT_RANGE = 63
_FILES = ("config.json", "1_Pooling/config.json", "model.safetensors")
_FIRST_TOKEN_MODES = ("cls", "cls_token")
_MEAN_MODES = ("mean", "mean_tokens", "mean_sqrt_len_tokens")  # alike once vectors have unit length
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


def changed_graph(model: str, changes: Mapping[str, np.ndarray], *, marked_layer: int) -> bytes:
    """The model's graph, with `changes` added to the weights that they name."""
    config, weights = read(model)
    for name, change in changes.items():
        if name not in weights or weights[name].shape != change.shape:
            raise EmbedderUnavailable(f"{model} is not a copy of {DEFAULT_MODEL}, which the reader needs.")
        weights[name] = weights[name] + change
    return _build_graph(weights, config, marked_layer).SerializeToString()


def read(model: str) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """The model's settings and weights."""
    config = json.loads(_fetch(model, "config.json").read_text())
    return config, _read_weights(_fetch(model, "model.safetensors"))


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
    revision = DEFAULT_REVISION if model == DEFAULT_MODEL else None
    try:
        return Path(hf_hub_download(model, name, revision=revision))
    except (OSError, ValueError, httpx2.HTTPError) as error:
        cause = type(error).__name__
        raise EmbedderUnavailable(f"{name} of {model} could not be downloaded ({cause}).") from error


def _write(files: dict[str, Path], folder: Path) -> None:
    config = json.loads(files["config.json"].read_text())
    if config["model_type"] not in ("bert", "xlm-roberta"):
        raise ValueError(f"its type is {config['model_type']}")
    first_token = _pools_first_token(json.loads(files["1_Pooling/config.json"].read_text()))
    weights = _read_weights(files["model.safetensors"])
    # RoBERTa numbers positions from just after its padding token.
    first = 0 if config["model_type"] == "bert" else config["pad_token_id"] + 1
    positions = weights["embeddings.position_embeddings.weight"][first:]
    np.save(folder / "positions.npy", positions + weights["embeddings.token_type_embeddings.weight"][0])
    np.save(folder / "words.npy", weights["embeddings.word_embeddings.weight"].astype(np.float16))
    (folder / "graph.onnx").write_bytes(_build_graph(weights, config).SerializeToString())
    vocabulary = PIECES_FILE if PIECES_FILE in files else GENERAL_FILE
    shutil.copyfile(files[vocabulary], folder / vocabulary)
    (folder / "pooling.json").write_text(json.dumps({"pooling_mode_cls_token": first_token}))


def _pools_first_token(pooling: dict[str, Any]) -> bool:
    """From version 5.4, sentence-transformers names the modes. Earlier ones save a flag for each."""
    flags = [name for name, is_on in pooling.items() if name.startswith("pooling_mode_") and is_on]
    modes = pooling.get("pooling_mode") or [flag.removeprefix("pooling_mode_") for flag in flags] or "mean"
    mode = modes if isinstance(modes, str) else " and ".join(modes)
    if mode not in (*_FIRST_TOKEN_MODES, *_MEAN_MODES):
        raise ValueError(f"it pools by {mode}, and only mean and cls are supported")
    return mode in _FIRST_TOKEN_MODES


def _read_weights(path: Path) -> dict[str, np.ndarray]:
    tensors = safetensors.deserialize(path.read_bytes())
    return {_usual_name(name): _as_float32(tensor) for name, tensor in tensors if "F" in tensor["dtype"]}


def _usual_name(name: str) -> str:
    """Some checkpoints have a layer norm under the names that TensorFlow gave it."""
    return name.replace("LayerNorm.gamma", "LayerNorm.weight").replace("LayerNorm.beta", "LayerNorm.bias")


def _as_float32(tensor: dict[str, Any]) -> np.ndarray:
    if tensor["dtype"] == "BF16":  # The upper half of a float32; NumPy has no such type.
        values = (np.frombuffer(tensor["data"], np.uint16).astype(np.uint32) << 16).view(np.float32)
    else:
        values = np.frombuffer(tensor["data"], _FLOATS[tensor["dtype"]]).astype(np.float32, copy=False)
    return values.reshape(tensor["shape"])


def _build_graph(
    weights: Mapping[str, np.ndarray], config: Mapping[str, Any], marked_layer: int | None = None
) -> ModelProto:
    """The encoder stack as an int8 ONNX graph, so that serving needs no PyTorch.

    It goes from `words` and `positions` (1 x tokens x width) to a state for each token. With
    `marked_layer`, it also takes `marks`, which are added to that layer's input.
    """
    builder = _Builder(weights, config)
    state = builder.add_and_normalise("words", "positions", "embeddings.LayerNorm")
    for layer in range(config["num_hidden_layers"]):
        if layer == marked_layer:
            state = builder.add(state, "marks")
        state = builder.layer(state, f"encoder.layer.{layer}")
    shape: list[int | str] = [1, "tokens", config["hidden_size"]]
    names = ["words", "positions", *([] if marked_layer is None else ["marks"]), state]
    *inputs, output = (helper.make_tensor_value_info(name, TensorProto.FLOAT, shape) for name in names)
    graph = helper.make_graph(builder.nodes, "encoder", inputs, [output], builder.constants)
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid(_FUSED, 1)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=9)


class _Builder:
    def __init__(self, weights: Mapping[str, np.ndarray], config: Mapping[str, Any]) -> None:
        self._weights = weights
        self._config = config
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []

    def layer(self, state: str, name: str) -> str:
        projections = [self._dense(state, f"{name}.attention.self.{p}") for p in ("query", "key", "value")]
        attended = self._node(
            "MultiHeadAttention", projections, num_heads=self._config["num_attention_heads"]
        )
        mixed = self._dense(attended, f"{name}.attention.output.dense")
        state = self.add_and_normalise(mixed, state, f"{name}.attention.output.LayerNorm")
        widened = self._node("Gelu", [self._dense(state, f"{name}.intermediate.dense")])
        narrowed = self._dense(widened, f"{name}.output.dense")
        return self.add_and_normalise(narrowed, state, f"{name}.output.LayerNorm")

    def add(self, left: str, right: str) -> str:
        return self._node("Add", [left, right], domain="")

    def add_and_normalise(self, left: str, right: str, name: str) -> str:
        gain, bias = (self._constant(self._weights[f"{name}.{part}"]) for part in ("weight", "bias"))
        inputs = [self.add(left, right), gain, bias]
        return self._node("LayerNormalization", inputs, domain="", epsilon=self._config["layer_norm_eps"])

    def _dense(self, state: str, name: str) -> str:
        matrix = self._weights[f"{name}.weight"].T
        scales = np.maximum(np.abs(matrix).max(axis=0), 1e-8) / _WEIGHT_RANGE
        rounded = np.round(matrix / scales).astype(np.int8)
        operands = (rounded, scales, np.zeros(len(scales), np.int8), self._weights[f"{name}.bias"])
        return self._node("DynamicQuantizeMatMul", [state, *map(self._constant, operands)])

    def _constant(self, value: np.ndarray) -> str:
        name = f"constant{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.ascontiguousarray(value), name))
        return name

    def _node(self, operator: str, inputs: list[str], domain: str = _FUSED, **attributes: Any) -> str:
        output = f"value{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [output], domain=domain, **attributes))
        return output
