"""Audit events in words."""

import json
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from django.utils.translation import gettext, pgettext_lazy
from django.utils.translation import gettext_lazy as _

from memoryhub.access import keys
from memoryhub.audit import trail
from memoryhub.audit.trail import ExplainedEvent
from memoryhub.console import directory
from memoryhub.console.views import event_details, register
from memoryhub.console.views.frame import role_names
from memoryhub.console.views.policy import changes
from memoryhub.core.actors import Actor
from memoryhub.core.models import AuditEvent
from memoryhub.pages import wording
from memoryhub.projects.redaction import short_id
from memoryhub.staff import alerts
from memoryhub.staff.alert_notes import FollowUp

ACTIONS = {
    "read": pgettext_lazy("action", "Read"),
    "reveal": pgettext_lazy("action", "Reveal"),
    "export": pgettext_lazy("action", "Export"),
    "write": pgettext_lazy("action", "Write"),
    "edit": pgettext_lazy("action", "Edit"),
    "confirm": pgettext_lazy("action", "Question answered"),
    "feedback": pgettext_lazy("action", "Feedback"),
    "rewrite": pgettext_lazy("action", "Episode rewritten"),
    "forget": pgettext_lazy("action", "Deletion"),
    "expire": pgettext_lazy("action", "Expiry"),
    "evict": pgettext_lazy("action", "Eviction"),
    "approve": pgettext_lazy("action", "Approval"),
    "reopen": pgettext_lazy("action", "Decision undone"),
    "review": pgettext_lazy("action", "Review decision"),
    "reclassify": pgettext_lazy("action", "Reclassification"),
    "redact": pgettext_lazy("action", "Redaction"),
    "controls": pgettext_lazy("action", "Controls changed"),
    "consent": pgettext_lazy("action", "Consent"),
    "attest": pgettext_lazy("action", "Identity attested"),
    "legal_hold": pgettext_lazy("action", "Legal hold"),
    "hold_grounds": pgettext_lazy("action", "Reason for an older hold kept"),
    "erase_request": pgettext_lazy("action", "Erasure requested"),
    "erase": pgettext_lazy("action", "Erasure"),
    "erase_withdraw": pgettext_lazy("action", "Erasure withdrawn"),
    "space_create": pgettext_lazy("action", "Space created"),
    "space_delete": pgettext_lazy("action", "Space deleted"),
    "member_add": pgettext_lazy("action", "Member added"),
    "member_remove": pgettext_lazy("action", "Member removed"),
    "request": pgettext_lazy("action", "A person's request"),
    "access_link": pgettext_lazy("action", "Link to a complete copy"),
    "refusal": pgettext_lazy("action", "Refusal"),
    "sign_in": pgettext_lazy("action", "Sign-in"),
    "sign_in_failed": pgettext_lazy("action", "Failed sign-in"),
    "sign_out": pgettext_lazy("action", "Sign-out"),
    "account_change": pgettext_lazy("action", "Account changed"),
    "staff_reset": pgettext_lazy("action", "Account reset"),
    "invite": pgettext_lazy("action", "Invitation"),
    "invite_withdraw": pgettext_lazy("action", "Invitation withdrawn"),
    "role_change": pgettext_lazy("action", "Role change"),
    "key_create": pgettext_lazy("action", "Key created"),
    "key_revoke": pgettext_lazy("action", "Key revoked"),
    "portal_link": pgettext_lazy("action", "Portal link"),
    "portal_password": pgettext_lazy("action", "Portal password"),
    "policy": pgettext_lazy("action", "Policy change"),
    "policy_trial": _("Terms tried on stored memories"),
    "device_token": pgettext_lazy("action", "Device signed in"),
    "device_revoke": pgettext_lazy("action", "Device revoked"),
    "edit_lost": pgettext_lazy("action", "Edit overruled"),
    "rebuild": pgettext_lazy("action", "Rebuild"),
    "import": pgettext_lazy("action", "Import"),
    "import_cancel": pgettext_lazy("action", "Import cancelled"),
    "session_close": pgettext_lazy("action", "Session closed"),
    "task_start": pgettext_lazy("action", "Task started"),
    "task_end": pgettext_lazy("action", "Task ended"),
    "job_failed": pgettext_lazy("action", "Job failed"),
    "job_retry": pgettext_lazy("action", "Job retried"),
    "webhook_create": pgettext_lazy("action", "Webhook created"),
    "webhook_change": pgettext_lazy("action", "Webhook changed"),
    "webhook_rotate": pgettext_lazy("action", "Webhook secret replaced"),
    "webhook_delete": pgettext_lazy("action", "Webhook deleted"),
    "webhook_test": pgettext_lazy("action", "Webhook tested"),
    "webhook_redeliver": pgettext_lazy("action", "Webhook sent again"),
    "audit_export": pgettext_lazy("action", "Audit export"),
    "audit_fault": pgettext_lazy("action", "Chain fault found"),
    "audit_archive": pgettext_lazy("action", "Events archived"),
    "alerts_seen": pgettext_lazy("action", "Alerts seen"),
    "alert_note": pgettext_lazy("action", "Note on an alert"),
    "alert_sign_off": pgettext_lazy("action", "Alert signed off"),
    "restore": pgettext_lazy("action", "Restore from backup"),
}
ACTOR_KINDS = {
    "key": pgettext_lazy("actor", "API key"),
    "staff": pgettext_lazy("actor", "Staff"),
    "person": pgettext_lazy("actor", "The person"),
    "device": pgettext_lazy("actor", "Device"),
    "system": pgettext_lazy("actor", "System"),
}
PATHS = {
    "recall": pgettext_lazy("path", "Recall"),
    "context": pgettext_lazy("path", "Context for a reply"),
    "snapshot": pgettext_lazy("path", "Snapshot"),
    "llm": pgettext_lazy("path", "Sent to the LLM"),
    "facts": pgettext_lazy("path", "List of facts"),
    "fact": pgettext_lazy("path", "One memory"),
    "message": pgettext_lazy("path", "One memory"),
    "episode": pgettext_lazy("path", "One memory"),
    "document": _("A document"),
    "documents": _("Documents"),
    "history": pgettext_lazy("path", "Fact history"),
    "messages": pgettext_lazy("path", "A conversation"),
    "sessions": pgettext_lazy("path", "List of conversations"),
    "episodes": pgettext_lazy("path", "List of episodes"),
    "tree": pgettext_lazy("path", "List of episodes"),
    "queue": pgettext_lazy("path", "Review queue"),
    "lab": pgettext_lazy("path", "Recall lab"),
    "policy": _("Preview of a policy change"),
    "people": pgettext_lazy("path", "List of people"),
    "spaces": pgettext_lazy("path", "List of spaces"),
    "space": pgettext_lazy("path", "Page of a space"),
    "members": pgettext_lazy("path", "List of members"),
    "sync": pgettext_lazy("path", "Device sync"),
}


