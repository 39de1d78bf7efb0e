"""The training loop."""

import random
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch.nn import functional

from benchmarks.reader import labelled
from benchmarks.reader.labelled import Line, Message, Pair
from benchmarks.reader.network import Network
from memoryhub.inference.embedding.local_encoder import Tokenizing
from memoryhub.inference.reader import passages
from memoryhub.inference.reader.answers import GROUPS
from memoryhub.inference.reader.passages import Passage

_BATCH_TOKENS = 1000
_STEP_SIZE = 1e-3
_EMPTY_SHARE = 0.35  # of the real messages with no label at all, which an epoch sees
_WEIGHTS = (1.5, 3.0)  # of `own` and `worth_keeping` in the loss; the other answers have 1
_PAIR_WEIGHT = 3.0


@dataclass(frozen=True)
class Batch:
    passages: list[Passage]
    wanted: list[Line] | list[Pair]


def fit(tokenizer: Tokenizing, data: Path, epochs: int, out: Path) -> None:
    torch.manual_seed(0)
    chance, network = random.Random(0), Network()
    real, written = labelled.real_for_training(data), labelled.written()
    pairs = labelled.split_pairs()[0]
    variations = labelled.Variations(real + written, chance)
    plan = []
    for _ in range(epochs):
        messages = [each for each in real if each.codes or chance.random() < _EMPTY_SHARE] + written
        batches = _of_messages(tokenizer, list(map(variations.of, messages)), chance)
        batches += _of_pairs(tokenizer, pairs, chance)
        plan.append(chance.sample(batches, len(batches)))
    optimiser = torch.optim.AdamW(network.parameters(), _STEP_SIZE, weight_decay=0.05, fused=True)
    steps = sum(map(len, plan))
    pace = torch.optim.lr_scheduler.LambdaLR(optimiser, lambda step: min((step + 1) / 60, 1 - step / steps))
    for epoch, batches in enumerate(plan, 1):
        began, losses = time.monotonic(), []
        for batch in batches:
            loss = _loss(network, batch)
            loss.backward()
            losses.append(loss.item())
            torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
            optimiser.step()
            optimiser.zero_grad()
            pace.step()
        print(f"epoch {epoch}: loss {np.mean(losses):.3f}, {time.monotonic() - began:.0f} s", flush=True)
        np.savez_compressed(out, **network.arrays())


def _loss(network: Network, batch: Batch) -> torch.Tensor:
    if isinstance(batch.wanted[0], Pair):
        relations = torch.tensor([pair.relation for pair in batch.wanted])
        scores = network.of_pairs(batch.passages)
        return _PAIR_WEIGHT * functional.cross_entropy(scores, relations, label_smoothing=0.03)
    scores = network.of_sentences(batch.passages)
    answers = torch.tensor([line.answers for line in batch.wanted], dtype=torch.float32)
    weights = torch.ones(answers.shape[1])
    weights[: len(_WEIGHTS)] = torch.tensor(_WEIGHTS)
    loss = functional.binary_cross_entropy_with_logits(
        scores[:, : -len(GROUPS)], answers, weights, reduction="sum"
    )
    groups = torch.tensor([-100 if line.group is None else line.group for line in batch.wanted])
    loss += 0.5 * functional.cross_entropy(scores[:, -len(GROUPS) :], groups, reduction="sum")
    return loss / 40  # about the sentences of a batch. A mean would make those of long messages count more.


def _of_messages(tokenizer: Tokenizing, messages: Sequence[Message], chance: random.Random) -> list[Batch]:
    every = []
    for message in messages:
        text, lines = message.laid_out()
        for passage in passages.of_message(tokenizer, text, list(lines), message.previous):
            every.append((passage, [lines[span] for span in passage.spans]))
    sizes = [len(passage.ids) for passage, _ in every]
    return [
        Batch([every[index][0] for index in chosen], [line for index in chosen for line in every[index][1]])
        for chosen in labelled.batches_of(sizes, _BATCH_TOKENS, chance)
    ]


def _of_pairs(tokenizer: Tokenizing, pairs: Sequence[Pair], chance: random.Random) -> list[Batch]:
    """With some of strangers' statements paired at random, since most facts have nothing to do with a new one."""
    strangers = []
    for pair in chance.sample(pairs, len(pairs) // 8):
        other = chance.choice(pairs)
        if pair.earlier.isascii() == other.later.isascii():
            strangers.append(Pair(0, pair.earlier, other.later))
    pairs = [*pairs, *strangers]

    def varied(text: str) -> str:
        return labelled.sloppy(text) if chance.random() < 0.2 else text

    every = [passages.of_pair(tokenizer, varied(pair.earlier), varied(pair.later)) for pair in pairs]
    return [
        Batch([every[index] for index in chosen], [pairs[index] for index in chosen])
        for chosen in labelled.batches_of([len(passage.ids) for passage in every], _BATCH_TOKENS, chance)
    ]
