from typing import Any

from django.core.management.base import BaseCommand

from memoryhub.celery import app


class Command(BaseCommand):
    help = "Run Celery beat, which wakes a worker for the sweeps. One is enough for an installation."
    requires_system_checks = []

    def handle(self, *args: Any, **options: Any) -> None:
        app.start(["--quiet", "beat"])
