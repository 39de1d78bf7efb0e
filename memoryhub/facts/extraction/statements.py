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
    is_event: bool = False
    of_project: bool = False  # It is about what they work on, and may not hold for another project.
    minor: bool = False  # It is worth keeping only if it changes a fact.
    speaker: str | None = None  # in a chat among several, if that is not the person themselves


@dataclass(frozen=True, slots=True)
class ForgetRequest:
    """What "forget that…" points at: a statement, a whole key, or just some words."""

    about: str | None = None
    key: str | None = None
    words: str = ""
    last_turn: bool = False  # It names nothing, and means what the person said just before.


@dataclass(slots=True)
class Reading:
    statements: list[Statement] = field(default_factory=list)
    forget: list[ForgetRequest] = field(default_factory=list)
    game: bool | None = None  # True if it starts a role-play or the like, and False if it ends one
    unread: list[str] = field(default_factory=list)  # sentences that may tell something, and gave nothing

    @property
    def is_empty(self) -> bool:
        return not self.statements and not self.forget and self.game is None
