"""Split text into a local model's token ids."""

from pathlib import Path
from typing import Protocol

from sentencepiece import SentencePieceProcessor
from tokenizers import Tokenizer

PIECES_FILE = "sentencepiece.bpe.model"
GENERAL_FILE = "tokenizer.json"


class Tokenizing(Protocol):
    start: int
    end: int

    def ids(self, text: str) -> list[int]:
        """The text's tokens, without the start and end marks."""


def load_tokenizer(folder: Path) -> Tokenizing:
    # Both read the multilingual vocabulary alike, but `tokenizers` holds 300 MB for it in each process.
    if (folder / PIECES_FILE).exists():
        return _Pieces(folder / PIECES_FILE)
    return _General(folder / GENERAL_FILE)


class _Pieces:
    """XLM-RoBERTa's numbering: four marks, then the SentencePiece ids moved up by one."""

    start, end, _unknown = 0, 2, 3

    def __init__(self, path: Path) -> None:
        self._processor = SentencePieceProcessor(model_file=str(path))

    def ids(self, text: str) -> list[int]:
        return [piece + 1 if piece else self._unknown for piece in self._processor.encode(text)]


class _General:
    def __init__(self, path: Path) -> None:
        self._tokenizer = Tokenizer.from_file(path).compile()
        self.start, self.end = self._tokenizer.encode("", padding=None).ids

    def ids(self, text: str) -> list[int]:
        return self._tokenizer.encode(text, add_special_tokens=False, padding=None, truncation=None).ids
