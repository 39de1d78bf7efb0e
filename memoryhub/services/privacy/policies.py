"""Changes a project's policy, and brings what is stored into line with it in the background."""

from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import Q

from memoryhub.models import Job, Person, Project, State
from memoryhub.notify import live
from memoryhub.rules import policy
from memoryhub.rules.policy import Policy
from memoryhub.services.base import audit, jobs, people, records, storing
from memoryhub.services.base.actors import Actor

_BATCH = 200
_STORED_DEPENDS_ON = ("categories", "seal_index", "fact_keys", "vector_noise")


def proposed(actor: Actor, changes: dict[str, Any]) -> Policy:
    """The policy as it would be after a merge patch. Raises Invalid."""
    return policy.resolve(_merged(Project.objects.get(id=actor.project_id), changes))


@transaction.atomic
def change(actor: Actor, changes: dict[str, Any]) -> tuple[Policy, Job | None]:
    """Apply a merge patch. The job, if there is one, reclassifies and re-indexes."""
    actor.require("admin")
    project = Project.objects.select_for_update(no_key=True).get(id=actor.project_id)
    before, project.policy = policy.resolve(project.policy), _merged(project, changes)
    after = policy.resolve(project.policy)
    project.save(update_fields=["policy"])
    changed = [name for name in Policy.model_fields if getattr(before, name) != getattr(after, name)]
    audit.record(actor, "policy", changed={name: _for_audit(after, before, name) for name in changed})
    live.changed(project.id)
    stale = any(getattr(before, name) != getattr(after, name) for name in _STORED_DEPENDS_ON)
    # After a moment, so that writes that began under the old policy have committed.
    return after, jobs.enqueue(actor, "reclassify", priority=1, delay=1) if stale else None


def progress(actor: Actor) -> int | None:
    """How far the latest change has been applied, in percent; None when there is nothing left to do."""
    actor.require("admin", "review")
    unfinished = (Job.Status.PENDING, Job.Status.RUNNING)
    open_jobs = Job.objects.filter(project_id=actor.project_id, status__in=unfinished, kind="reclassify")
    job = open_jobs.order_by("-created_at").first()
    # People are taken in the order of their ids, which are spread evenly.
    return UUID(job.payload.get("person", UUID(int=0).hex)).int * 100 >> 128 if job else None


def reclassify(job: Job) -> None:
    """One batch a turn, from where the last one stopped."""
    person_id, after = job.payload.get("person"), job.payload.get("after")
    whose = Q(id=job.person_id) if job.person_id else Q(project_id=job.project_id)
    everyone = Person.objects.filter(whose).order_by("id")
    remaining = everyone.filter(
        (Q(id__gte=person_id) if after else Q(id__gt=person_id)) if person_id else Q()
    )
    if following := remaining.values_list("id", flat=True).first():
        last = _reclassify_batch(following, after if str(following) == person_id else None)
        job.payload |= {"person": str(following), "after": last}
        raise jobs.Defer


def _reclassify_batch(person_id: UUID, after: str | None) -> str | None:
    with people.working_on(person_id) as subject:
        if subject is None:
            return None
        rows = (
            subject.memories.exclude(state=State.MARKER)
            .filter(Q(id__gt=after) if after else Q())
            .order_by("id")
        )
        batch = records.load(subject, rows[:_BATCH])
        for record in batch:
            records.grade(subject, record, refuse=False)
        storing.save(subject, batch, edited=False)
        storing.drop_stored_replies(subject, [record.row.id for record in batch if record.body.redacted])
        return str(batch[-1].row.id) if len(batch) == _BATCH else None


def _merged(project: Project, changes: dict[str, Any]) -> dict[str, Any]:
    for name in changes.keys() - Policy.model_fields.keys():
        policy.resolve({name: ""})  # refuses it by name, even when it is null
    return policy.merged(project.policy, changes)


def _for_audit(after: Policy, before: Policy, name: str) -> Any:
    """A project's terms may themselves be sensitive, so only levels and actions are recorded."""
    if name == "categories":
        names = sorted({*after.categories, *before.categories})
        moved = {
            each: after.categories.get(each)
            for each in names
            if after.categories.get(each) != before.categories.get(each)
        }
        return {each: rule and f"level {rule.level}, {rule.action}" for each, rule in moved.items()}
    return len(after.fact_keys) if name == "fact_keys" else str(getattr(after, name))
