"""Changes a project's policy, and brings what is stored into line with it in the background."""

from dataclasses import dataclass, replace
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import Q

from memoryhub.core import audit, jobs, ledger, live, people, policy, records, storing, vault
from memoryhub.core.actors import Actor
from memoryhub.core.models import Job, Person, Project, State
from memoryhub.core.people import Subject
from memoryhub.core.policy import PERIODS, PRESETS, Policy, merged, resolve
from memoryhub.core.records import Record
from memoryhub.errors import Conflict, Invalid
from memoryhub.projects import lifespans, losses, statistics
from memoryhub.projects.impact import Impact
from memoryhub.projects.proposals import Proposal

Patch = dict[str, Any]

_OPTIONAL_PERIODS = ("message_ttl", "fact_ttl", "episode_ttl")
PREVIEW = "preview"
_BATCH = 200
_STORED_DEPENDS_ON = ("categories", "seal_index", "fact_keys", "vector_noise")


@transaction.atomic
def change(actor: Actor, changes: dict[str, Any], *, replayed: bool = False) -> tuple[Policy, Job | None]:
    """Apply a merge patch. The job, if there is one, brings what is stored into line.

    A change that is `replayed` after a restore was confirmed when it was first made.
    """
    actor.require("admin")
    project = Project.objects.select_for_update(no_key=True).get(id=actor.project_id)
    proposal = _proposal(actor, project, changes)
    if not replayed:
        _require_preview(proposal, changes.get(PREVIEW))
    before, after = proposal.impact.before, proposal.impact.after
    project.policy = proposal.own
    project.save(update_fields=["policy"])
    changed = [name for name in Policy.model_fields if getattr(before, name) != getattr(after, name)]
    event = audit.record(actor, "policy", changed={name: _for_audit(after, before, name) for name in changed})
    if actor.id != "calibration":  # A restore undoes calibration, with the feedback that caused it.
        patch = ledger.seal(vault.project_key(project.id), changes)
        ledger.note(actor, "policy", patch=patch, as_of=event.at.isoformat())
    live.changed(project.id)
    # Each job starts after a moment, so that writes that began under the old policy have committed.
    job = None
    if periods := proposal.impact.periods:
        job = jobs.enqueue(actor, lifespans.JOB, priority=1, delay=1, periods=periods)
    if any(getattr(before, name) != getattr(after, name) for name in _STORED_DEPENDS_ON):
        payload = {"follows": job and str(job.id), "sparing": not proposal.impact.destroys}
        job = jobs.enqueue(actor, "reclassify", priority=1, delay=1, **payload)
    return after, job


def progress(actor: Actor) -> int | None:
    """How far the latest change has been applied, in percent; None when there is nothing left to do."""
    actor.require("admin", "review")
    unfinished = (Job.Status.PENDING, Job.Status.RUNNING)
    open_jobs = Job.objects.filter(project_id=actor.project_id, status__in=unfinished)
    job = open_jobs.filter(kind__in=("reclassify", lifespans.JOB)).order_by("-created_at").first()
    return losses.percent_done(job) if job else None


def reclassify(job: Job) -> None:
    """One batch a turn, from where the last one stopped."""
    # A caller who changed a period too is given this job alone to watch, so it ends last.
    if (first := job.payload.get("follows")) and Job.objects.filter(id=first, finished_at=None).exists():
        raise jobs.Defer(1)
    person_id, after = job.payload.get("person"), job.payload.get("after")
    whose = Q(id=job.person_id) if job.person_id else Q(project_id=job.project_id)
    remaining = Person.objects.filter(whose).order_by("id")
    if person_id and after:
        remaining = remaining.filter(id__gte=person_id)
    elif person_id:
        remaining = remaining.filter(id__gt=person_id)
    if following := remaining.values_list("id", flat=True).first():
        after = after if str(following) == person_id else None
        last = _reclassify_batch(following, after, sparing=job.payload.get("sparing", False))
        job.payload |= {"person": str(following), "after": last}
        raise jobs.Defer


def _reclassify_batch(person_id: UUID, after: str | None, *, sparing: bool) -> str | None:
    with people.lock_for_job(person_id) as subject:
        if subject is None or not subject.has_key:
            return None
        rows = subject.memories.exclude(state=State.MARKER).order_by("id")
        if after:
            rows = rows.filter(id__gt=after)
        batch = records.load(subject, rows[:_BATCH])
        for record in batch:
            if sparing:
                _grade_without_loss(subject, record)
            else:
                records.grade(subject, record, refuse=False)
        storing.save(subject, batch, edited=False)
        storing.drop_stored_replies(subject, [record.row.id for record in batch if record.body.redacted])
        return str(batch[-1].row.id) if len(batch) == _BATCH else None


def _grade_without_loss(subject: Subject, record: Record) -> None:
    """Detection may find more today than it did. A change whose preview showed no loss only masks that."""
    was_held = record.row.held_until is not None
    actor = replace(subject.actor, policy=subject.policy.sparing)
    records.grade(replace(subject, actor=actor), record, refuse=False)
    if not was_held:
        record.row.held_until = None


