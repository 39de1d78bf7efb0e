"""A model lets go of Python's lock while it runs, so several texts can be worked on at once."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

from memoryhub.runtime import priority

Item = TypeVar("Item")
Result = TypeVar("Result")

_THREADS = 2
_FEWEST = 3  # A turn and the fact that was drawn from it are not worth starting threads for.
MANY = 8  # So many texts would take the cores from other people's requests, so they get what is left over.


def in_parallel(work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """The results, in order."""
    with meanwhile(work, items) as results:
        return list(results)


@contextmanager
def meanwhile(work: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Iterator[Result]]:
    """The work goes on while the block runs. Take the results, which come in order, before it ends."""
    if len(items) < _FEWEST:
        yield map(work, items)
        return
    initializer = priority.lower if len(items) >= MANY else None
    pool = ThreadPoolExecutor(_THREADS, thread_name_prefix="model", initializer=initializer)
    try:
        yield pool.map(work, items)
    finally:
        pool.shutdown(cancel_futures=True)
