"""Moving the clock, and what the background has done by then."""

from contextlib import contextmanager
from datetime import datetime, timedelta

import time_machine
from django.utils import timezone

from memoryhub.rights import expiry
from memoryhub.worker import work

DAY = 86_400


@contextmanager
def later(**gap):
    with time_machine.travel(timezone.now() + timedelta(**gap)):
        yield


def settle():
    with later(seconds=2):
        work.drain()
    with later(seconds=4):
        work.drain()
        expiry.sweep()


def left_after(project, **gap):
    """The contents of Ida's messages that are still stored."""
    with later(**gap):
        expiry.sweep()
        return [each["content"] for each in project.admin.post("/users/export", user_id="ida")["messages"]]


def days_to_live(memory):
    if memory["expires_at"] is None:
        return None
    return round((datetime.fromisoformat(memory["expires_at"]) - timezone.now()) / timedelta(days=1))


def user(content, **fields):
    return {"role": "user", "content": content, **fields}
