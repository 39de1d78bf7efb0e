"""Unit vectors on a scale that does not depend on the model behind them."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from memoryhub.inference.embedding.choice import Choice, EmbedderUnavailable
from memoryhub.language import LANGUAGES, language_of
from memoryhub.language.cues import language_file


class Encoder(Protocol):
    def encode(self, texts: Sequence[str]) -> np.ndarray: ...

    def count_tokens(self, text: str) -> int: ...


class Embedder:
    """Models put unrelated texts at a cosine of anything from 0 to 0.8, and each language in a corner of
    its own. Subtracting the language's centre, the mean vector of some everyday sentences, moves unrelated
    texts to about 0 for every model and brings translations together."""

    def __init__(self, choice: Choice, encoder: Encoder, centres: np.ndarray) -> None:
        self.dimension: int = centres.shape[1]
        self.id = f"{choice.name}/{self.dimension}"
        self.model = choice.model
        self.remote = bool(choice.base_url)
        self._choice = choice
        self._encoder = encoder
        self._centres = dict(zip(LANGUAGES, centres, strict=True))

    def embed(self, texts: Sequence[str], *, query: bool = False) -> np.ndarray:
        """One float32 unit row for each text. Raises `EmbedderUnavailable`."""
        if not texts:
            return np.empty((0, self.dimension), np.float32)
        prefix = self._choice.query_prefix if query else self._choice.passage_prefix
        vectors = _unit(self._encoder.encode([prefix + text for text in texts]))
        if vectors.shape[1] != self.dimension:
            raise EmbedderUnavailable(
                f"{self.model} now gives {vectors.shape[1]} dimensions, not {self.dimension}."
            )
        return _unit(vectors - np.stack([self._centres[language_of(text)] for text in texts]))

    def count_tokens(self, text: str) -> int:
        return self._encoder.count_tokens(text)


def measure_centres(choice: Choice, encoder: Encoder) -> np.ndarray:
    """One row for each of `LANGUAGES`."""
    samples = ([choice.passage_prefix + text for text in _everyday(language)] for language in LANGUAGES)
    return np.stack([_unit(encoder.encode(texts)).mean(axis=0) for texts in samples])


def _everyday(language: str) -> list[str]:
    return language_file("everyday", language)["sentences"]


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), np.float32(1e-9))
