"""Moves each project's decay spans toward what its feedback shows, and undoes a move on request."""

from datetime import timedelta
from uuid import UUID

from django.db import transaction
from django.db.models import Count, Max, QuerySet
from django.utils import timezone

from memoryhub.core import actors, decay, paging
from memoryhub.core.actors import Actor
from memoryhub.core.models import Project
from memoryhub.core.paging import Page, Paging
from memoryhub.errors import Conflict, NotFound
from memoryhub.facts import span_fitting
from memoryhub.facts.models import Calibration, Feedback
from memoryhub.projects import policies

_SAMPLES_KEPT = timedelta(days=365)
_REST = timedelta(hours=20)  # between two moves of one span, however often the sweep is run
_HISTORY = 200


def sweep() -> dict[str, int]:
    Feedback.objects.filter(created_at__lt=timezone.now() - _SAMPLES_KEPT).delete()
    groups = Feedback.objects.values_list("project_id", "decay").annotate(size=Count("id"))
    ready = [(project_id, name) for project_id, name, _ in groups.filter(size__gte=span_fitting.MIN_SAMPLES)]
    return {"examined": len(ready), "moved": sum(_calibrate(*group) for group in ready)}


def history(actor: Actor) -> list[Calibration]:
    """The latest moves, newest first."""
    return page(actor, Paging(limit=_HISTORY)).items


def page(actor: Actor, wanted: Paging, *, curve: str = "") -> Page[Calibration]:
    """Newest first. `curve` is a decay class."""
    actor.require("admin", "review")
    moves = Calibration.objects.filter(project_id=actor.project_id)
    return paging.rows(moves.filter(decay=curve) if curve else moves, ["-created_at", "-id"], wanted)


def samples(actor: Actor) -> dict[str, int]:
    """How much feedback the next fit of each decay class would have."""
    actor.require("admin", "review")
    return {name: _usable(actor.project_id, name).count() for name in decay.DEFAULT_SPANS}


@transaction.atomic
def undo(actor: Actor, calibration_id: UUID) -> Calibration:
    """Put the span back. The feedback behind the move is set aside, or tomorrow would repeat it."""
    actor.require("admin")
    spans = _locked(actor.project_id).policy.decay_spans
    move = Calibration.objects.filter(id=calibration_id, project_id=actor.project_id).first()
    if move is None:
        raise NotFound("There is no such calibration.")
    if move.undone_at:
        raise Conflict("This calibration has been undone already.")
    if spans[move.decay] != move.after:
        raise Conflict(
            "The span has changed since. Undo the later calibration first, or set it in the policy."
        )
    policies.change(actor, {"decay_spans": {move.decay: move.before}})
    move.undone_at = timezone.now()
    move.save(update_fields=["undone_at"])
    return move


@transaction.atomic
def _calibrate(project_id: UUID, name: str) -> bool:
    actor = _locked(project_id)
    recent = Calibration.objects.filter(
        project_id=project_id, decay=name, created_at__gt=timezone.now() - _REST
    )
    if not actor.policy.calibrate or recent.exists():
        return False
    latest = _usable(project_id, name).order_by("-created_at")[: span_fitting.MAX_SAMPLES]
    found = [span_fitting.Sample(*row) for row in latest.values_list("age", "length", "verdict")]
    before = actor.policy.decay_spans[name]
    after = span_fitting.next_span(name, before, found)
    if after is None or after == before:
        return False
    policies.change(actor, {"decay_spans": {name: after}})
    Calibration.objects.create(
        project_id=project_id, decay=name, before=before, after=after, samples=len(found)
    )
    return True


def _locked(project_id: UUID) -> Actor:
    return actors.system(Project.objects.select_for_update(no_key=True).get(id=project_id), "calibration")


def _usable(project_id: UUID, name: str) -> QuerySet[Feedback]:
    moves = Calibration.objects.filter(project_id=project_id, decay=name)
    undone = moves.aggregate(at=Max("undone_at"))["at"]
    feedback = Feedback.objects.filter(project_id=project_id, decay=name)
    return feedback.filter(created_at__gt=undone) if undone else feedback