def _proposal(actor: Actor, project: Project, changes: dict[str, Any]) -> Proposal:
    own = amended(project.policy, {name: value for name, value in changes.items() if name != PREVIEW})
    return Proposal(actor, own, Impact(policy.resolve(project.policy), policy.resolve(own)))


def _require_preview(proposal: Proposal, token: Any) -> None:
    if token is not None and not proposal.is_covered_by(token):
        message = "The change would no longer do what its preview showed. Preview it again."
        raise Conflict(message, field=PREVIEW, code="stale_preview")
    if token is None and proposal.deletes:
        counts = ", ".join(f"{kind}: {count:,}" for kind, count in proposal.overdue.items() if count)
        message = (
            f"The new period would delete stored memories at once ({counts}). Send the change to "
            "POST /policy/preview, and then send it here again with the `preview` from that reply."
        )
        raise Conflict(message, field=PREVIEW, code="preview_required")


def _for_audit(after: Policy, before: Policy, name: str) -> Any:
    """A project's terms may themselves be sensitive, so only levels and actions are recorded."""
    if name == "categories":
        changed = {}
        for category in sorted({*after.categories, *before.categories}):
            rule = after.categories.get(category)
            if rule != before.categories.get(category):
                changed[category] = f"level {rule.level}, {rule.action}" if rule else None
        return changed
    return len(after.fact_keys) if name == "fact_keys" else str(getattr(after, name))


def amended(own: dict[str, Any], patch: dict[str, Any]) -> dict[str, Any]:
    """Raises Invalid. It differs from a plain merge patch in two ways.

    `fact_keys` may be an object by name, which leaves the other keys alone. And null for a period is
    no limit, as the policy shows it, even where the preset sets one.
    """
    for name in patch.keys() - Policy.model_fields.keys():
        resolve({name: ""})  # refuses it by name, even when it is null
    if isinstance(patch.get("fact_keys"), dict):
        patch = {**patch, "fact_keys": _fact_keys(own.get("fact_keys", []), patch["fact_keys"])}
    result = merged(own, patch)
    preset = PRESETS[resolve(result).preset]
    for name in patch.keys() & _OPTIONAL_PERIODS:
        if patch[name] == preset.get(name):
            result.pop(name, None)
        else:
            result[name] = patch[name]
    return result


def _fact_keys(entries: list[dict[str, Any]], patch: dict[str, Any]) -> list[dict[str, Any]]:
    for name, change in patch.items():
        if change is not None and not (isinstance(change, dict) and change.get("name", name) == name):
            message = "Each member of fact_keys must be null, or an object with no other name than its own."
            raise Invalid(message, field="fact_keys")
    by_name = merged({entry["name"]: entry for entry in entries}, patch)
    return [{**entry, "name": name} for name, entry in by_name.items()]


@dataclass(frozen=True)
class Preview:
    proposal: Proposal
    totals: statistics.Totals | None  # None until a large project's first count
    trial: losses.Trial
    samples: list[losses.Sample]

    @property
    def impact(self) -> Impact:
        return self.proposal.impact

    @property
    def touched(self) -> int | None:
        """With new terms it is the least number, since columns say nothing of what those match."""
        if self.totals is None:
            return None
        by_columns = sum(count for traits, count in self.totals.groups if self.impact.touches(traits))
        lost = self.trial.losses or losses.Losses()
        return max(by_columns, lost.redacted + lost.redacted_after_hold, lost.held)

    @property
    def token(self) -> str | None:
        """Sent back as the patch's `preview`, it saves the change only if that loses no more than shown."""
        return self.proposal.token(self.trial.losses) if self.trial.losses else None

    @property
    def counting(self) -> bool:
        """Whether a newer count is on its way."""
        return self.totals is None or not self.totals.recent


def preview(actor: Actor, changes: Patch) -> Preview:
    """Raises Invalid."""
    actor.require("admin")
    proposal = _proposal(actor, Project.objects.get(id=actor.project_id), changes)
    impact = proposal.impact
    trial = losses.trial(actor, impact, start=True)
    samples = losses.samples(actor, trial.losses, impact.after) if trial.losses else []
    if trial.losses and impact.destroys and impact.may_find_more:
        # The count tells whether a guessed value is stored, so reviewers can see who asked.
        audit.record(actor, "policy_trial", matches=trial.losses.total)
    return Preview(proposal, statistics.totals(actor, urgent=True), trial, samples)


def preset_patch(name: str) -> Patch:
    """Choose a preset, and drop the project's own values for whatever the preset decides."""
    if name not in PRESETS:
        raise Invalid(f"preset must be one of {', '.join(PRESETS)}.", field="preset")
    periods = {period: value for period, value in PRESETS[name].items() if period in PERIODS}
    return {**_cleared(PRESETS[name]), **periods, "preset": name}  # null for a period would mean no limit


def _cleared(settings: Patch) -> Patch:
    return {name: _cleared(value) if isinstance(value, dict) else None for name, value in settings.items()}
