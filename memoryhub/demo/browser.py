"""Stands in for an application's backend, for the example page of the browser client."""

from datetime import timedelta
from urllib.parse import urlencode

from django.conf import settings
from django.core import signing

from memoryhub.access import devices
from memoryhub.core import actors
from memoryhub.core.models import ApiKey
from memoryhub.errors import NotFound

_SALT = "memoryhub.demo.browser"
_LINK_LASTS = timedelta(days=7)


def link(key_id: str, user_id: str) -> str:
    """Its ticket takes the place of the application's own sign-in."""
    ticket = signing.dumps([key_id, user_id], salt=_SALT)
    return f"{settings.PUBLIC_URL}/demo/browser?{urlencode({'ticket': ticket})}"


def holder(ticket: str) -> tuple[ApiKey, str]:
    try:
        key_id, user_id = signing.loads(ticket, salt=_SALT, max_age=_LINK_LASTS)
        return ApiKey.objects.get(id=key_id, revoked_at=None), user_id
    except (signing.BadSignature, ApiKey.DoesNotExist):
        raise NotFound("This link has expired. `memoryhub demo` prints a new one.") from None


def token(ticket: str, wanted: devices.NewToken) -> devices.Token:
    key, user_id = holder(ticket)
    return devices.issue(actors.of_key(key), user_id, wanted)
