import shutil
import tempfile
from pathlib import Path

import pytest

from support.hub import Hub


@pytest.fixture(scope="package")
def _spare_hub():
    """Its home is too long for a socket, and has a space and Chinese in its name."""
    parent = Path(tempfile.mkdtemp(prefix="memoryhub-"))
    hub = Hub(parent / f"我的 home {'x' * 90}")
    yield hub
    hub.stop()
    shutil.rmtree(parent)


@pytest.fixture
def spare_hub(_spare_hub):
    """A running hub that tests may kill, stop or restore. It is started again if need be."""
    return _spare_hub if _spare_hub.running else _spare_hub.start()
