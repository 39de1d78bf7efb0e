"""Which value held when. A slot's timeline is folded from everything said about it, in order of time,
so the order in which statements arrive does not matter."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

ANY_VALUE = b""


@dataclass(frozen=True)
class Event:
    at: datetime
    arrival: float
    kind: Literal["stated", "inferred", "ended"]
    value: bytes  # a keyed hash; an ending with ANY_VALUE ends whatever holds
    owner: Hashable = None  # the fact that carries it
    source: str | None = None  # the message that it was learnt from
    since: datetime | None = None  # "I moved last week": said at `at`, and true since earlier


@dataclass
class Run:
    """One unbroken time in which a fact held. It is empty for a guess that never did."""

    start: datetime
    end: datetime | None
    events: list[Event] = field(default_factory=list)

    @property
    def owner(self) -> Hashable:
        return self.events[0].owner

    @property
    def value(self) -> bytes:
        return self.events[0].value

    @property
    def stated(self) -> bool:
        return any(event.kind == "stated" for event in self.events)


def fold(events: Iterable[Event]) -> list[Run]:
    """The runs, oldest first. A fact whose time was interrupted by late news gets more than one."""
    runs: list[Run] = []
    overruled: list[Event] = []
    for event in _in_order(events):
        current = runs[-1] if runs and runs[-1].end is None else None
        if event.kind == "ended":
            if current and event.value in (ANY_VALUE, current.value):
                current.end = event.at
        elif current and current.owner == event.owner:
            current.events.append(event)
        elif current and current.stated and event.kind == "inferred":
            overruled.append(event)
        else:
            if current:
                current.end = event.at
            runs.append(Run(event.at, None, [event]))
    return _with_overruled(_backdated(runs), overruled)


def joined_owner(events: Iterable[Event], new: Event) -> Hashable:
    """The fact that `new` restates: the one holding at its time or next after it, if of the same value."""
    events = list(events)
    earlier = [event for event in events if event.at <= new.at]
    holding = next((run for run in fold(earlier) if run.end is None), None)
    if holding and holding.value == new.value:
        return holding.owner
    later = (event for event in _in_order(events) if event.at > new.at)
    following = next((e for e in later if e.kind != "ended" or e.value in (ANY_VALUE, new.value)), None)
    restates = following and following.kind != "ended" and following.value == new.value
    return following.owner if following and restates else None


def _in_order(events: Iterable[Event]) -> list[Event]:
    return sorted(events, key=lambda event: (event.at, event.arrival))


def _backdated(runs: list[Run]) -> list[Run]:
    for before, run in zip([None, *runs], runs, strict=False):
        since = min(run.start, run.events[0].since or run.start)
        run.start = max(since, before.start) if before else since
        if before and before.end:
            before.end = min(before.end, run.start)
    return runs


def _with_overruled(runs: list[Run], overruled: list[Event]) -> list[Run]:
    """A guess that met a stated fact is kept, since a late retraction may yet let it hold."""
    latest = {run.owner: run for run in runs}
    for event in overruled:
        if event.owner not in latest:
            latest[event.owner] = Run(event.at, event.at)
            runs.append(latest[event.owner])
        latest[event.owner].events.append(event)
    return sorted(runs, key=lambda run: run.start)
