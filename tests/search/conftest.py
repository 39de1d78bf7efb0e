import pytest


@pytest.fixture(autouse=True)
def _model_prepared(embedder):
    pass
