"""One person's or project's key, and everything derived from it."""

import hashlib
import hmac
import json
from typing import Any
from uuid import UUID

import numpy as np
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from memoryhub.crypto import envelope

_ROUNDS = 3


class DataKey:
    """`owner` names the project and person. It is bound into every envelope, with the field and row."""

    def __init__(self, secret: bytes, owner: str) -> None:
        self._secret = secret
        self._owner = owner
        self._cipher = AESGCM(self.derive("encryption"))
        self._lookup = self.derive("lookup")
        self._terms = hashlib.blake2b(key=self.derive("terms"), digest_size=8)
        self._rotations: dict[int, Rotation] = {}

    def derive(self, purpose: str) -> bytes:
        return hmac.digest(self._secret, purpose.encode(), "sha256")

    def seal(self, plaintext: bytes, field: str, row: UUID | str) -> bytes:
        """Encrypt for one place. `field` is "table.column"."""
        return envelope.seal(self._cipher, plaintext, self._binding(field, row))

    def unseal(self, sealed: bytes | memoryview, field: str, row: UUID | str) -> bytes:
        return envelope.unseal(self._cipher, bytes(sealed), self._binding(field, row))

    def seal_json(self, value: Any, field: str, row: UUID | str) -> bytes:
        return self.seal(json.dumps(value, ensure_ascii=False, separators=(",", ":")).encode(), field, row)

    def unseal_json(self, sealed: bytes | memoryview, field: str, row: UUID | str) -> Any:
        return json.loads(self.unseal(sealed, field, row))

    def digest(self, purpose: str, *parts: str) -> bytes:
        """A keyed hash for look-ups and constraints. JSON framing tells ("ab", "c") from ("a", "bc")."""
        return hmac.digest(self._lookup, json.dumps([purpose, *parts]).encode(), "sha256")

    def term(self, term: str) -> int:
        state = self._terms.copy()
        state.update(term.encode())
        return int.from_bytes(state.digest(), "little")

    def rotate(self, vectors: np.ndarray) -> np.ndarray:
        dimension = vectors.shape[-1]
        if dimension not in self._rotations:
            self._rotations[dimension] = Rotation(self.derive("rotation"), dimension)
        return self._rotations[dimension].apply(vectors)

    def _binding(self, field: str, row: UUID | str) -> bytes:
        return f"{self._owner}|{field}|{row}".encode()


class Rotation:
    """A secret rotation of vectors. Distances survive it; the embedder's own coordinates do not.

    Each round flips signs, permutes, and applies the (orthogonal) discrete Hartley transform.
    """

    def __init__(self, seed: bytes, dimension: int) -> None:
        # SHAKE rather than a NumPy generator, whose stream may change between releases.
        stream = hashlib.shake_256(seed + dimension.to_bytes(4, "big")).digest(_ROUNDS * dimension * 9)
        split = _ROUNDS * dimension
        bits = np.frombuffer(stream[:split], np.uint8).reshape(_ROUNDS, dimension) & 1
        ranks = np.frombuffer(stream[split:], "<u8").reshape(_ROUNDS, dimension)
        self._signs = bits.astype(np.int8) * 2 - 1
        self._orders = np.argsort(ranks, axis=1, kind="stable").astype(np.int32)

    def apply(self, vectors: np.ndarray) -> np.ndarray:
        for signs, order in zip(self._signs, self._orders, strict=True):
            spectrum = np.fft.fft((vectors * signs)[..., order], norm="ortho")
            vectors = spectrum.real - spectrum.imag
        return vectors.astype(np.float32)
