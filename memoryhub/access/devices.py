"""A person's devices, and the short-lived tokens that stand in for a project key in a browser.

A token is signed and not stored, so that even an expired one can be told that its person has been erased.
"""

import base64
import binascii
import hmac
import struct
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Annotated, Any, NamedTuple
from uuid import UUID

from django.utils import timezone
from pydantic import Field

from memoryhub.access.models import Device
from memoryhub.core import audit, ledger, people, policy, vault
from memoryhub.core.actors import Actor
from memoryhub.core.models import ApiKey, Person, Project
from memoryhub.core.people import Subject, Who
from memoryhub.errors import Forbidden, HubError, NotFound, Unauthenticated
from memoryhub.inputs import Identifier, Input, Label, Level

PREFIX = "mhd1_"
_CLAIMS = struct.Struct("!16s16s16sIB?")
_SIGNATURE = 16
_SEEN_PRECISION = timedelta(minutes=1)
_LISTED = 200


class NewToken(Input):
    device_id: Annotated[
        Identifier, Field(description="Chosen by the device, and the same on every renewal.")
    ]
    name: Label | None = Field(None, description="What the person sees in their list of devices.")
    expires_in: Annotated[int, Field(ge=1, le=86_400, description="Seconds.")] = 900
    clearance: Level | None = Field(None, description="At most the key's. By default, 1.")
    read_only: bool = False


@dataclass(frozen=True)
class Token:
    token: str
    expires_at: datetime
    person_id: UUID


@dataclass(frozen=True)
class Known:
    row: Device
    device_id: str | None
    name: str | None

    @property
    def described(self) -> dict[str, Any]:
        return {
            "id": self.row.id,
            "created_at": self.row.created_at,
            "seen_at": self.row.seen_at,
            "revoked_at": self.row.revoked_at,
            "device_id": self.device_id,
            "name": self.name,
        }


class _Claims(NamedTuple):
    key: bytes
    person: bytes
    device: bytes
    expires: int
    clearance: int
    writes: bool


def issue(actor: Actor, who: Who, wanted: NewToken) -> Token:
    """Like a portal link, a token acts as the person, so it takes the scope `portal`."""
    actor.require("portal")
    actor.require("read")
    if not wanted.read_only:
        actor.require("write")
    clearance = min(1, actor.clearance) if wanted.clearance is None else wanted.clearance
    if actor.key_id is None or clearance > actor.clearance:
        raise Forbidden("A token cannot read more than the key that makes it.", field="clearance")
    with people.lock(actor, who, create=True) as subject:
        device = _register(subject, wanted)
        audit.record(subject, "device_token", device=str(device.id), clearance=clearance)
    expires = int(timezone.now().timestamp()) + wanted.expires_in
    claims = _CLAIMS.pack(
        actor.key_id.bytes, subject.id.bytes, device.id.bytes, expires, clearance, not wanted.read_only
    )
    text = base64.urlsafe_b64encode(claims + _signature(actor.project_id, claims)).decode().rstrip("=")
    return Token(PREFIX + text, datetime.fromtimestamp(expires, UTC), subject.id)


def token_in(authorization: str | None) -> str | None:
    secret = (authorization or "").strip().rpartition(" ")[2]
    return secret if secret.startswith(PREFIX) else None


def authenticate(token: str, origin: str | None, *, on_device_route: bool = True) -> Actor:
    """`origin` is the other site whose page is calling, if one is."""
    key, claims = _verified(token)
    scopes = frozenset({"read", "write", "portal"} if claims.writes else {"read"})
    person_id, device_id = UUID(bytes=claims.person), UUID(bytes=claims.device)
    rules, clearance = policy.resolve(key.project.policy), min(claims.clearance, key.clearance)
    actor = Actor("device", str(device_id), "", key.project_id, rules, scopes, clearance, person_id)
    device = Device.objects.filter(id=device_id, person_id=person_id).first()
    if origin and origin not in rules.device_origins:
        message = "The project's policy does not list this origin under `device_origins`."
        raise _refused(actor, Forbidden(message, code="origin_not_allowed"))
    if device is None and not Person.objects.filter(id=person_id).exists():
        raise Unauthenticated("The person has been erased. Delete the replica.", code="erased")
    if device and device.revoked_at:
        raise _refused(actor, Unauthenticated("This device has been revoked.", code="device_revoked"))
    if device is None or key.revoked_at or claims.expires <= timezone.now().timestamp():
        raise Unauthenticated("The device token has expired. Get a new one.", code="token_expired")
    if not on_device_route:
        error = Forbidden("This route needs an API key, not a device token.", code="key_needed")
        raise _refused(actor, error)
    if timezone.now() - device.seen_at > _SEEN_PRECISION:
        Device.objects.filter(id=device_id).update(seen_at=timezone.now())
    return actor


