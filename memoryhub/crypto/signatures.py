"""Ed25519 signatures over canonical JSON, for receipts and audit checkpoints."""

import base64
import json
from collections.abc import Mapping
from typing import Any

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey


def canonical(document: Any) -> bytes:
    return json.dumps(document, sort_keys=True, separators=(",", ":")).encode()


class Signer:
    def __init__(self, seed: bytes) -> None:
        self._key = Ed25519PrivateKey.from_private_bytes(seed)
        self.public_key = base64.b64encode(self._key.public_key().public_bytes_raw()).decode()

    def signed(self, document: Mapping[str, Any]) -> dict[str, Any]:
        """The document with a `signature` over all its other members."""
        return {**document, "signature": base64.b64encode(self._key.sign(canonical(document))).decode()}


def is_signed(document: Mapping[str, Any], public_key: str) -> bool:
    content = {name: value for name, value in document.items() if name != "signature"}
    try:
        key = Ed25519PublicKey.from_public_bytes(base64.b64decode(public_key))
        key.verify(base64.b64decode(document["signature"]), canonical(content))
    except (InvalidSignature, KeyError, TypeError, ValueError):
        return False
    return True
