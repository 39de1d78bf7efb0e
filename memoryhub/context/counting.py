"""Counts tokens with the embedder's tokenizer, or by an estimate when there is none."""

from collections.abc import Callable
from functools import lru_cache

from memoryhub.inference import embedding
from memoryhub.language import tokens

_REMEMBERED = 50_000


def counter() -> tuple[tokens.Counter, str]:
    """The counter, and its name for replies."""
    embedder = embedding.current()
    if embedder is None or embedder.remote:
        return tokens.estimate, "estimate"
    return _remembering(embedder.count_tokens), "subword"


@lru_cache(maxsize=1)
def _remembering(count_subwords: Callable[[str], int]) -> tokens.Counter:
    """The same turns are counted before every reply. Only their hashes are kept."""
    count = tokens.with_subwords(count_subwords)
    counts: dict[int, int] = {}

    def remembered(text: str) -> int:
        if (known := counts.get(hash(text))) is None:
            if len(counts) >= _REMEMBERED:
                counts.clear()
            known = counts[hash(text)] = count(text)
        return known

    return remembered
