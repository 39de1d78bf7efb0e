"""What the reader answers. The order of the fields and names here is the order of its outputs."""

from dataclasses import dataclass
from typing import NamedTuple

TOPICS = (
    *("health", "religion", "politics", "sexuality", "ethnicity"),
    *("biometrics", "criminal_record", "finances", "whereabouts", "children"),
)
# The sections of core/fact_keys.toml under which a statement with no key can be filed.
GROUPS = ("identity", "work", "education", "places", "family", "preferences", "health", "tools", "notes")


class Chances(NamedTuple):
    """Each is between 0 and 1. Several may be high at once."""

    own: float  # the person's own words, and not pasted, code, acted or a runtime's boilerplate
    worth_keeping: float  # any of the next four
    lasting: float
    event: float
    plan: float
    instruction: float  # to the assistant, from now on
    change: float  # changes, cancels or ends something
    warning: float  # an allergy, a drug to avoid or an access need
    forget: float
    game_starts: float  # the person's later messages are not in earnest
    game_ends: float
    decides: float
    rejects: float
    to_do: float
    about_others: float  # one of their people or pets
    about_project: float


@dataclass(frozen=True, slots=True)
class Judged:
    """One sentence, by its offsets in the message."""

    start: int
    end: int
    chances: Chances
    topics: dict[str, float]  # the chance that it discloses each restricted topic of a person
    group: str


class Relation(NamedTuple):
    """How a later statement bears on an earlier one. The chances add up to 1."""

    both_hold: float
    same: float
    replaces: float
    ends: float
    fulfils: float  # the earlier was a plan, and has been carried out


class Giveaway(NamedTuple):
    """What a sentence reveals of a piece of information. The chances add up to 1."""

    nothing: float
    hints: float  # A reader could guess it.
    states: float  # or takes it for granted
