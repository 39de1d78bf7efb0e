import pytest

from tests.context.conftest import keywords_only, later  # noqa: F401
from tests.messages.sdks import SHAPES


@pytest.fixture(params=SHAPES)
def shape(request):
    return request.param
