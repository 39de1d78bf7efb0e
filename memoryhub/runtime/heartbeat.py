"""A file whose age tells a container's health check whether a process still does its work."""

from contextlib import suppress

from celery.utils.dispatch import Signal
from django.conf import settings

from memoryhub.runtime.local.home import Home


def beat_on(signal: Signal, role: str) -> None:
    """Touch HOME/run/ROLE.alive each time the signal is sent."""
    path = Home(settings.HOME).run_file(f"{role}.alive")

    def touch(**_: object) -> None:
        with suppress(OSError):  # a full disk
            path.touch()

    signal.connect(touch, weak=False)
