import re
import subprocess

import pytest
from django.test.utils import override_settings

from memoryhub import checks
from support.compose import compose, services
from support.fixtures.llm import Status
from support.hub import ROOT, Hub, free_port
from tests.runtime.calls import eventually

SECRETS = [
    "MEMORYHUB_MASTER_KEY",
    "MEMORYHUB_SECRET_KEY",
    "MEMORYHUB_METRICS_TOKEN",
    "POSTGRES_PASSWORD",
    "REDIS_PASSWORD",
]


@pytest.fixture(scope="module")
def env_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("compose") / ".env"
    subprocess.run(
        [ROOT / "docker/make-env", "https://memory.example.com", path], check=True, capture_output=True
    )
    return path


def test_compose_refuses_to_go_on_without_each_secret(env_file, tmp_path):
    for secret in SECRETS:
        (tmp_path / ".env").write_text(re.sub(f"{secret}=.*\n", "", env_file.read_text()))
        refused = compose(tmp_path / ".env")
        assert refused.returncode != 0
        assert secret in refused.stderr


def test_secrets_are_private_all_different_and_never_made_twice(env_file):
    before = env_file.read_text()
    again = subprocess.run([ROOT / "docker/make-env", "http://localhost", env_file], capture_output=True)
    assert (again.returncode, env_file.read_text()) == (1, before)
    assert len(set(re.findall(r"=([0-9a-f]{64})\n", before))) == len(SECRETS)
    assert env_file.stat().st_mode & 0o077 == 0


def test_every_lasting_service_has_a_health_check_and_only_the_web_port_is_published(env_file):
    parsed = services(env_file)
    assert {name for name, service in parsed.items() if "healthcheck" not in service} == {"migrate"}
    ports = [(name, port["host_ip"]) for name, service in parsed.items() for port in service.get("ports", [])]
    assert ports == [("web", "127.0.0.1")]
    holders = {
        name for name, s in parsed.items() if "keystore" in [v["source"] for v in s.get("volumes", [])]
    }
    assert holders == {"migrate", "web", "worker"}


def test_check_deploy_is_clean_with_the_compose_settings(env_file, tmp_path):
    production = Hub(tmp_path, env=services(env_file)["web"]["environment"])
    assert "no issues" in production.run("check", "--deploy", "--fail-level", "WARNING").stdout


def test_behind_a_tls_proxy_pages_are_secure_and_probes_need_no_tls(spare_hub, tmp_path):
    proxied = Hub(spare_hub.home, env={"MEMORYHUB_PUBLIC_URL": "https://memory.example.com"})
    with subprocess.Popen([*proxied.command, "web", "--port", str(proxied.port)], env=proxied.env) as web:
        try:
            assert eventually(proxied.is_ready)
            client, host = proxied.client(), {"Host": "memory.example.com"}
            plain = client.get("/console/", headers=host)
            assert plain.headers["Location"] == "https://memory.example.com/console/"
            secure = {**host, "X-Forwarded-Proto": "https"}
            page = client.get(client.get("/console/", headers=secure).headers["Location"], headers=secure)
            assert page.status_code == 200
            assert "max-age" in page.headers["Strict-Transport-Security"]
            assert "Secure" in page.headers["Set-Cookie"]
        finally:
            web.terminate()


@pytest.mark.parametrize(
    ("settings_", "named"),
    [
        ({"LLM_BASE_URL": "http://127.0.0.1/v1"}, "MEMORYHUB_LLM_MODEL"),
        (
            {"KEYSTORE_URL": "postgresql:///one", "DATABASE_URL": "postgresql:///one"},
            "MEMORYHUB_KEYSTORE_URL",
        ),
        ({"MASTER_KEY": "hunter2"}, "openssl rand"),
        ({}, "MEMORYHUB_PUBLIC_URL"),
        ({}, "MEMORYHUB_MASTER_KEY_FILE"),
        ({"TRUSTED_PROXIES": ["*"]}, "MEMORYHUB_TRUSTED_PROXIES"),
    ],
)
def test_an_unfit_setting_is_reported_with_its_fix(settings_, named):
    with override_settings(**settings_):
        assert any(named in found.hint for found in [*checks.settings_agree(), *checks.fit_for_production()])


def verdicts(result):
    return {line[6:16].strip(): line[:6].strip() for line in result.stdout.splitlines()}


def test_doctor_finds_nothing_wrong_with_a_running_hub(hub):
    result = hub.run("doctor")
    assert {verdicts(result)[name] for name in ("Database", "Redis", "Data keys", "Embedding", "Web")} == {
        "ok"
    }


def test_doctor_goes_on_past_a_failure_and_names_each_fix(tmp_path, llm_server):
    llm_server.script(Status(401))
    nowhere = f"127.0.0.1:{free_port()}"
    env = {
        "DATABASE_URL": f"postgresql://me:hunter2@{nowhere}/db",
        "REDIS_URL": f"redis://:hunter2@{nowhere}",
        "MEMORYHUB_PUBLIC_URL": f"http://{nowhere}",
        "MEMORYHUB_EMBEDDING_MODEL": "none",
        "MEMORYHUB_LLM_BASE_URL": llm_server.url,
        "MEMORYHUB_LLM_MODEL": "any",
    }
    result = Hub(tmp_path, env=env).run("doctor", check=False)
    assert result.returncode == 1
    assert {name for name, verdict in verdicts(result).items() if verdict == "FAIL"} == {
        "Database",
        "Redis",
        "LLM",
    }
    for fix in ("Check DATABASE_URL", "Check REDIS_URL", "MEMORYHUB_LLM_API_KEY", "keywords alone"):
        assert fix in result.stdout
    assert "hunter2" not in result.stdout + result.stderr


def test_every_setting_is_in_the_configuration_page():
    code = "".join(path.read_text() for path in (ROOT / "memoryhub").rglob("*.py"))
    names = set(re.findall(r'"(MEMORYHUB_[A-Z_]*[A-Z])"', code)) - {"MEMORYHUB_SUPERVISED"}
    page = (ROOT / "docs/configuration.md").read_text()
    assert {name for name in names if f"`{name}`" not in page} == set()
