"""Staff TOTP secrets, which django-allauth keeps and a key in the key store encrypts."""

from base64 import b64decode, b64encode
from collections.abc import Iterable

from allauth.mfa.models import Authenticator
from django.contrib.auth.models import User
from django.db import transaction

from memoryhub.core import vault
from memoryhub.staff import staff

_PLACE = ("authenticator.data", "")


def seal(secret: str) -> str:
    return b64encode(vault.staff_key(create=True).seal(secret.encode(), *_PLACE)).decode()


def unseal(sealed: str) -> str:
    return vault.staff_key().unseal(b64decode(sealed), *_PLACE).decode()


def enrolled(account_ids: Iterable[int]) -> set[int]:
    apps = Authenticator.objects.filter(user_id__in=account_ids, type=Authenticator.Type.TOTP)
    return set(apps.values_list("user_id", flat=True))


def required_by(account_id: int) -> list[str]:
    """The names of the account's projects that require a second factor."""
    held = staff.memberships(account_id)
    return [each.project.name for each in held if staff.actor_of(each).policy.require_totp]


@transaction.atomic
def reset(account: User) -> None:
    """For the command line, when both the phone and the recovery codes are lost."""
    Authenticator.objects.filter(user=account).delete()
    staff.note_by_operator(account, "totp_reset")
