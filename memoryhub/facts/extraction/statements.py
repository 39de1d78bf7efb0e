"""What reading a message gives."""

from dataclasses import dataclass, field
from datetime import datetime

from memoryhub.core.catalogue import SELF

STATED_CONFIDENCE = 0.9
HEDGED_CONFIDENCE = 0.5


@dataclass(frozen=True, slots=True)
class Statement:
    """One thing that a message says. `quote` occurs in the message, and `value` in the quote."""

    key: str
    value: str
    quote: str
    about: str = SELF
    context: str | None = None
    name: str | None = None  # Which friend or sister, when the message says.
    ends: bool = False  # The value no longer holds. With an empty value, none of the key's values do.
    implied: bool = False  # It only follows from another: liking jazz ends a dislike of it.
    since: datetime | None = None
    confidence: float = STATED_CONFIDENCE
    inferred: bool = False
    requested: bool = False  # The person asked to have it remembered.
    clause: str = ""  # The person's words, where the key and value would say less than the quote does.
    in_passing: bool = False  # The quote only takes it for granted, and says something else.
    doubtful: bool = False  # It may not replace a fact unasked.
    group: str | None = None  # What a note is filed under.
    is_plan: bool = False
    is_change: bool = False  # It says that something is no longer as it was.


@dataclass(frozen=True, slots=True)
class ForgetRequest:
    """What "forget that…" points at: a statement, a whole key, or just some words."""

    about: str | None = None
    key: str | None = None
    words: str = ""


@dataclass(slots=True)
class Reading:
    statements: list[Statement] = field(default_factory=list)
    forget: list[ForgetRequest] = field(default_factory=list)
