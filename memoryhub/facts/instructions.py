"""What a standing instruction is about. To the reader, any two of them look like rivals."""

from memoryhub.language import language_of
from memoryhub.language.cues import load_cues
from memoryhub.language.topics import keywords

_LENGTH = "<length>"


def subject_of(instruction: str) -> frozenset[str]:
    """Its keywords, without those that any instruction may have. "Brief" and "in detail" are one subject."""
    cues = load_cues("statements", language_of(instruction))
    rest, of_length = cues["reply_length"].subn(" ", instruction)
    words = keywords(cues["instructing"].sub(" ", rest))
    return words | {_LENGTH} if of_length else words
