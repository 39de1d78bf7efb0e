"""A change of policy that is not saved yet, and the token that ties saving it to what its preview showed."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from typing import Any

from django.utils import timezone

from memoryhub.core import vault
from memoryhub.core.actors import Actor
from memoryhub.projects import lifespans, losses
from memoryhub.projects.impact import Impact

# When it was previewed, what it would delete, the three counts of `Losses`, and a keyed hash of it all.
_TOKEN = re.compile(r"((?:[0-9]{1,12}-){5})[0-9a-f]{32}")


@dataclass(frozen=True)
class Proposal:
    """What a merge patch would do to a project as it is now."""

    actor: Actor
    own: dict[str, Any]  # the project's changes to its preset, with the patch
    impact: Impact

    @cached_property
    def overdue(self) -> dict[str, int]:
        """The memories, by kind, that a new period would delete at once."""
        return self._overdue_at(timezone.now())

    @property
    def deletes(self) -> int:
        return sum(self.overdue.values())

    def token(self, shown: losses.Losses) -> str:
        figures = (int(timezone.now().timestamp()), self.deletes, *shown.counts)
        return self._signed("".join(f"{figure}-" for figure in figures))

    def is_covered_by(self, token: Any) -> bool:
        """Whether the token is of this very change, and its preview showed no less loss than there is now."""
        parts = _TOKEN.fullmatch(token) if isinstance(token, str) else None
        if parts is None or token != self._signed(parts[1]):
            return False
        seconds, deletes, *shown = map(int, parts[1].split("-")[:-1])
        found = losses.trial(self.actor, self.impact, start=False).losses
        if found is None or any(now > then for now, then in zip(found.counts, shown, strict=True)):
            return False
        return self._deletes_no_more(deletes, datetime.fromtimestamp(seconds, UTC))

    def _deletes_no_more(self, shown: int, shown_at: datetime) -> bool:
        """In a busy project memories come of age all the time, so ages are taken as of a recent preview."""
        if self.deletes <= shown:
            return True
        is_recent = timezone.now() - shown_at < losses.GOOD_FOR
        return shown > 0 and is_recent and sum(self._overdue_at(shown_at).values()) <= shown

    def _overdue_at(self, moment: datetime) -> dict[str, int]:
        return lifespans.overdue(self.actor.project_id, self.impact.after, self.impact.periods, moment)

    def _signed(self, figures: str) -> str:
        key = vault.project_key(self.actor.project_id)
        return figures + key.digest("policy.preview", figures, self.impact.fingerprint).hex()[:32]
