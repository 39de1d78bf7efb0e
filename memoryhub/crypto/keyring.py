"""Data keys, wrapped by the master key and kept in the key store."""

import os
from collections.abc import Iterator

from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from memoryhub.crypto import envelope
from memoryhub.crypto.datakey import DataKey
from memoryhub.crypto.keystore import KeyStore, KeyStoreError
from memoryhub.crypto.masterkeys import MasterKeys


class Keyring:
    def __init__(self, store: KeyStore, masters: MasterKeys) -> None:
        self.store = store
        self.masters = masters
        current = store.master()
        if current is None:
            store.set_master(lambda chosen: chosen or self._first_master())
        else:
            masters.require(current)

    def create(self, owner: str) -> None:
        """Give `owner` a key, unless it has one."""
        self.store.add_key(owner, lambda master: self._wrap(owner, master, os.urandom(32)))

    def open(self, owner: str) -> DataKey | None:
        try:
            return self._open(owner)
        except KeyStoreError:
            # A rotation may have rewrapped the key and dropped its master between our two reads.
            return self._open(owner)

    def _open(self, owner: str) -> DataKey | None:
        stored = self.store.key(owner)
        return DataKey(self._unwrap(owner, *stored), owner) if stored else None

    def check(self) -> None:
        for master in self.store.masters_in_use():
            self.masters.require(master)

    def rotate(self, *, batch: int = 200) -> Iterator[int]:
        """Rewrap every key under a new master, yielding counts. The old master is kept until the end,
        so a rotation that is killed leaves every key readable, and the next one carries on."""
        if not self.masters.configured and len(self.masters.load()) == 1:
            self.masters.add_new()
        newest, *older = self.masters.load()
        if not older:
            raise KeyStoreError("To rotate, set MEMORYHUB_MASTER_KEY to NEW,OLD on every node first.")
        self.store.set_master(lambda _: newest)

        def rewrap(owner: str, master: str, wrapped: bytes) -> bytes:
            return self._wrap(owner, newest, self._unwrap(owner, master, wrapped))

        while moved := self.store.rewrap(newest, rewrap, batch=batch):
            yield moved
        if not self.masters.configured:
            self.masters.drop_old()

    def _first_master(self) -> str:
        if not self.masters.load():
            self.masters.add_new()
        return next(iter(self.masters.load()))

    def _wrap(self, owner: str, master: str, secret: bytes) -> bytes:
        return envelope.seal(AESGCM(self.masters.require(master)), secret, owner.encode())

    def _unwrap(self, owner: str, master: str, wrapped: bytes) -> bytes:
        return envelope.unseal(AESGCM(self.masters.require(master)), wrapped, owner.encode())
