from typing import Any

from celery.signals import task_postrun
from django.conf import settings

from memoryhub.celery import app
from memoryhub.core import vault
from memoryhub.management.base import HubCommand
from memoryhub.runtime import heartbeat


class Command(HubCommand):
    help = "Run one Celery worker: embedding, extraction, summaries and sweeps."

    def handle(self, *args: Any, **options: Any) -> None:
        vault.require_master_key()
        heartbeat.beat_on(task_postrun, "worker")
        # Threads share one copy of the embedding model, which releases the GIL while it runs.
        pool = ["--pool=threads", f"--concurrency={settings.WORKER_THREADS}"]
        app.start(["--quiet", "worker", *pool, "--without-gossip", "--without-mingle", "--without-heartbeat"])
