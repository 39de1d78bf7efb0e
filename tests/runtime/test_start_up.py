import shlex
import signal
import socket
import subprocess

import psutil
import pytest

from memoryhub.runtime.local import programs
from memoryhub.runtime.local.errors import StartupError
from memoryhub.runtime.local.home import Home
from memoryhub.runtime.local.processes import wait_until
from support.hub import Hub, free_port, is_alive

ROLES = ("web", "worker", "beat", "postgres", "redis")


def one_line_error(result):
    assert result.returncode == 1
    (line,) = result.stderr.splitlines()
    return line


def test_up_shows_progress_then_the_address_and_a_next_command_that_works(spare_hub):
    output = spare_hub.log("up").read_text()
    assert output.index("Starting PostgreSQL") < output.index("Migrating") < output.index(spare_hub.url)
    (suggested,) = [line for line in output.splitlines() if "key create" in line]
    elsewhere = {name: value for name, value in spare_hub.env.items() if name != "MEMORYHUB_HOME"}
    key = subprocess.check_output(["env", *shlex.split(suggested)], env=elsewhere, cwd="/", text=True).strip()
    reply = spare_hub.client(key).post("/api/v1/recall", json={"user_id": "ida", "query": "bees"})
    assert reply.status_code == 200


def test_only_the_web_server_listens_and_only_on_loopback(spare_hub):
    connections = [found for process in spare_hub.processes() for found in process.net_connections("inet")]
    listening = {tuple(found.laddr) for found in connections if found.status == psutil.CONN_LISTEN}
    assert listening == {("127.0.0.1", spare_hub.port)}
    assert all(spare_hub.child(server).uids().real != 0 for server in ("postgres", "redis"))


def test_a_second_up_on_the_same_home_says_that_one_is_running(spare_hub):
    line = one_line_error(spare_hub.run("up", "--port", free_port(), check=False))
    assert "already running" in line
    assert spare_hub.url in line


def test_a_port_in_use_is_a_one_line_error(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        line = one_line_error(Hub(tmp_path).run("up", "--port", port, check=False))
    assert line == f"Port {port} is already in use. Choose another with --port."


@pytest.mark.parametrize(
    ("variable", "value"),
    [("DATABASE_URL", "mysql://me:hunter2@127.0.0.1/db"), ("MEMORYHUB_RATE_LIMIT", "lots")],
)
def test_a_bad_setting_is_a_one_line_error_that_names_it(tmp_path, variable, value):
    line = one_line_error(Hub(tmp_path, env={variable: value}).run("up", check=False))
    assert variable in line
    assert "hunter2" not in line


def test_a_home_from_a_newer_release_says_to_upgrade(tmp_path):
    (tmp_path / "format").write_text("99")
    assert "Upgrade MemoryHub" in one_line_error(Hub(tmp_path).run("up", check=False))


def test_checking_a_receipt_starts_no_server(tmp_path):
    result = Hub(tmp_path).run("receipt", "verify", tmp_path / "none.json", check=False)
    assert "none.json cannot be read" in one_line_error(result)
    assert not (tmp_path / "postgres" / "data").exists()


def test_programs_that_cannot_be_had_are_an_error_with_the_ways_round_it(tmp_path, monkeypatch):
    monkeypatch.setattr(programs, "prefix", lambda: tmp_path / "programs" / "postgresql")
    monkeypatch.setenv("MEMORYHUB_CONDA_CHANNEL", (tmp_path / "empty-mirror").as_uri())
    with pytest.raises(StartupError, match=r"MEMORYHUB_CONDA_CHANNEL.*DATABASE_URL"):
        programs.install()


def test_kill_9_of_up_leaves_no_process_and_a_start_after_killing_everything_works(spare_hub):
    client = spare_hub.client(spare_hub.key("survivors"))
    client.post("/api/v1/facts", json={"user_id": "ida", "key": "city", "value": "Porto"}).raise_for_status()
    started = spare_hub.processes()
    spare_hub.child("postgres").kill()
    spare_hub.stop(signal.SIGKILL)
    assert wait_until(lambda: not any(map(is_alive, started)), seconds=60)

    spare_hub.start()

    facts = client.get("/api/v1/facts", params={"user_id": "ida"}).json()["results"]
    assert [fact["value"] for fact in facts] == ["Porto"]


def test_ctrl_c_leaves_no_process_and_a_command_then_starts_the_servers_for_itself(spare_hub):
    started = spare_hub.processes()
    assert all(spare_hub.child(role) in started for role in ROLES)

    assert spare_hub.stop(signal.SIGINT) == 0

    assert not any(map(is_alive, started))
    assert spare_hub.key("while-stopped")
    assert not any(map(spare_hub.child, ROLES))


def test_a_missing_master_key_stops_start_up_and_is_not_replaced(_spare_hub):
    _spare_hub.key("has-keys")
    _spare_hub.stop()
    master = Home(_spare_hub.home).folder("keys") / "master.key"
    aside = master.rename(master.with_suffix(".aside"))
    try:
        with _spare_hub.servers():
            for command in ("up", "web"):
                result = _spare_hub.run(command, "--port", _spare_hub.port, check=False)
                assert (result.returncode, master.exists()) == (1, False)
                assert "master key is missing" in result.stderr
                assert "Traceback" not in result.stderr
    finally:
        aside.replace(master)
