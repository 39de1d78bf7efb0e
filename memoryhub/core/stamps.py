"""Who last edited each field of a memory, when, and which edit wins. Names from `metadata` are hashed."""

from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from django.utils import timezone

from memoryhub.core import patching
from memoryhub.core.leaves import Fields
from memoryhub.core.models import Memory
from memoryhub.core.patching import Place
from memoryhub.core.people import Subject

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
    """The writes that the edit's author had not seen. The edit always beats those that they had."""
    return [stamp for stamp in earlier if stamp.version > edit.version]


def beats(edit: Stamp, rival: Stamp) -> bool:
    if edit.writer != rival.writer:
        return (edit.at, edit.writer) > (rival.at, rival.writer)
    # A fast clock's times were capped at their arrival, so only the claimed times give their order.
    both_fast = edit.claimed > edit.at and rival.claimed > rival.at
    return edit.claimed >= rival.claimed or (not both_fast and edit.at >= rival.at)


_KEPT = 200


def note_edit(subject: Subject, row: Memory, before: Fields, changes: dict[str, Any]) -> None:
    """For an edit made here and now, before it is saved."""
    now = timezone.now().timestamp()
    places = (
        place for name, value in changes.items() for place in patching.changed(name, before.get(name), value)
    )
    row.stamps = with_stamps(subject, row.stamps, dict.fromkeys(places, Stamp(now, "", now, row.version + 1)))


def with_stamps(subject: Subject, stored: dict | None, new: dict[Place, Stamp]) -> dict[str, list]:
    stamps = {**(stored or {}), **{_name(subject, place): list(stamp) for place, stamp in new.items()}}
    return dict(sorted(stamps.items(), key=lambda item: Stamp(*item[1]).version)[-_KEPT:])


def touching(subject: Subject, stored: dict | None, place: Place) -> Iterable[Stamp]:
    """Those of the place itself, of the list that it is a line of, and of its own lines."""
    own = _name(subject, place)
    return [
        Stamp(*stamp)
        for name, stamp in (stored or {}).items()
        if name in (own, place[0]) or name.startswith(f"{own}/")
    ]


def _name(subject: Subject, place: Place) -> str:
    if place[0] == "metadata":
        return f"metadata/{subject.key.digest('member', place[-1])[:8].hex()}"
    return "/".join(place)
