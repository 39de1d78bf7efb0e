import pytest

from memoryhub.worker import work
from tests.imports.exports import upload


@pytest.fixture
def run_import(project):
    """Upload a file, run every job that follows, and give the report with its skipped records."""

    def run(content, *, by=None, **options):
        caller = by or project.admin
        started = upload(caller, content, **options)
        assert started.status_code == 202, started.text
        work.drain()
        path = f"/imports/{started.json()['id']}"
        return caller.get(path) | {"skips": caller.get(f"{path}/skipped")["results"]}

    return run
