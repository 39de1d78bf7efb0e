"""To which agents, and in which sessions, a memory was told. Only a fact is told more than once.

The first telling is the body's own `agent_id` and `session_id`. The later ones are in `also_told`.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from memoryhub.core.leaves import Fields

Telling = dict[str, str]

ALSO_TOLD = "also_told"
_IDS = ("agent_id", "session_id")
_MOST = 100


def of(fields: Mapping[str, Any]) -> list[Telling]:
    every = (fields, *(fields.get(ALSO_TOLD) or ()))
    return [{name: each[name] for name in _IDS if each.get(name)} for each in every]


def as_told(fields: Mapping[str, Any], telling: Telling) -> Fields:
    """The fields, as if that had been the only telling."""
    return {name: value for name, value in fields.items() if name not in (*_IDS, ALSO_TOLD)} | telling


def with_only(fields: Fields, kept: Sequence[Telling]) -> Fields:
    """`records.grade` must follow, as the leaves may have moved."""
    first, *later = kept
    return as_told(fields, first) | ({ALSO_TOLD: later} if later else {})


def joined(fields: Fields, again: Fields) -> Fields:
    """`fields` with the tellings of `again` too. At the limit, an agent's older sessions give way first."""
    every = of(fields)
    for telling in of(again):
        if telling not in every:
            every.append(telling)
    while len(every) > _MOST:
        agents = [each.get("agent_id") for each in every]
        del every[next((at for at in range(1, len(every)) if agents.count(agents[at]) > 1), 1)]
    return fields | {ALSO_TOLD: every[1:]} if every[1:] else fields
