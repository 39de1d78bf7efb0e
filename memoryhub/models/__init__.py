"""Tables. Columns named `sealed…` hold envelopes and `…digest` keyed hashes; nothing decrypts on load."""

from memoryhub.models.audit import AuditEvent, LedgerDraft, LedgerMark, Receipt
from memoryhub.models.counters import AuditState, AuditTally, Census, Usage
from memoryhub.models.devices import Device, PushedChange
from memoryhub.models.imports import Import, ImportChunk, ImportMark, ImportSkip
from memoryhub.models.learning import Asked, Calibration, Feedback, LlmUsage, Sighting
from memoryhub.models.memories import Forgotten, IndexEntry, Kind, Link, Memory, State, Tombstone
from memoryhub.models.people import Person, Session, Task
from memoryhub.models.portal import PortalPassword, PortalToken
from memoryhub.models.projects import ApiKey, Project
from memoryhub.models.staff import Invitation, Membership
from memoryhub.models.webhooks import Delivery, Webhook
from memoryhub.models.work import Job, StoredReply, Sweep

__all__ = [
    "ApiKey",
    "Asked",
    "AuditEvent",
    "AuditState",
    "AuditTally",
    "Calibration",
    "Census",
    "Delivery",
    "Device",
    "Feedback",
    "Forgotten",
    "Import",
    "ImportChunk",
    "ImportMark",
    "ImportSkip",
    "IndexEntry",
    "Invitation",
    "Job",
    "Kind",
    "LedgerDraft",
    "LedgerMark",
    "Link",
    "LlmUsage",
    "Membership",
    "Memory",
    "Person",
    "PortalPassword",
    "PortalToken",
    "Project",
    "PushedChange",
    "Receipt",
    "Session",
    "Sighting",
    "State",
    "StoredReply",
    "Sweep",
    "Task",
    "Tombstone",
    "Usage",
    "Webhook",
]
