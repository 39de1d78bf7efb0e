"""The Celery application. A message names a job or a sweep; the work itself is in rows."""

import os
from contextlib import suppress

from celery import Celery
from celery.utils.dispatch import Signal
from django.conf import settings

from memoryhub.runtime.local.home import Home

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "memoryhub.settings")
# System checks load every view, which neither the worker nor beat needs in memory.
os.environ.setdefault("CELERY_SKIP_CHECKS", "1")

app = Celery("memoryhub")
app.config_from_object("django.conf:settings", namespace="CELERY")
app.autodiscover_tasks(["memoryhub"])


def show_alive_on(signal: Signal, role: str) -> None:
    """Touch HOME/run/ROLE.alive each time the signal is sent. A container's health check reads its age."""
    path = Home(settings.HOME).run_file(f"{role}.alive")

    def touch(**_: object) -> None:
        with suppress(OSError):  # a full disk
            path.touch()

    signal.connect(touch, weak=False)
