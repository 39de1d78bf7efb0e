import pytest

from tests.shapes.sdks import SHAPES


@pytest.fixture(params=SHAPES)
def shape(request):
    return request.param
