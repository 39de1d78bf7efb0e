from datetime import timedelta

import pytest
import time_machine
from django.utils import timezone

from memoryhub import embedding
from tests.context.plans import PLANS


@pytest.fixture(params=PLANS.values(), ids=PLANS)
def plan(request):
    return request.param


@pytest.fixture
def later():
    """`later(days=7)` moves the clock on, and lets it run."""
    with time_machine.travel(timezone.now()) as clock:
        yield lambda **span: clock.shift(timedelta(**span))


@pytest.fixture
def keywords_only(monkeypatch):
    """No embedding model, even if another test has loaded one."""
    monkeypatch.setattr(embedding, "current", lambda: None)
