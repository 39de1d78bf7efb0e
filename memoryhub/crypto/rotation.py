"""A secret rotation of vectors. Distances survive it; the embedder's own coordinates do not."""

import hashlib

import numpy as np

ROUNDS = 3


class Rotation:
    """Each round flips signs, permutes, and applies the (orthogonal) discrete Hartley transform."""

    def __init__(self, seed: bytes, dimension: int) -> None:
        # SHAKE rather than a NumPy generator, whose stream may change between releases.
        stream = hashlib.shake_256(seed + dimension.to_bytes(4, "big")).digest(ROUNDS * dimension * 9)
        split = ROUNDS * dimension
        bits = np.frombuffer(stream[:split], np.uint8).reshape(ROUNDS, dimension) & 1
        ranks = np.frombuffer(stream[split:], "<u8").reshape(ROUNDS, dimension)
        self._signs = bits.astype(np.int8) * 2 - 1
        self._orders = np.argsort(ranks, axis=1, kind="stable").astype(np.int32)

    def apply(self, vectors: np.ndarray) -> np.ndarray:
        for signs, order in zip(self._signs, self._orders, strict=True):
            spectrum = np.fft.fft((vectors * signs)[..., order], norm="ortho")
            vectors = spectrum.real - spectrum.imag
        return vectors.astype(np.float32)
