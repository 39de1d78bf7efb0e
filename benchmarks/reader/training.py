"""Train the reader and write its weights into the package. Needs PyTorch: pip install '.[train]'."""

import argparse
from pathlib import Path

from memoryhub.inference.embedding import provider as embedders
from memoryhub.inference.embedding.choice import DEFAULT_MODEL, Choice
from memoryhub.inference.embedding.local_encoder import load_tokenizer
from memoryhub.inference.reader.provider import WEIGHTS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", type=Path, help="the folder of public data sets")
    parser.add_argument("--epochs", type=int, default=8)
    parser.add_argument("--out", type=Path, default=WEIGHTS)
    parser.add_argument("--speed", type=float, default=1.0, help="a factor on the step size")
    parser.add_argument("--start-from", type=Path, help="weights to go on from, as after adding labels")


def main(options: argparse.Namespace) -> None:
    from benchmarks.reader.fitting import fit  # The other benchmarks run without PyTorch.

    base = Choice(DEFAULT_MODEL)
    embedders.prepare_choice(base, print)
    fit(
        load_tokenizer(embedders.folder_of(base)),
        options.data,
        options.epochs,
        options.out,
        options.start_from,
        options.speed,
    )
