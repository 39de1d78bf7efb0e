"""What an agent or a person says of a recalled memory. It changes a fact, and feeds calibration."""

from typing import Literal
from uuid import UUID, uuid5

from django.utils import timezone

from memoryhub.core import audit, decay, disclosure, people, records, storing
from memoryhub.core.actors import Actor
from memoryhub.core.models import Kind, Memory
from memoryhub.core.people import Subject
from memoryhub.facts import facts
from memoryhub.facts.models import Feedback
from memoryhub.language.gate import weighed_length

Verdict = Literal["helpful", "wrong", "outdated"]
Effect = Literal["reinforced", "questioned", "recorded"]
_DOUBTED = 0.4


def give(actor: Actor, memory_id: UUID, verdict: Verdict) -> Effect:
    """A helpful fact is reinforced. A wrong or outdated one stays, and the person is asked about it."""
    actor.require("write")
    with people.lock(actor, people.owner_of(actor, memory_id)) as subject:
        row = disclosure.reachable(subject, memory_id)
        audit.record(subject, "feedback", [row], verdict=verdict)
        if row.kind != Kind.FACT or facts.status_of(row) != "current" or subject.person.paused:
            return "recorded"
        _keep_sample(subject, row, verdict)
        if verdict == "helpful":
            storing.touch(subject, [row.id], reinforced_at=max(timezone.now(), row.occurred_at))
            return "reinforced"
        storing.touch(subject, [row.id], confidence=min(row.confidence, _DOUBTED))
        return "questioned"


def _keep_sample(subject: Subject, row: Memory, verdict: Verdict) -> None:
    """One a day for each fact, so that repeating a verdict does not add to its weight."""
    if row.decay == decay.NONE or row.pinned:
        return
    now = timezone.now()
    (record,) = records.load(subject, [row])
    sample = Feedback(
        id=uuid5(row.id, subject.key.digest("feedback", now.date().isoformat()).hex()),
        project_id=row.project_id,
        decay=row.decay,
        verdict=verdict,
        age=max(0.0, (now - (row.reinforced_at or row.occurred_at)).total_seconds()),
        length=round(weighed_length(record.as_fact.value)),
    )
    Feedback.objects.bulk_create([sample], ignore_conflicts=True)
