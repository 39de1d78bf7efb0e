"""Which rows of an index a search may draw on, decided from columns before anything is decrypted."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import NamedTuple
from uuid import UUID

import numpy as np
from django.utils import timezone

from memoryhub.core.access import Reader, Verdict
from memoryhub.core.bodies import Mark
from memoryhub.core.models import Kind, State
from memoryhub.search.index_cache import PersonIndex
from memoryhub.search.index_rows import Profile, has_id
from memoryhub.search.ranking.corpus import Voice, among
from memoryhub.search.ranking.matching import Sight

# Says which of some memories pass a test that needs them decrypted.
Screen = Callable[[Sequence[UUID]], Collection[UUID]]


@dataclass(frozen=True)
class Window:
    """What the conversation in progress already holds."""

    tasks: Collection[UUID] = ()
    facts: Collection[UUID] = ()  # learnt from the turns of those tasks
    asking: UUID | None = None  # the turn that is the query, and so would be its own best match


@dataclass(frozen=True)
class Scope:
    """Which memories are wanted."""

    kinds: Collection[str] = tuple(Kind)
    states: Collection[str] = (State.ACTIVE,)
    as_of: datetime | None = None
    include_implicit: bool = True
    screen: Screen | None = None
    window: Window | None = None  # for a context
    whole_task: UUID | None = None  # every turn of this task is ranked, however poorly it matches


class Reach(NamedTuple):
    sight: Sight
    eligible: np.ndarray  # may be returned
    withheld: np.ndarray  # wanted, but above the reader's clearance
    notes: np.ndarray  # searched apart, for a context


def reach(index: PersonIndex, reader: Reader, scope: Scope) -> Reach:
    profiles, numbers = index.profiles, index.rows["profile"]
    # A reader treats all of its idle tasks alike, so one of them stands for the rest.
    for tasks in ([reader.live_task] if reader.live_task else [], list(reader.idle_tasks)):
        if tasks:
            numbers = numbers + len(profiles) * has_id(index.rows["task"], tasks)
            profiles = profiles + [replace(profile, task_id=tasks[0]) for profile in index.profiles]
    table = np.array([_judge(profile, reader, scope) for profile in profiles], bool).reshape(-1, 4)
    shown, withheld, unmasked, wanted = table.T.take(numbers, axis=1) & _present(index, scope.as_of)
    # Learnt notes repeat the turns, and would move the turns' scores.
    apart = np.array([profile.is_note for profile in profiles], bool).take(numbers)
    if scope.window is None and Kind.FACT in scope.kinds and apart.any():
        apart[apart] = scope.screen is None and _is_repeated(index, apart, shown & wanted)
    notes, shown, unmasked = shown & wanted & apart, shown & ~apart, unmasked & ~apart
    in_window = None
    if window := scope.window:
        in_window = has_id(index.rows["task"], window.tasks) | has_id(index.rows["id"], window.facts)
        others = ~has_id(index.rows["id"], [window.asking] if window.asking else [])
        shown, unmasked = shown & others, unmasked & others
        notes &= ~in_window
    return Reach(Sight(shown, unmasked, in_window, index.sampled), shown & wanted, withheld & wanted, notes)


def _is_repeated(index: PersonIndex, notes: np.ndarray, eligible: np.ndarray) -> np.ndarray:
    """For each note, whether a turn that may be returned was said at its time, as its source was."""
    places = index.corpus.places
    return among(places["time"][notes], places["time"][eligible & (places["voice"] == Voice.USER)])


def _judge(profile: Profile, reader: Reader, scope: Scope) -> tuple[bool, bool, bool, bool]:
    """Shown; withheld; with its spans unmasked; of a kind that is wanted."""
    if profile.state not in scope.states or (profile.implicit and not scope.include_implicit):
        return False, False, False, False
    verdict = reader.verdict(profile)
    shown = verdict is Verdict.SHOWN
    hidden = (reader.hides(profile, Mark(0, 0, 0, category, level)) for category, level in profile.spans)
    unmasked = shown and (reader.role == "owner" or not any(hidden))
    return shown, verdict is Verdict.WITHHELD, unmasked, profile.kind in scope.kinds


def _present(index: PersonIndex, as_of: datetime | None) -> np.ndarray:
    """Unexpired; said by `as_of`; and for a fact, true at that moment."""
    rows, now = index.rows, timezone.now()
    moment = (as_of or now).timestamp()
    dated = [each.kind == Kind.FACT and each.state == State.ACTIVE for each in index.profiles]
    fact = np.array(dated, bool).take(rows["profile"])
    too_early = (rows["valid_from"] > moment) & (fact | bool(as_of))
    return (rows["expires"] > now.timestamp()) & ~too_early & ~(fact & (rows["valid_to"] <= moment))
