"""What a message or an episode said before, or would have said had a losing edit won.

It lies in the memory's own envelope, so it is masked, scrubbed, exported and deleted with the rest.
"""

import json
from datetime import datetime
from itertools import accumulate
from typing import Any

from memoryhub.core.leaves import HISTORY, Fields

_ENTRIES_KEPT = 20
_CHARACTERS_KEPT = 1_000_000


def extended(fields: Fields, at: datetime, values: Fields) -> list[dict[str, Any]]:
    """The history with one more entry, in the order of arrival. The oldest give way to the limits."""
    entries = [*fields.get(HISTORY, ()), {"at": at.isoformat(), **values}][-_ENTRIES_KEPT:]
    sizes = accumulate(len(json.dumps(entry, ensure_ascii=False)) for entry in reversed(entries))
    return entries[-max(1, sum(size <= _CHARACTERS_KEPT for size in sizes)) :]
