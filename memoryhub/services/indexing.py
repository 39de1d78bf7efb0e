"""Keeps the search index in step with memories."""

from collections.abc import Sequence

from memoryhub.models import IndexEntry, Job
from memoryhub.services.people import Subject
from memoryhub.services.records import Record


def index(subject: Subject, records: Sequence[Record]) -> bool:
    """Index records that have just been saved, in their transaction. Says whether any awaits a vector."""
    entries = [IndexEntry(person_id=subject.id, memory_id=record.row.id) for record in records]
    IndexEntry.objects.bulk_create(entries, ignore_conflicts=True)
    return False


def embed(job: Job) -> None:
    """Give vectors to the entries of the job's person that await one."""
