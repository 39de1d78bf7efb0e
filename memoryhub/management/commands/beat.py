from typing import Any

from celery.beat import Scheduler, Service
from celery.signals import after_task_publish

from memoryhub.celery import app, show_alive_on
from memoryhub.management.base import HubCommand


class Command(HubCommand):
    help = "Run Celery beat, which sends each sweep on its schedule. One is enough for an installation."

    def handle(self, *args: Any, **options: Any) -> None:
        show_alive_on(after_task_publish, "beat")
        # Celery's own command would import the tasks, and so every service, only to send a name.
        Service(app, scheduler_cls=Scheduler).start()
