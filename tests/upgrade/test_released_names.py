"""Nothing that a release offered has gone, and none of its migrations has been edited."""

from scripts.releases import surface
from tests.upgrade import installs
from tests.upgrade.installs import read_json


def test_released_migrations_are_frozen(release):
    released, now = read_json(release / "migrations.json"), surface.migration_hashes()
    edited = [name for name, digest in released.items() if now.get(name) != digest]
    assert released
    assert not edited, "Databases have run these already. Put the change in a new migration."


def test_no_route_field_command_option_tool_metric_or_setting_has_gone(release, real_commits, tmp_path):
    with installs.upgraded(release, tmp_path):
        now = surface.current()
    released = read_json(release / "surface.json")
    gone = [name for name in released if name not in now]
    for name in released.keys() & now.keys():
        gone += [f"{name}: {part}" for part in sorted(set(released[name]) - set(now[name]))]
    assert len(released) > 100
    assert gone == []