_GRAVE = ("reveal", "export", "erase", "space_delete", "refusal", "sign_in_failed", "audit_fault", "restore")
_PROOFS = {
    "password": _("Password"),
    "sso": _("Single sign-on"),
    "link": _("Portal link"),
    "totp": _("Two-step verification"),
}
_CHANGES = {
    "password": _("Password changed"),
    "password_reset": _("Password reset"),
    "totp_on": _("Two-step verification turned on"),
    "totp_off": _("Two-step verification turned off"),
    "totp_reset": _("Two-step verification turned off"),
    "sso": _("Single sign-on linked"),
}
_DECISIONS = {
    "reclassify": _("Reclassified"),
    "redact": pgettext_lazy("decision", "Redacted"),
    "delete": pgettext_lazy("decision", "Deleted"),
}
_SWITCHES = {
    "paused": pgettext_lazy("person", "Paused"),
    "restricted": _("Use restricted"),
    "guesses": _("Guesses"),
}
_LIMITS = {"keep_days": _("Days kept"), "keep_count": _("Most kept")}


@dataclass(frozen=True)
class Event:
    row: AuditEvent
    reason: str
    person: str  # "" once they are erased
    reader: Actor
    key_names: Mapping[str, str]
    false_alarms: Collection[str]  # those of its categories that a reviewer has cleared since
    follow_up: FollowUp | None = None  # where it is listed as an alert
    member: str = ""  # in a space: for whom it was done

    @property
    def action(self) -> Any:
        return ACTIONS.get(self.row.action, self.row.action)

    @property
    def tone(self) -> str:
        return "warn" if self.row.action in _GRAVE or self.reads_high else ""

    @property
    def actor_kind(self) -> Any:
        return ACTOR_KINDS.get(self.row.actor_kind, self.row.actor_kind)

    @property
    def person_name(self) -> str:
        if self.row.person_id is None:
            return ""
        return self.person or f"{gettext('Erased person')} {short_id(self.row.person_id)}"

    @property
    def actor_name(self) -> str:
        """Empty where the kind of actor says it all."""
        name = self.key_names.get(self.row.actor_id, self.row.actor_name)
        return "" if name == self.row.actor_kind else name

    @property
    def categories(self) -> list[str]:
        """They tell what a memory is about, which an admin may not be cleared for."""
        if not self.reader.can("review"):
            return []
        labels = []
        for name in self.row.categories:
            label = wording.category(name)
            if name in self.false_alarms:
                label = gettext("False alarm, cleared: %(category)s") % {"category": label}
            labels.append(label)
        return labels

    @property
    def reads_high(self) -> bool:
        return alerts.outreads_admins(self.reader, self.row)

    @property
    def summary(self) -> str:
        detail = self.row.detail
        if key_name := self.key_names.get(detail.get("key", "")):
            detail = detail | {"name": key_name}
        parts: list[Any] = _SUMMARIES.get(self.row.action, event_details.in_words)(detail)
        if self.row.memory_ids or self.row.action == "read":
            count = len(self.row.memory_ids)
            parts.insert(0, wording.memories(count) if count else gettext("No memory"))
        if self.member:
            parts.insert(0, gettext("Member: %(name)s") % {"name": self.member})
        return " · ".join(str(part) for part in parts if part)

    @property
    def detail(self) -> str:
        return json.dumps(self.row.detail, ensure_ascii=False, indent=2) if self.row.detail else ""


