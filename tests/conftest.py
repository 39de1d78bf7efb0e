"""Point Django at a scratch home before any test module is imported."""

import atexit
import os
import shutil
import tempfile

import django
import pytest
from hypothesis import settings as hypothesis_settings

from memoryhub.runtime import garbage
from support.hub import ROOT, is_setting

for name in list(filter(is_setting, os.environ)):
    del os.environ[name]
os.environ["MEMORYHUB_HOME"] = tempfile.mkdtemp(prefix="memoryhub-test-")
os.environ["DJANGO_SETTINGS_MODULE"] = "memoryhub.settings"
os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [os.getenv("PYTHONPATH"), f"{ROOT}/support/site"]))
atexit.register(shutil.rmtree, os.environ["MEMORYHUB_HOME"], ignore_errors=True)
with garbage.loading():
    django.setup()

hypothesis_settings.register_profile("repeatable", derandomize=True, deadline=None, database=None)
hypothesis_settings.load_profile("repeatable")

pytest_plugins = [
    "support.fixtures.receiver",
    "support.fixtures.servers",
    "support.fixtures.api",
    "support.fixtures.conversations",
    "support.fixtures.browser",
    "support.fixtures.pages",
    "support.fixtures.examples",
    "support.fixtures.llm",
    "support.fixtures.embedder",
    "support.fixtures.spaces",
]

HUBS = ["own_hub", "hub"]
# The longest groups start first, so that the short ones even out the processes at the end.
LONGEST_GROUPS = [
    "hub",
    "runtime",
    "own_hub",
    "facts",
    "context",
    "console",
    "api",
    "upgrade",
    "editing",
    "search",
]


def group_of(item):
    """Tests run in one process with those that share their servers, so that each is started once."""
    return next((name for name in HUBS if name in item.fixturenames), item.path.parent.name)


def turn_of(item):
    group = group_of(item)
    place = LONGEST_GROUPS.index(group) if group in LONGEST_GROUPS else len(LONGEST_GROUPS)
    needs_an_idle_hub = group in HUBS and item.path.parent.name == "benchmarks"
    return place, not needs_an_idle_hub


def is_last_of_its_group(item):
    return item is [each for each in item.session.items if group_of(each) == group_of(item)][-1]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_teardown(item, nextitem):
    """Stop a hub after its last test, or its sweeps would go on to the end of the run."""
    group = group_of(item)
    hub = item.funcargs.get(group) if group in HUBS else None
    try:
        return (yield)
    finally:
        if hub and nextitem and group_of(nextitem) != group and is_last_of_its_group(item):
            hub.stop()


@pytest.hookimpl(wrapper=True)
def pytest_collection_modifyitems(items):
    """Within a group, the order stays as the other plugins leave it."""
    for item in items:
        item.add_marker(pytest.mark.xdist_group(group_of(item)))
    yield
    items.sort(key=turn_of)


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    with garbage.loading():
        return (yield)


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_setupnodes():
    """A worker that inherited this would load settings before this file, and so share our home."""
    del os.environ["DJANGO_SETTINGS_MODULE"]
