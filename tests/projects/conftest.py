import pytest

from tests.console.cast import Member


@pytest.fixture
def admin(project):
    return Member(project, "admin")
