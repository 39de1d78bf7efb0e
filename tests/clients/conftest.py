import pytest
from memoryhub_client import MemoryHub


@pytest.fixture
def client(hub, live_project):
    with MemoryHub(hub.url, live_project.agent.key, timeout=120) as made:
        yield made
