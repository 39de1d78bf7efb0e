"""A temporary file that is ciphertext on disk, under a key that only this process ever holds."""

import io
import os
from tempfile import SpooledTemporaryFile
from typing import IO, Any

from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

_BLOCK = 16


def sealed_spool(*, max_memory: int) -> IO[bytes]:
    """Write it once from start to end, then seek and read freely."""
    return io.BufferedRandom(_Spool(max_memory))


class _Spool(io.RawIOBase):
    def __init__(self, max_memory: int) -> None:
        self._file = SpooledTemporaryFile(max_size=max_memory)  # noqa: SIM115
        self._key = algorithms.AES(os.urandom(32))
        self._size = 0

    def readable(self) -> bool:
        return True

    writable = seekable = readable

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        return self._file.seek(offset, whence)

    def write(self, data: Any) -> int:
        # Counter mode is safe only while no position is encrypted twice.
        if self._file.tell() != self._size:
            raise io.UnsupportedOperation("A sealed spool can only be appended to.")
        written = self._file.write(self._xor_key_stream(self._size, data))
        self._size += written
        return written

    def readinto(self, buffer: Any) -> int:
        plain = self._xor_key_stream(self._file.tell(), self._file.read(len(buffer)))
        buffer[: len(plain)] = plain
        return len(plain)

    def close(self) -> None:
        super().close()
        self._file.close()

    def _xor_key_stream(self, position: int, data: bytes) -> bytes:
        """Encrypt or decrypt `data` that lies at `position`. In counter mode they are the same."""
        block, within = divmod(position, _BLOCK)
        stream = Cipher(self._key, modes.CTR(block.to_bytes(_BLOCK, "big"))).encryptor()
        stream.update(bytes(within))
        return stream.update(data)
