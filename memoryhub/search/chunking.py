"""Cut a long text into overlapping pieces that fit the embedder's window."""

import re
from collections.abc import Callable, Iterator

from memoryhub.language import sentences

WINDOW = 128
_HEADING = re.compile(r"#{1,6}\s|第[\d一二三四五六七八九十百]+[章节部]|[一二三四五六七八九十]+、")

Counter = Callable[[str], int]


def chunks(text: str, count_tokens: Counter, window: int = WINDOW) -> list[str]:
    """Cuts fall between sentences. A heading starts a piece; otherwise a piece repeats the last sentence."""
    if len(text) <= 16 * window and count_tokens(text) <= window:
        return [text]
    pieces: list[list[tuple[str, int]]] = [[]]
    for part, size in _parts(text, count_tokens, window):
        current = pieces[-1]
        used = sum(tokens for _, tokens in current)
        if _HEADING.match(part) and used > window // 4:
            pieces.append([])
        elif used + size > window:
            pieces.append(current[-1:] if current[-1][1] <= min(window // 2, window - size) else [])
        pieces[-1].append((part, size))
    return list(dict.fromkeys(" ".join(part for part, _ in piece) for piece in pieces))


def spoken_by(speaker: str | None, chunk: str) -> str:
    """The text that is embedded."""
    return f"{speaker}: {chunk}" if speaker else chunk


def _parts(text: str, count_tokens: Counter, window: int) -> Iterator[tuple[str, int]]:
    for start, end in sentences(text):
        sentence = text[start:end]
        size = count_tokens(sentence)
        if size <= window:
            yield sentence, size
        else:
            yield from _halves(sentence, count_tokens, window // 3)


def _halves(text: str, count_tokens: Counter, limit: int) -> Iterator[tuple[str, int]]:
    size = count_tokens(text)
    if size <= limit or len(text) < 2:
        yield text, size
        return
    middle = len(text) // 2
    space = text.find(" ", middle, min(middle + 20, len(text) - 1))
    cut = space if space > 0 else middle
    yield from _halves(text[:cut].rstrip(), count_tokens, limit)
    yield from _halves(text[cut:].lstrip(), count_tokens, limit)
