"""Alerts for reviewers: the audit events that give more access to memory, and holds and erasures."""

from django.db.models import Exists, OuterRef, QuerySet
from django.db.models.functions import Greatest

from memoryhub.core import audit, paging
from memoryhub.core.actors import Actor
from memoryhub.core.models import AuditEvent
from memoryhub.core.models.audit import ALERT, OPENS_A_PERSON
from memoryhub.core.paging import Page, Paging
from memoryhub.errors import NotFound
from memoryhub.staff.models import AlertNote, Membership

KINDS = {
    "keys": ("key_create",),
    "portal": ("portal_link", "portal_password"),
    "roles": ("role_change", "invite", "staff_reset"),
    "policy": ("policy",),
    "exports": ("export", "access_link"),
    "holds": ("legal_hold",),
    "erasures": ("erase_request", "erase_withdraw", "erase"),
}
_WIDE_SCOPES = {"export", "portal", "admin"}  # each leads to unmasked memory


def listing(actor: Actor, page: Paging, *, kind: str = "", only_open: bool = False) -> Page[AuditEvent]:
    """Newest first."""
    alerts = _everything(actor)
    if only_open:
        alerts = not_signed_off(alerts)
    return paging.rows(alerts.filter(action__in=KINDS[kind]) if kind else alerts, ["-id"], page)


def get(actor: Actor, alert_id: int) -> AuditEvent:
    alert = _everything(actor).filter(id=alert_id).first()
    if alert is None:
        raise NotFound("There is no such alert.")
    return alert


def not_signed_off(alerts: QuerySet[AuditEvent]) -> QuerySet[AuditEvent]:
    return alerts.exclude(Exists(AlertNote.objects.filter(alert_id=OuterRef("id"), signs_off=True)))


def by_keys(actor: Actor, *, newest: int) -> list[AuditEvent]:
    """A host application makes links and exports all day, so these are listed apart and not counted."""
    actor.require("review")
    theirs = AuditEvent.objects.filter(project_id=actor.project_id, actor_kind="key")
    latest = (theirs.filter(action=action).order_by("-at", "-id")[:newest] for action in OPENS_A_PERSON)
    return sorted((event for each in latest for event in each), key=lambda event: -event.id)[:newest]


def unseen(actor: Actor, membership: Membership, *, at_most: int) -> int:
    return _everything(actor).filter(id__gt=membership.alerts_seen).order_by("-id")[:at_most].count()


def mark_seen(actor: Actor, event_id: int) -> None:
    """For this reviewer alone, up to the newest alert that their page showed."""
    newest = _everything(actor).filter(id__lte=event_id).order_by("-id").values_list("id", flat=True).first()
    mine = Membership.objects.filter(project_id=actor.project_id, account_id=int(actor.id))
    mine.update(alerts_seen=Greatest("alerts_seen", newest or 0))
    audit.record(actor, "alerts_seen", up_to=newest)


def outreads_admins(actor: Actor, event: AuditEvent) -> bool:
    """Whether the event made a key that reads more than an admin does."""
    made = event.detail
    return event.action == "key_create" and (
        made["clearance"] > actor.policy.admin_clearance or bool(_WIDE_SCOPES & set(made["scopes"]))
    )


def _everything(actor: Actor) -> QuerySet[AuditEvent]:
    actor.require("review")
    return AuditEvent.objects.filter(ALERT, project_id=actor.project_id)