def described(
    actor: Actor, entries: Sequence[ExplainedEvent], known: dict[Any, str] | None = None
) -> list[Event]:
    """`known` keeps people's names from one call to the next."""
    names = {} if known is None else known
    new = {each for entry in entries for each in (entry.event.person_id, _member(entry.event))} - names.keys()
    names.update(dict.fromkeys(new, "") | directory.names(actor, new))
    key_names = keys.names(actor) if entries else {}
    cleared = trail.cleared_since([entry.event for entry in entries])
    return [
        Event(
            each.event,
            each.reason,
            names[each.event.person_id],
            actor,
            key_names,
            cleared.get(each.event.id, ()),
            member=names[_member(each.event)],
        )
        for each in entries
    ]


def _member(event: AuditEvent) -> UUID | None:
    return UUID(event.detail["member"]) if "member" in event.detail else None


def person_called(actor: Actor, person_id: UUID | None) -> str:
    if person_id is None:
        return ""
    return directory.names(actor, [person_id]).get(person_id) or gettext("Erased person")


def _read(detail: dict[str, Any]) -> list[Any]:
    masked, withheld = len(detail.get("masked", ())), detail.get("withheld")
    return [
        masked and gettext("%(count)s masked") % {"count": masked},
        withheld and gettext("%(count)s withheld") % {"count": withheld},
        PATHS.get(detail.get("via", ""), detail.get("via")),
    ]


def _key(detail: dict[str, Any]) -> list[Any]:
    clearance = gettext("Clearance %(level)s") % {"level": detail["clearance"]}
    return [detail.get("name"), clearance, ", ".join(detail["scopes"])]


def _roles(detail: dict[str, Any]) -> list[Any]:
    before, after = (role_names(detail[side]) or gettext("No role") for side in ("before", "after"))
    return [f"{detail['account']}: {before} → {after}"]


def _controls(detail: dict[str, Any]) -> list[Any]:
    said = []
    for name, value in detail.items():
        if name in _SWITCHES:
            said.append(f"{_SWITCHES[name]}: {gettext('On') if value else gettext('Off')}")
        elif name in _LIMITS:
            said.append(f"{_LIMITS[name]}: {gettext('No limit') if value in (None, 'none') else value}")
    return [*said, *event_details.in_words(detail)]


def _audit_export(detail: dict[str, Any]) -> list[Any]:
    return [gettext("Report") if detail["format"] == "report" else detail["format"].upper()]


_SUMMARIES = {
    "read": _read,
    "write": lambda detail: [],
    "refusal": event_details.refusal,
    "portal_password": lambda detail: [detail.get("removed") and _DECISIONS["delete"]],
    "member_add": lambda detail: [wording.SPACE_ROLES[detail["role"]]],
    "member_remove": lambda detail: [],
    "key_create": _key,
    "key_revoke": lambda detail: [detail.get("name")],
    "role_change": _roles,
    "invite": lambda detail: [role_names(detail["roles"])],
    "policy": lambda detail: changes.recorded(detail["changed"]),
    "policy_trial": lambda detail: [wording.memories(detail["matches"])],
    "reclassify": lambda detail: [f"{wording.LEVELS[detail['before']]} → {wording.LEVELS[detail['after']]}"],
    "review": lambda detail: [_DECISIONS[detail["decision"]]],
    "controls": _controls,
    "audit_export": _audit_export,
    "legal_hold": lambda detail: [gettext("Placed") if detail["held"] else gettext("Lifted")],
    "hold_grounds": lambda detail: [],
    "access_link": lambda detail: [
        gettext("Opened in a reviewer's browser, and refused") if detail.get("refused") else gettext("Issued")
    ],
    "request": lambda detail: [
        register.KINDS[detail["kind"]],
        register.OUTCOMES.get(detail.get("outcome", "")) or register.STATES[detail["state"]],
        detail["step"] == "overdue" and gettext("Overdue"),
    ],
    "export": lambda detail: [gettext("Masked") if detail.get("masked") else gettext("Unmasked")],
    "consent": lambda detail: [
        wording.category(detail["category"]),
        gettext("Given") if detail["granted"] else gettext("Withdrawn"),
    ],
    "sign_in": lambda detail: [_PROOFS.get(detail.get("method", "")), detail.get("totp") and _PROOFS["totp"]],
    "sign_in_failed": lambda detail: [_PROOFS.get(detail["cause"], _("Too many tries"))],
    "account_change": lambda detail: [_CHANGES[detail["change"]]],
    "staff_reset": lambda detail: [detail["account"], _CHANGES[detail["change"]]],
}
