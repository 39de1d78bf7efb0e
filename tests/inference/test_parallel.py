import os
import sys

import pytest

from memoryhub.inference.parallel import MANY, in_parallel


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux gives a thread a priority of its own.")
def test_many_texts_yield_the_cores_and_leave_the_callers_priority_alone():
    own = os.nice(0)
    assert in_parallel(lambda _: os.nice(0), range(MANY - 1)) == [own] * (MANY - 1)
    assert in_parallel(lambda _: os.nice(0), range(MANY)) == [max(own, 10)] * MANY
    assert os.nice(0) == own
