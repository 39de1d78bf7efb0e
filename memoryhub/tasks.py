"""Celery's tasks: `memoryhub.tasks.job.KIND` for each kind of job, and `memoryhub.tasks.sweep.NAME`."""

import logging
from collections.abc import Callable
from functools import partial

from django.db import InterfaceError, OperationalError, connection

from memoryhub.celery import app
from memoryhub.worker import sweeps, work

logger = logging.getLogger(__name__)


def _register(name: str, function: Callable[..., None]) -> None:
    @app.task(name=name)
    def task(*arguments: str) -> None:
        try:
            function(*arguments)
        except (OperationalError, InterfaceError):
            logger.warning("The database is not available. Work resumes when it is.")
        finally:
            connection.close()


for kind in work.STEPS:
    _register(f"memoryhub.tasks.job.{kind}", work.run_task)
for sweep in sweeps.SWEEPS:
    _register(f"memoryhub.tasks.sweep.{sweep}", partial(sweeps.run_if_due, sweep))
