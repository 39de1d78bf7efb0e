"""File locks. The kernel frees them when their holder dies, so `kill -9` leaves nothing stale."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


def acquire(path: Path, *, shared: bool = False, wait: bool = True) -> int | None:
    """Lock a file or folder. Returns the descriptor that holds the lock, or None if it is taken."""
    descriptor = os.open(path, os.O_RDONLY if path.is_dir() else os.O_RDWR | os.O_CREAT, 0o600)
    mode = fcntl.LOCK_SH if shared else fcntl.LOCK_EX
    try:
        fcntl.flock(descriptor, mode if wait else mode | fcntl.LOCK_NB)
    except BlockingIOError:
        os.close(descriptor)
        return None
    return descriptor


def release(descriptor: int | None) -> None:
    if descriptor is not None:
        os.close(descriptor)


def is_free(path: Path, *, shared: bool = False) -> bool:
    descriptor = acquire(path, shared=shared, wait=False)
    release(descriptor)
    return descriptor is not None


@contextmanager
def held(path: Path) -> Iterator[None]:
    descriptor = acquire(path)
    try:
        yield
    finally:
        release(descriptor)
