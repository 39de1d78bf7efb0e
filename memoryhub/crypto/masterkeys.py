"""The master key. During a rotation there are several, newest first, separated by commas or lines."""

import base64
import hashlib
import os
from pathlib import Path

from memoryhub.crypto.keystore import KeyStoreError


def generate() -> str:
    return base64.urlsafe_b64encode(os.urandom(32)).decode()


class MasterKeys:
    """Keys given by the operator (`configured`), or else kept in `path`."""

    def __init__(self, configured: str | None, path: Path) -> None:
        self.configured = configured
        self.path = path

    def load(self) -> dict[str, bytes]:
        """Keys by fingerprint. Read afresh each time, since another process may have rotated them."""
        keys = [_decode(text) for text in self._texts()]
        return {hashlib.sha256(b"fingerprint" + key).hexdigest()[:16]: key for key in keys}

    def require(self, fingerprint: str) -> bytes:
        keys = self.load()
        if fingerprint in keys:
            return keys[fingerprint]
        place = "MEMORYHUB_MASTER_KEY" if self.configured else str(self.path)
        fault = "is not the one that this key store was made with" if keys else "is missing"
        raise KeyStoreError(f"The master key {fault}. Put the original ({fingerprint}) back in {place}.")

    def add_new(self) -> None:
        self._write([generate(), *self._texts()])

    def drop_old(self) -> None:
        self._write(self._texts()[:1])

    def _texts(self) -> list[str]:
        text = self.configured or (self.path.read_text() if self.path.exists() else "")
        return text.replace(",", " ").split()

    def _write(self, texts: list[str]) -> None:
        self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        draft = self.path.with_suffix(".new")
        with os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "w") as file:
            file.write("\n".join(texts) + "\n")
            file.flush()
            os.fsync(file.fileno())
        draft.replace(self.path)
        folder = os.open(self.path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


def _decode(text: str) -> bytes:
    try:
        key = bytes.fromhex(text) if len(text) == 64 else base64.urlsafe_b64decode(text + "==")
    except ValueError:
        key = b""
    if len(key) != 32:
        raise KeyStoreError(
            "A master key is 32 bytes in base64 or hex. Make one with `openssl rand -base64 32`."
        )
    return key
