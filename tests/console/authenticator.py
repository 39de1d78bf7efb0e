"""What an authenticator app shows, worked out without django-allauth."""

import time
from base64 import b32decode

from cryptography.hazmat.primitives.hashes import SHA1
from cryptography.hazmat.primitives.twofactor.totp import TOTP


def code(secret, *, step=0):
    return TOTP(b32decode(secret), 6, SHA1(), 30).generate(time.time() + 30 * step).decode()
