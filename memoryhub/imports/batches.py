"""One transaction's worth of an import, and its tally."""

from collections import Counter
from dataclasses import dataclass, field
from uuid import UUID

from memoryhub.core.people import Subject
from memoryhub.imports.models import ImportMark
from memoryhub.imports.stored_imports import Notes, Options

EXPIRED = "Its lifespan has ended."
_SEEN_LIMIT = 500_000  # bounds a dry run's memory; beyond it, a repeat within the file counts as new


@dataclass
class Batch:
    subject: Subject
    notes: Notes
    options: Options
    seen: set[bytes]  # what has been taken and is not in the database: of this batch, or of a whole dry run
    counts: Counter[str] = field(default_factory=Counter)
    skips: dict[int, list[str]] = field(default_factory=dict)
    to_embed: bool = False

    def is_repeat(self, identity: bytes) -> bool:
        repeat = identity in self.seen
        if len(self.seen) < _SEEN_LIMIT:
            self.seen.add(identity)
        return repeat

    def remark(self, text: str) -> None:
        if text not in self.notes.remarks:
            self.notes.remarks.append(text)


def leave_mark(digest: bytes, memory_id: UUID) -> None:
    mark = [ImportMark(digest=digest, memory_id=memory_id)]
    ImportMark.objects.bulk_create(
        mark, update_conflicts=True, unique_fields=["digest"], update_fields=["memory"]
    )
