"""Keeps Python's garbage collector from scanning what lives as long as the process."""

import atexit
import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def loading() -> Iterator[None]:
    """For a program's imports. Nothing is collected meanwhile, and what they make is never scanned."""
    atexit.register(gc.freeze)  # or the exit takes every module apart, only to give its memory back
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.set_threshold(20_000)
        gc.enable()
