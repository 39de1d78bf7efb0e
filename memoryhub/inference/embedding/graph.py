"""Turn a BERT-family checkpoint into an int8 ONNX graph, so that serving needs no PyTorch."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from onnx import ModelProto, NodeProto, TensorProto, helper, numpy_helper

_FUSED = "com.microsoft"
# Seven bits, not eight: processors without VNNI add pairs of products in 16 bits, which would overflow.
_WEIGHT_RANGE = 63


def build_graph(weights: Mapping[str, np.ndarray], config: Mapping[str, Any]) -> ModelProto:
    """The encoder stack, from `words` and `positions` (1 x tokens x width) to a state for each token."""
    builder = _Builder(weights, config)
    state = builder.add_and_normalise("words", "positions", "embeddings.LayerNorm")
    for layer in range(config["num_hidden_layers"]):
        state = builder.layer(state, f"encoder.layer.{layer}")
    shape: list[int | str] = [1, "tokens", config["hidden_size"]]
    words, positions, output = (
        helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)
        for name in ("words", "positions", state)
    )
    graph = helper.make_graph(builder.nodes, "encoder", [words, positions], [output], builder.constants)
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

    def add_and_normalise(self, left: str, right: str, name: str) -> str:
        gain, bias = (self._constant(self._weights[f"{name}.{part}"]) for part in ("weight", "bias"))
        epsilon = self._config["layer_norm_eps"]
        return self._node("SkipLayerNormalization", [left, right, gain, bias], epsilon=epsilon)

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

    def _node(self, operator: str, inputs: list[str], **attributes: Any) -> str:
        output = f"value{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [output], domain=_FUSED, **attributes))
        return output
