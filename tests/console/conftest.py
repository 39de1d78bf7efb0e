import pytest

from tests.console.cast import Member


@pytest.fixture
def admin(project):
    return Member(project, "admin")


@pytest.fixture
def reviewer(project):
    return Member(project, "reviewer")


@pytest.fixture
def quick_passwords(settings):
    settings.PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
