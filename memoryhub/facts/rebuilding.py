"""Learns from a person's stored messages again. What was forgotten stays forgotten."""

from django.db.models import F, Q

from memoryhub.core import audit, jobs, people
from memoryhub.core.actors import Actor
from memoryhub.core.models import Job, Kind, Person
from memoryhub.core.models.people import READING
from memoryhub.core.people import Subject, Who
from memoryhub.errors import Conflict
from memoryhub.facts import utterances
from memoryhub.inference import reader

_PAGE = 100
_PEOPLE_AT_ONCE = 20


def start(actor: Actor, who: Who) -> Job:
    actor.require("write")
    with people.lock(actor, who) as subject:
        if subject.person.paused:
            raise Conflict("Nothing is learnt while this person has paused remembering.", code="paused")
        audit.record(subject, "rebuild")
        return jobs.enqueue(subject, "rebuild", priority=jobs.BULK, past=True, again=True)


def sweep() -> dict[str, int]:
    """Start on people whose facts were learnt by an earlier version, or with no reader. No LLM is asked."""
    if reader.current() is None and reader.is_wanted():
        return {"people": 0}
    running = Job.objects.filter(kind="rebuild", finished_at=None).count()
    behind = Person.objects.filter(reading__lt=READING, paused=False, restricted=False, legal_hold=False)
    chosen = behind.annotate(person_id=F("id"))
    return people.for_each(chosen, _read_again, counted_as="people", limit=max(0, _PEOPLE_AT_ONCE - running))


def _read_again(subject: Subject, _: list[Person]) -> None:
    Person.objects.filter(id=subject.id).update(reading=READING)
    jobs.enqueue(subject, "rebuild", priority=jobs.BULK, past=True, again=True, without_llm=True)


def take_page(job: Job) -> None:
    """The first step: puts the next messages, oldest first, where the extraction steps look for them."""
    subject = utterances.learner(job)
    if subject is None:
        job.payload["after"] = None
    if subject is None or job.payload.get("ids"):
        return
    messages = subject.memories.unexpired().filter(kind=Kind.MESSAGE, role="user")
    if after := job.payload.get("after"):
        messages = messages.filter(Q(occurred_at__gt=after[0]) | Q(occurred_at=after[0], id__gt=after[1]))
    page = list(messages.order_by("occurred_at", "id").values_list("occurred_at", "id")[:_PAGE])
    job.payload["ids"] = [str(id) for _, id in page]
    job.payload["after"] = [page[-1][0].isoformat(), str(page[-1][1])] if len(page) == _PAGE else None


def turn_page(job: Job) -> None:
    """The last step: lets other jobs in before the next page."""
    if after := job.payload.get("after"):
        kept = {name: job.payload[name] for name in ("past", "again", "without_llm") if name in job.payload}
        job.payload = {**kept, "after": after}
        raise jobs.Defer
