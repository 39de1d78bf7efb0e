"""The installation's state, for probes, metrics and `doctor`: counts and times, with no project's data."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cache
from itertools import islice
from uuid import UUID

import redis
from django.conf import settings
from django.db import connection
from django.db.models import Count, Max, Min, Q
from django.utils import timezone

from memoryhub.core import jobs, vault
from memoryhub.core.models import AuditEvent, IndexEntry, Job, Person, Project, Sweep
from memoryhub.errors import Unavailable

LLM_LATE_AFTER = timedelta(seconds=30)


@dataclass(frozen=True)
class Backlog:
    jobs: dict[tuple[str, str], int]  # those not done, by kind and status
    seconds_waiting: float  # how long the longest-due job has been due
    awaiting_vectors: int
    unchained_events: int


@cache
def redis_client() -> redis.Redis:
    return redis.Redis.from_url(settings.REDIS_URL, **settings.REDIS_TIMEOUTS)


def require_storage() -> None:
    """Raises unless the database and the key store take writes, and the master key fits."""
    with connection.cursor() as cursor:
        cursor.execute("SHOW transaction_read_only")
        if cursor.fetchone() == ("on",):
            raise Unavailable("The database is read-only.", code="database_unavailable")
    keyring = vault.keyring()
    keyring.masters.require(keyring.store.master() or "")
    keyring.store.require_writable()


def backlog() -> Backlog:
    now = timezone.now()
    counts = Job.objects.exclude(status=Job.Status.DONE).values_list("kind", "status").annotate(Count("id"))
    oldest = Job.objects.filter(finished_at=None, run_after__lte=now).aggregate(at=Min("run_after"))["at"]
    return Backlog(
        jobs={(kind, status): count for kind, status, count in counts},
        seconds_waiting=(now - (oldest or now)).total_seconds(),
        awaiting_vectors=IndexEntry.objects.filter(embedder="").count(),
        unchained_events=AuditEvent.objects.filter(sequence=None).count(),
    )


def is_llm_late() -> bool:
    """Whether the LLM holds jobs up. A bulk job counts only after an error, as long waits are normal."""
    late = Job.objects.filter(
        awaits_llm=True, finished_at=None, created_at__lt=timezone.now() - LLM_LATE_AFTER
    )
    return late.filter(Q(priority__lt=jobs.IMPORT) | ~Q(error="")).exists()


def sweeps() -> list[Sweep]:
    return list(Sweep.objects.exclude(finished_at=None).order_by("name"))


def last_sweep() -> datetime | None:
    """Recent only while beat, Redis and a worker all do their part."""
    return Sweep.objects.aggregate(at=Max("finished_at"))["at"]


def missing_keys(*, newest: int = 1_000) -> int:
    """How many projects, and recently created people, have no key in the key store."""
    people = Person.objects.order_by("-created_at").values_list("project_id", "id")[:newest]
    return without_a_key([*Project.objects.values_list("id"), *people])


def without_a_key(owners: Iterable[tuple[UUID, ...]]) -> int:
    """Each owner is a project's id, or that and a person's. Someone who was erased needs no key."""
    names, missing = (vault.owner(*ids) for ids in owners), set()
    while batch := list(islice(names, 500)):
        missing |= set(batch) - vault.store().having_keys(batch)
    if missing:
        erasures = (entry for _, entry in vault.store().ledger() if entry["kind"] == "erase")
        missing -= {vault.owner(entry["project"], entry["person"]) for entry in erasures}
    return len(missing)
