import pytest

from tests.upgrade.installs import RELEASES


@pytest.fixture(scope="module", params=RELEASES, ids=lambda folder: folder.name)
def release(request):
    """The folder of what one release wrote."""
    return request.param


@pytest.fixture(scope="module")
def real_commits(servers, django_db_blocker):
    with django_db_blocker.unblock():
        yield
