"""Which of two edits to one field stands."""

from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import NamedTuple

_TRANSIT = timedelta(seconds=5)  # a smaller difference may be the network's and not the clock's


class Stamp(NamedTuple):
    at: float  # by the server's clock
    writer: str
    claimed: float  # by the writer's
    version: int  # that the edit made; for an edit still to be judged, the one that it was made against


def server_time(claimed: datetime, sent_at: datetime | None, now: datetime) -> datetime:
    """A device's time, corrected by how wrong its clock was when it sent it, and never in the future."""
    skew = now - sent_at if sent_at and abs(now - sent_at) > _TRANSIT else timedelta()
    ago = now - claimed - skew
    return now - min(max(ago, timedelta()), timedelta(days=36_500))


def rivals(edit: Stamp, earlier: Iterable[Stamp]) -> list[Stamp]:
    """The writes that the edit's author had not seen. One that was seen gives way to any clock."""
    return [stamp for stamp in earlier if stamp.version > edit.version]


def beats(edit: Stamp, rival: Stamp) -> bool:
    if edit.writer != rival.writer:
        return (edit.at, edit.writer) > (rival.at, rival.writer)
    # Times cut back to their arrival say nothing of order, but the fast clock that gave them does.
    both_fast = edit.claimed > edit.at and rival.claimed > rival.at
    return edit.claimed >= rival.claimed or (not both_fast and edit.at >= rival.at)
