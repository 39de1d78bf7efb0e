"""When each field of a memory was last edited, and by whom. Names from `metadata` are kept as hashes."""

from collections.abc import Iterable
from typing import Any

from django.utils import timezone

from memoryhub.core import patching
from memoryhub.core.last_writer import Stamp
from memoryhub.core.leaves import Fields
from memoryhub.core.models import Memory
from memoryhub.core.patching import Place
from memoryhub.core.people import Subject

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
