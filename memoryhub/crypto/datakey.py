"""One person's or project's key, and everything derived from it."""

import hashlib
import hmac
import json
from collections.abc import Callable
from typing import Any
from uuid import UUID

import numpy as np
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from memoryhub.crypto import envelope

_ROUNDS = 3
_JOINT = 2  # the key version of an envelope that also needs its author's key. Their id follows it.
_ID_BYTES = 16


class DataKey:
    """`owner` names the project and person. It is bound into every envelope, with the field and row."""

    def __init__(self, secret: bytes, owner: str) -> None:
        self._secret = secret
        self._owner = owner
        self._cipher = AESGCM(self.derive("encryption"))
        self._lookup = self.derive("lookup")
        self._terms = hashlib.blake2b(key=self.derive("terms"), digest_size=8)
        self._rotations: dict[int, Rotation] = {}
        self.find_author: Callable[[UUID], DataKey] | None = None  # set on a space's key

    def derive(self, purpose: str) -> bytes:
        return hmac.digest(self._secret, purpose.encode(), "sha256")

    def seal(self, plaintext: bytes, field: str, row: UUID | str, author: UUID | None = None) -> bytes:
        """Encrypt for one place. `field` is "table.column".

        In a space, what is sealed for an `author` is lost with either key: the space's, or their own.
        """
        binding = self._binding(field, row)
        if author is None:
            return envelope.seal(self._cipher, plaintext, binding)
        return (
            envelope.seal(self._joint_cipher(author), plaintext, binding, key_version=_JOINT) + author.bytes
        )

    def unseal(self, sealed: bytes | memoryview, field: str, row: UUID | str) -> bytes:
        sealed, cipher = bytes(sealed), self._cipher
        if self.find_author and envelope.key_version_of(sealed) == _JOINT and len(sealed) > _ID_BYTES:
            sealed, author = sealed[:-_ID_BYTES], UUID(bytes=sealed[-_ID_BYTES:])
            cipher = self._joint_cipher(author)
        return envelope.unseal(cipher, sealed, self._binding(field, row))

    def seal_json(self, value: Any, field: str, row: UUID | str, author: UUID | None = None) -> bytes:
        text = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
        return self.seal(text.encode(), field, row, author)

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

    def _joint_cipher(self, author: UUID) -> AESGCM:
        assert self.find_author, "Only what is in a space has an author."
        authors_part = self.find_author(author).derive("shared words")
        return AESGCM(self.derive(f"encryption with {authors_part.hex()}"))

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
