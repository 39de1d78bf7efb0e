import gc
import os
from contextlib import suppress
from typing import Any

from celery.signals import task_postrun, worker_ready, worker_shutting_down
from django.conf import settings
from django.core.management.base import CommandParser

from memoryhub.celery import app, show_alive_on
from memoryhub.core import vault
from memoryhub.management.base import HubCommand
from memoryhub.runtime import priority
from memoryhub.runtime.local.home import Home
from memoryhub.runtime.local.supervisor import WORKER_IS_WARM
from memoryhub.serving import warming
from memoryhub.worker import work


class Command(HubCommand):
    help = "Run one Celery worker: embedding, extraction, summaries and sweeps."

    def add_arguments(self, parser: CommandParser) -> None:
        names = list(settings.QUEUE_THREADS)
        parser.add_argument(
            "--queues", nargs="+", choices=names, default=names, help="The queues to serve (default all)."
        )

    def handle(self, *args: Any, queues: list[str], **options: Any) -> None:
        vault.require_master_key()
        _warm_up()
        show_alive_on(task_postrun, "worker")
        worker_shutting_down.connect(lambda **_: work.stopping.set(), weak=False)
        # Threads share one copy of the embedding model, which releases the GIL while it runs.
        # The extra thread turns away the tasks of a queue whose own threads are all busy.
        threads = sum(settings.QUEUE_THREADS[queue] for queue in queues) + 1
        worker_ready.connect(lambda **_: priority.lower(), weak=False)  # before the pool has a thread
        app.start(
            [
                "--quiet",
                "worker",
                "--pool=threads",
                f"--concurrency={threads}",
                "--queues=" + ",".join(f"memoryhub.{queue}" for queue in queues),
                f"--hostname=worker-{os.getpid()}@%h",  # Celery's tools tell workers apart by name
                "--without-gossip",
                "--without-mingle",
                "--without-heartbeat",
            ]
        )


def _warm_up() -> None:
    """Or the first jobs would take seconds of processor time from the first requests. `up` waits for it."""
    warming.rules()
    warming.models()
    warming.learning()
    gc.freeze()
    with suppress(OSError):  # a full disk
        Home(settings.HOME).run_file(WORKER_IS_WARM).touch()
