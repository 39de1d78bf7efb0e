from typing import Any

from celery.beat import Scheduler, Service
from celery.signals import after_task_publish

from memoryhub.celery import app
from memoryhub.management.base import HubCommand
from memoryhub.runtime import heartbeat


class Command(HubCommand):
    help = "Run Celery beat, which wakes a worker for the sweeps. One is enough for an installation."

    def handle(self, *args: Any, **options: Any) -> None:
        heartbeat.beat_on(after_task_publish, "beat")
        # Celery's own command would import the tasks, and so every service, only to send a name.
        Service(app, scheduler_cls=Scheduler).start()
