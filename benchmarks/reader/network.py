"""The reader in PyTorch, which only training needs: the base model, fixed, with thin learned additions."""

from collections.abc import Mapping, Sequence

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from memoryhub.inference.embedding import checkpoint
from memoryhub.inference.embedding.choice import DEFAULT_MODEL
from memoryhub.inference.reader.answers import GROUPS, TOPICS, Chances, Giveaway, Relation
from memoryhub.inference.reader.passages import FIRST_CHANGED_LAYER, Mark, Passage

_RANK = 32
_DROPOUT = 0.1
_WORDS_LEFT_OUT = 0.05
_MATRICES = (
    *(f"attention.self.{name}" for name in ("query", "key", "value")),
    *("attention.output.dense", "intermediate.dense", "output.dense"),
)


class Network(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.config, weights = checkpoint.read(DEFAULT_MODEL)
        self.base = {name: torch.tensor(value) for name, value in weights.items()}
        self.layers = [f"encoder.layer.{number}" for number in range(self.config["num_hidden_layers"])]
        matrices = [f"{layer}.{matrix}" for layer in self.layers for matrix in _MATRICES]
        self.changed = matrices[FIRST_CHANGED_LAYER * len(_MATRICES) :]
        for name in (f"{matrix}.{part}" for matrix in matrices for part in ("weight", "bias")):
            self.base[name] = self.base[name].bfloat16()
        shapes = [self.base[f"{name}.weight"].shape for name in self.changed]
        self.down = nn.ParameterList(torch.randn(_RANK, inputs) / inputs**0.5 for _, inputs in shapes)
        self.up = nn.ParameterList(torch.zeros(outputs, _RANK) for outputs, _ in shapes)
        width = self.config["hidden_size"]
        self.marks = nn.Parameter(torch.randn(len(Mark), width) * 0.05)
        self.sentence = nn.Linear(width, len(Chances._fields) + len(TOPICS) + len(GROUPS))
        self.pair = nn.Linear(3 * width, len(Relation._fields))
        self.giveaway = nn.Linear(3 * width, len(Giveaway._fields))
        nn.init.constant_(self.sentence.bias, -3)
        nn.init.constant_(self.sentence.bias[:1], 3)

    def of_sentences(self, passages: Sequence[Passage]) -> torch.Tensor:
        return self.sentence(self._pooled(passages))

    def of_pairs(self, passages: Sequence[Passage]) -> tuple[torch.Tensor, torch.Tensor]:
        """The scores for a `Relation`, and for a `Giveaway`."""
        pooled = self._pooled(passages)
        first, second = pooled[0::2], pooled[1::2]
        both = torch.cat([first, second, first * second], dim=1)
        return self.pair(both), self.giveaway(both)

    def arrays(self) -> dict[str, np.ndarray]:
        """As the product loads them."""
        return {name: value.detach().half().numpy() for name, value in self._named().items()}

    def _named(self) -> dict[str, nn.Parameter]:
        named = {
            name: value for name, value in self.named_parameters() if not name.startswith(("up", "down"))
        }
        for name, down, up in zip(self.changed, self.down, self.up, strict=True):
            named |= {f"{name}.down": down, f"{name}.up": up}
        return named

    def load_arrays(self, arrays: Mapping[str, np.ndarray]) -> None:
        for name, value in self._named().items():
            if name in arrays:
                value.data = torch.tensor(arrays[name], dtype=torch.float32)

    def _pooled(self, passages: Sequence[Passage]) -> torch.Tensor:
        longest = -(-max(len(passage.ids) for passage in passages) // 4) * 4
        ids = torch.zeros(len(passages), longest, dtype=torch.long)
        marks = torch.zeros(len(passages), longest, len(Mark))
        present = torch.zeros(len(passages), 1, 1, longest, dtype=torch.bool)
        parts = []
        for row, passage in enumerate(passages):
            ids[row, : len(passage.ids)] = torch.tensor(passage.ids)
            marks[row, : len(passage.ids)] = torch.from_numpy(passage.marks())
            present[row, ..., : len(passage.ids)] = True
            parts += [(row * longest + start, row * longest + end) for start, end in passage.parts]
        means = torch.zeros(len(parts), ids.numel())
        for row, (start, end) in enumerate(parts):
            means[row, start:end] = 1 / (end - start)
        state, padding = self._embedded(ids), torch.where(present, 0, -1e4).bfloat16()
        for number, layer in enumerate(self.layers):
            if number == FIRST_CHANGED_LAYER:
                state = functional.dropout(state, _DROPOUT / 2) + (marks @ self.marks).bfloat16()
            state = self._layer(state, padding, layer)
        return functional.dropout(means @ state.flatten(0, 1).float(), _DROPOUT)

    def _embedded(self, ids: torch.Tensor) -> torch.Tensor:
        words = self.base["embeddings.word_embeddings.weight"][ids]
        words = words * (torch.rand(*ids.shape, 1) > _WORDS_LEFT_OUT)
        places = self.base["embeddings.position_embeddings.weight"][: ids.shape[1]]
        summed = words + places + self.base["embeddings.token_type_embeddings.weight"][0]
        return self._normalised(summed, "embeddings").bfloat16()

    def _layer(self, state: torch.Tensor, padding: torch.Tensor, layer: str) -> torch.Tensor:
        heads = (*state.shape[:2], self.config["num_attention_heads"], -1)
        query, key, value = (
            self._dense(state, f"{layer}.{matrix}").view(heads).transpose(1, 2) for matrix in _MATRICES[:3]
        )
        attended = (query @ key.mT * query.shape[-1] ** -0.5 + padding).softmax(-1) @ value
        mixed = self._dense(attended.transpose(1, 2).flatten(2), f"{layer}.attention.output.dense")
        state = self._normalised(state + mixed, f"{layer}.attention.output")
        widened = functional.gelu(self._dense(state, f"{layer}.intermediate.dense"))
        return self._normalised(state + self._dense(widened, f"{layer}.output.dense"), f"{layer}.output")

    def _dense(self, state: torch.Tensor, name: str) -> torch.Tensor:
        rows = state.flatten(0, 1)
        result = functional.linear(rows, self.base[f"{name}.weight"], self.base[f"{name}.bias"])
        if name in self.changed:
            place = self.changed.index(name)
            result.addmm_(rows @ self.down[place].bfloat16().T, self.up[place].bfloat16().T)
        return result.unflatten(0, state.shape[:2])

    def _normalised(self, state: torch.Tensor, name: str) -> torch.Tensor:
        gain, bias = (self.base[f"{name}.LayerNorm.{part}"] for part in ("weight", "bias"))
        return functional.layer_norm(state, gain.shape, gain, bias, self.config["layer_norm_eps"])
