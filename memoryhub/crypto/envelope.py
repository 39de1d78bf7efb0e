"""AES-256-GCM envelopes: format version (1 byte), key version (2), nonce (12), ciphertext and tag."""

import os
import struct

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

FORMAT = 1
_HEADER = struct.Struct(">BH")
_BODY = _HEADER.size + 12
_TAG = 16


class EnvelopeError(Exception):
    """The envelope is damaged, was moved from elsewhere, or belongs to another key."""


def seal(cipher: AESGCM, plaintext: bytes, binding: bytes, *, key_version: int = 1) -> bytes:
    header, nonce = _HEADER.pack(FORMAT, key_version), os.urandom(12)
    return header + nonce + cipher.encrypt(nonce, plaintext, header + binding)


def key_version_of(envelope: bytes) -> int:
    return int.from_bytes(envelope[1 : _HEADER.size])


def unseal(cipher: AESGCM, envelope: bytes, binding: bytes) -> bytes:
    if len(envelope) < _BODY + _TAG:
        raise EnvelopeError("The envelope is cut short.")
    if envelope[0] > FORMAT:
        raise EnvelopeError(
            f"The envelope has format {envelope[0]}, and this release reads up to {FORMAT}. "
            "Upgrade MemoryHub."
        )
    header, nonce = envelope[: _HEADER.size], envelope[_HEADER.size : _BODY]
    try:
        return cipher.decrypt(nonce, memoryview(envelope)[_BODY:], header + binding)
    except InvalidTag:
        raise EnvelopeError("The envelope does not open with this key in this place.") from None
