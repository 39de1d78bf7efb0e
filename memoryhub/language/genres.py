"""What a document's wording shows: whether its "you" is one person or anyone, and where chapters begin."""

from memoryhub.language import LANGUAGES
from memoryhub.language.cues import load_cues

_OFTEN = 3


def names_a_handbook(title: str) -> bool:
    """`title` may be a file's name, as in "staff_handbook-2026"."""
    return _count("handbook", title.replace("_", " ").replace("-", " ")) > 0


def is_of_one_person(text: str) -> bool:
    """A letter, a record or a diary."""
    return _count("of_one_person", text) > 0 or _count("myself", text) >= _OFTEN


def opens_a_chapter(line: str) -> bool:
    return any(load_cues("documents", language)["chapter"].match(line) for language in LANGUAGES)


def _count(cue: str, text: str) -> int:
    return sum(len(load_cues("documents", language)[cue].findall(text)) for language in LANGUAGES)
