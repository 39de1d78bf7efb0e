"""Real PostgreSQL, Redis and `memoryhub up`, each started only when a test asks for it."""

from contextlib import ExitStack

import pytest
from django.conf import settings

from benchmarks.hub import running_hub, scratch_hub
from memoryhub import schema
from memoryhub.local.home import Home
from memoryhub.local.lease import Lease


@pytest.fixture(scope="session")
def servers():
    """PostgreSQL and Redis for code that runs inside the test process. No worker listens to them."""
    with Lease(Home(settings.HOME)):
        yield
        schema.disconnect()


@pytest.fixture(scope="session")
def django_db_modify_db_settings(servers):
    """Makes pytest-django's `db` and `transactional_db` start the servers."""


@pytest.fixture(scope="session")
def hub():
    """One running hub for the whole session. Tests keep apart by using a project each."""
    with running_hub() as running:
        yield running


@pytest.fixture
def make_hub():
    """Further hubs, stopped after the test: `make_hub("--demo", env={...})`, or `start=False`."""
    with ExitStack() as stack:

        def make(*arguments, env=None, start=True):
            made = stack.enter_context(scratch_hub(env))
            return made.start(*arguments) if start else made

        yield make
