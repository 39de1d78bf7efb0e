"""Gives each memory and task of an export its id here, the same in whatever order they are asked for."""

from typing import Any
from uuid import UUID

from memoryhub.core.models import Task
from memoryhub.core.people import Subject
from memoryhub.imports.batches import leave_mark
from memoryhub.imports.models import ImportMark

_POINTERS = ("sources", "reason_sources", "closed_by", "continues")


class Ids:
    """An id stays if it is this person's already. Any other is derived, since it may be someone else's."""

    def __init__(self, subject: Subject) -> None:
        self._subject = subject
        self._known: dict[UUID, UUID] = {}

    def look_up(self, exported: set[UUID]) -> None:
        """One round for many ids, so that `memory` need not ask for each."""
        wanted = {self._mark(old): old for old in exported - self._known.keys()}
        if not wanted:
            return
        marks = ImportMark.objects.filter(digest__in=list(wanted)).values_list("digest", "memory_id")
        own = self._subject.memories.filter(id__in=wanted.values()).values_list("id", flat=True)
        self._known |= {old: self._derived(old) for old in wanted.values()}
        self._known |= {wanted[bytes(digest)]: new for digest, new in marks} | {old: old for old in own}

    def memory(self, exported: UUID | str) -> UUID:
        old = UUID(str(exported))
        self.look_up({old})
        return self._known[old]

    def task(self, exported: UUID) -> UUID:
        if exported not in self._known:
            is_own = Task.objects.filter(id=exported, person_id=self._subject.id).exists()
            self._known[exported] = exported if is_own else self._derived(exported)
        return self._known[exported]

    def stands_for(self, exported: UUID, stored: UUID) -> None:
        """Note that the memory is here under an id of its own."""
        leave_mark(self._mark(exported), stored)
        self._known[exported] = stored

    def repointed(self, value: Any, name: str = "") -> Any:
        """An episode's fields, pointing at the memories as they are here."""
        if isinstance(value, dict):
            return {
                key: each if key == "metadata" else self.repointed(each, key) for key, each in value.items()
            }
        if isinstance(value, list):
            return [self.repointed(each, name) for each in value]
        return str(self.memory(value)) if value and name in _POINTERS else value

    def _mark(self, exported: UUID) -> bytes:
        return self._subject.key.digest("import.restored", str(exported))

    def _derived(self, exported: UUID) -> UUID:
        return UUID(bytes=self._subject.key.digest("import.id", str(exported))[:16], version=4)
