from typing import Any

from celery.signals import task_postrun
from django.conf import settings
from django.core.management.base import BaseCommand

from memoryhub import heartbeat
from memoryhub.celery import app
from memoryhub.services.base import vault


class Command(BaseCommand):
    help = "Run one Celery worker: embedding, extraction, summaries and sweeps."
    requires_system_checks = []

    def handle(self, *args: Any, **options: Any) -> None:
        vault.require_master_key()
        heartbeat.beat_on(task_postrun, "worker")
        # Threads share one copy of the embedding model, which releases the GIL while it runs.
        pool = ["--pool=threads", f"--concurrency={settings.WORKER_THREADS}"]
        app.start(["--quiet", "worker", *pool, "--without-gossip", "--without-mingle", "--without-heartbeat"])
