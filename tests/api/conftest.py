import pytest

from support.fixtures.receiver import NETWORK
from support.hub import running_hub


@pytest.fixture(scope="package")
def own_hub():
    """A hub that may send webhooks to loopback, and whose queue no other test waits behind."""
    with running_hub(env={"MEMORYHUB_WEBHOOK_ALLOWED_NETWORKS": NETWORK}) as running:
        yield running
