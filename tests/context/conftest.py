from datetime import timedelta

import pytest
import time_machine
from django.utils import timezone

from tests.context.plans import PLANS


@pytest.fixture(params=PLANS.values(), ids=PLANS)
def plan(request):
    return request.param


@pytest.fixture
def later():
    """`later(days=7)` moves the clock on, and lets it run."""
    with time_machine.travel(timezone.now()) as clock:
        yield lambda **span: clock.shift(timedelta(**span))
