"""What Celery runs. Neither task takes an argument: the work is in rows."""

import logging
from collections.abc import Callable
from functools import partial

from django.db import InterfaceError, OperationalError, connection

from memoryhub.celery import app
from memoryhub.worker import sweeps
from memoryhub.worker.work import drain

logger = logging.getLogger(__name__)


@app.task(name="memoryhub.tasks.work")
def work() -> None:
    # A short turn, so that a long backlog leaves room for the sweeps.
    _with_database(partial(drain, seconds=2))


@app.task(name="memoryhub.tasks.tick")
def tick() -> None:
    _with_database(sweeps.run_due)


def _with_database(task: Callable[[], object]) -> None:
    try:
        task()
    except (OperationalError, InterfaceError):
        logger.warning("The database is not available. Work resumes when it is.")
    finally:
        connection.close()
