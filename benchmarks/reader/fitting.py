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
from memoryhub.inference.reader.answers import GROUPS, TOPICS, Chances
from memoryhub.inference.reader.passages import Passage
from memoryhub.language import HAN
from memoryhub.language.topics import keywords

_BATCH_TOKENS = 900
_STEP_SIZE, _STEP_SIZE_OF_HEADS = 1.2e-3, 4e-3
_WARM_UP = 40  # steps
_SENTENCES_A_BATCH = 40  # A mean over each batch would make the sentences of long messages count more.
_ANSWERS = (*Chances._fields, *TOPICS)
_WEIGHTS = torch.tensor([{"own": 1.5, "worth_keeping": 3.0}.get(name, 1.0) for name in _ANSWERS])
# The rare answers count more when they are true, or they would be slow to be learnt at all.
_COMMON = ("own", "worth_keeping", "lasting", "event", "plan", "about_others")
_WEIGHTS_WHEN_TRUE = torch.tensor([1.0 if name in _COMMON else 2.5 for name in _ANSWERS])
_PAIR_WEIGHT = 4.0
# An epoch mostly sees what is still got wrong: an example's chance is its last loss over this.
# The last sees everything, since hard cases alone skew the chances.
_HARD, _LEAST_CHANCE = 1.2, 0.12

Example = Message | Pair


@dataclass(frozen=True)
class Batch:
    passages: list[Passage]
    wanted: list[Line] | list[Pair]
    examples: list[Example]  # that each of `wanted` is from


def fit(
    tokenizer: Tokenizing, data: Path, epochs: int, out: Path, start_from: Path | None, speed: float
) -> None:
    torch.manual_seed(0)
    chance, network = random.Random(0), Network()
    if start_from:
        network.load_arrays(np.load(start_from))
    real, written = labelled.real_for_training(data), labelled.written()
    pairs = labelled.split_pairs("pairs")[0] + labelled.split_pairs("carries")[0]
    variations = labelled.Variations(real + written, chance)
    hardness: dict[Example, float] = {each: _HARD * (0.5 if each.codes else 0.15) for each in real}
    hardness |= {each: _HARD * (1 if each.codes else 0.5) for each in written} | dict.fromkeys(pairs, _HARD)
    thin = [*network.up, *network.down]
    heads = [network.marks, *network.sentence.parameters(), *network.pair.parameters()]
    heads += network.giveaway.parameters()
    optimiser = torch.optim.AdamW([{"params": thin}, {"params": heads}], weight_decay=0.05, fused=True)
    for epoch in range(epochs):
        began = time.monotonic()
        least = 1 if epoch == epochs - 1 else _LEAST_CHANCE
        seen = [each for each, loss in hardness.items() if chance.random() < max(least, loss / _HARD)]
        batches = _of_messages(tokenizer, [a for a in seen if isinstance(a, Message)], variations, chance)
        batches += _of_pairs(tokenizer, [a for a in seen if isinstance(a, Pair)], variations, chance)
        losses: dict[Example, float] = {}
        for step, batch in enumerate(chance.sample(batches, len(batches))):
            pace = min(epoch + (step + 1) / _WARM_UP, 1 - (epoch + step / len(batches)) / epochs)
            for group, size in zip(optimiser.param_groups, (_STEP_SIZE, _STEP_SIZE_OF_HEADS), strict=True):
                group["lr"] = size * pace * speed
            for example, loss in zip(batch.examples, _step(network, optimiser, batch), strict=True):
                losses[example] = max(loss, losses.get(example, 0))
        hardness |= {example: loss for example, loss in losses.items() if example in hardness}
        spent = time.monotonic() - began
        print(
            f"epoch {epoch + 1}: {len(seen)} examples, loss {np.mean([*losses.values()]):.2f}, {spent:.0f} s"
        )
        np.savez_compressed(out, **network.arrays())


def _step(network: Network, optimiser: torch.optim.Optimizer, batch: Batch) -> list[float]:
    losses = _losses(network, batch)
    (losses.sum() / _SENTENCES_A_BATCH).backward()
    torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
    optimiser.step()
    optimiser.zero_grad()
    return losses.tolist()


def _losses(network: Network, batch: Batch) -> torch.Tensor:
    if isinstance(batch.wanted[0], Pair):
        answers = torch.tensor([(pair.relation, pair.giveaway) for pair in batch.wanted]).T
        relation, giveaway = (
            functional.cross_entropy(scores, wanted, reduction="none")
            for scores, wanted in zip(network.of_pairs(batch.passages), answers, strict=True)
        )
        return _PAIR_WEIGHT * (relation + giveaway)
    scores, groups = network.of_sentences(batch.passages).split([len(_ANSWERS), len(GROUPS)], dim=1)
    answers = torch.tensor([line.answers for line in batch.wanted], dtype=torch.float32)
    filed = torch.tensor([labelled.UNKNOWN if line.group is None else line.group for line in batch.wanted])
    losses = functional.binary_cross_entropy_with_logits(
        scores, answers, _WEIGHTS, reduction="none", pos_weight=_WEIGHTS_WHEN_TRUE
    )
    return losses.sum(dim=1) + 0.5 * functional.cross_entropy(groups, filed, reduction="none")


def _of_messages(
    tokenizer: Tokenizing, messages: Sequence[Message], variations: labelled.Variations, chance: random.Random
) -> list[Batch]:
    every = []
    for message in messages:
        varied = variations.of(message)
        text, lines = varied.laid_out()
        for passage in passages.of_message(tokenizer, text, list(lines), varied.previous):
            every.append(Batch([passage], [lines[a] for a in passage.spans], [message] * len(passage.spans)))
    return _batched(every, chance)


def _of_pairs(
    tokenizer: Tokenizing, pairs: Sequence[Pair], variations: labelled.Variations, chance: random.Random
) -> list[Batch]:
    """With some statements paired at random, since most facts have nothing to do with a new one."""
    strangers = []
    for is_chinese in (False, True):
        alike = [pair for pair in pairs if bool(HAN.search(pair.later)) == is_chinese]
        changes = [pair for pair in alike if pair.relation > 1 or chance.random() < 0.15]
        giveaways = [pair for pair in alike if pair.giveaway > 0]
        for pair in chance.sample(alike, len(alike) * 2 // 5) if changes and giveaways else ():
            later = chance.choice(chance.choice((changes, giveaways))).later
            if not keywords(pair.earlier) & keywords(later):
                strangers.append(Pair(pair.earlier, later, relation=0, giveaway=0))
    varied = variations.of_statement
    every = [
        Batch([passages.of_pair(tokenizer, varied(pair.earlier), varied(pair.later))], [pair], [pair])
        for pair in (*pairs, *strangers)
    ]
    return _batched(every, chance)


def _batched(singles: Sequence[Batch], chance: random.Random) -> list[Batch]:
    """Passages of about one length go together, so that little is spent on padding."""
    batches = [Batch([], [], [])]
    for single in sorted(singles, key=lambda each: len(each.passages[0].ids) * chance.uniform(0.9, 1.1)):
        if sum(len(passage.ids) for passage in batches[-1].passages) >= _BATCH_TOKENS:
            batches.append(Batch([], [], []))
        batches[-1].passages.extend(single.passages)
        batches[-1].wanted.extend(single.wanted)
        batches[-1].examples.extend(single.examples)
    return batches