def check_person(actor: Actor, user_id: str | None) -> None:
    if actor.kind == "device" and user_id is not None and people.get(actor, user_id) is None:
        raise Forbidden("This device token is for another person.", field="user_id")


def is_listed(origin: str) -> bool:
    """Whether any project allows the origin. A preflight request has no token to name a project by."""
    return origin.isprintable() and Project.objects.filter(policy__device_origins__contains=[origin]).exists()


def sender(subject: Subject, device_id: str) -> UUID:
    """The device that a batch names, which must be the token's own and not revoked."""
    own = _id_of(subject, device_id)
    if subject.actor.kind == "device" and str(own) != subject.actor.id:
        raise Forbidden("This token is for another device.", field="device_id")
    if Device.objects.filter(id=own, revoked_at__isnull=False).exists():
        raise _revoked()
    return own


def listing(actor: Actor, who: Who) -> list[Known]:
    """Those in use first, and the latest seen first."""
    actor.require("portal")
    subject = people.get(actor, who)
    if subject is None:
        return []
    return known(subject, limit=_LISTED)


def known(subject: Subject, *, limit: int | None = None) -> list[Known]:
    rows = Device.objects.filter(person_id=subject.id).order_by("-revoked_at", "-seen_at")
    return [_opened(subject, row) for row in rows[:limit]]


def get(actor: Actor, device_id: UUID) -> Known:
    actor.require("portal")
    row = Device.objects.filter(id=device_id, person__project_id=actor.project_id).first()
    if row is None or actor.person_id not in (None, row.person_id):
        raise NotFound("There is no such device.")
    return _opened(people.get_or_404(actor, row.person_id), row)


def revoke(actor: Actor, device_id: UUID) -> None:
    """For good: its tokens stop, and no new one is given under its `device_id`."""
    with people.lock(actor, get(actor, device_id).row.person_id) as subject:
        if Device.objects.filter(id=device_id, revoked_at=None).update(revoked_at=timezone.now()):
            audit.record(subject, "device_revoke", device=str(device_id))
            ledger.note(subject, "device", device=str(device_id))


def revoke_again(subject: Subject, device_id: str, at: datetime) -> None:
    """After a restore, which may be from before the device was known."""
    Device.objects.get_or_create(
        id=device_id, person_id=subject.id, defaults={"created_at": at, "seen_at": at}
    )
    Device.objects.filter(id=device_id, revoked_at=None).update(revoked_at=at)


def _register(subject: Subject, wanted: NewToken) -> Device:
    device, _ = Device.objects.get_or_create(id=_id_of(subject, wanted.device_id), person_id=subject.id)
    if device.revoked_at:
        raise _revoked()
    named = {"device_id": wanted.device_id, "name": wanted.name or _opened(subject, device).name}
    device.sealed, device.seen_at = subject.key.seal_json(named, "device.body", device.id), timezone.now()
    device.save(update_fields=["sealed", "seen_at"])
    return device


def _opened(subject: Subject, row: Device) -> Known:
    named = subject.key.unseal_json(row.sealed, "device.body", row.id) if row.sealed else {}
    return Known(row, named.get("device_id"), named.get("name"))


def _id_of(subject: Subject, device_id: str) -> UUID:
    return UUID(bytes=subject.key.digest("device", device_id)[:16])


def _signature(project_id: UUID, claims: bytes) -> bytes:
    return vault.project_key(project_id).digest("device token", claims.hex())[:_SIGNATURE]


def _verified(token: str) -> tuple[ApiKey, _Claims]:
    try:
        raw = base64.urlsafe_b64decode(token.removeprefix(PREFIX) + "==")
        signed, signature = raw[:-_SIGNATURE], raw[-_SIGNATURE:]
        claims = _Claims(*_CLAIMS.unpack(signed))
    except (binascii.Error, struct.error, ValueError):
        raise Unauthenticated("The device token is not valid.") from None
    key = ApiKey.objects.select_related("project").filter(id=UUID(bytes=claims.key)).first()
    if key is None or not hmac.compare_digest(signature, _signature(key.project_id, signed)):
        raise Unauthenticated("The device token is not valid.")
    return key, claims


def _refused(actor: Actor, error: HubError) -> HubError:
    audit.record(actor, "refusal", code=error.code)
    return error


def _revoked() -> Forbidden:
    return Forbidden("This device has been revoked.", field="device_id", code="device_revoked")
