"""Rehearse docker/ with no Docker engine.

Compose's own parser reads the file. The image's install steps run in a scratch folder that stands for
its root, and each service's command and health check runs as written, as an unprivileged user if we are
root. The images of PostgreSQL and Redis are stood in for by the programs that `memoryhub up` installs.
"""

import argparse
import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchmarks.install import use
from memoryhub.runtime.local import programs
from memoryhub.runtime.local.servers import Postgres
from support.cluster import Cluster, listens, scratch_cluster
from support.compose import services
from support.hub import ROOT, Hub, is_setting

_IMAGE_USER = 10001


def instructions(root: Path) -> Iterator[tuple[str, str]]:
    """The Dockerfile's lines, with its folders moved under `root`."""
    text = (ROOT / "docker/Dockerfile").read_text().replace("\\\n", " ")
    text = re.sub(r"(?<=[ =])/(?=src|opt|data|cache)", f"{root}/", text)
    return (tuple(line.split(maxsplit=1)) for line in text.splitlines() if line[:1].isupper())


def build(root: Path, python: str) -> dict[str, str]:
    """Returns the image's environment. The machine's users are left alone, so `useradd` is not run."""
    image = {
        name: value for name, value in os.environ.items() if not is_setting(name) and name != "PYTHONPATH"
    }
    (root / "src").mkdir()
    for verb, rest in instructions(root):
        if verb == "COPY" and not rest.startswith("--from"):
            *sources, target = rest.split()
            subprocess.run(["cp", "-R", *sources, root / "src" / target], cwd=ROOT, check=True)
        elif verb == "RUN" and not rest.startswith("useradd"):
            line = re.sub(
                "^python", python, rest if os.geteuid() == 0 else rest.replace(f"-o {_IMAGE_USER}", "")
            )
            subprocess.run(line, shell=True, cwd=root / "src", check=True, stdout=subprocess.DEVNULL)
        elif verb == "ENV":
            image |= dict(pair.split("=", 1) for pair in shlex.split(os.path.expandvars(rest)))
    shutil.rmtree(root / "src")
    return image | {"HOME": image["MEMORYHUB_HOME"]}


def rehearse(cluster: Cluster, python: str) -> None:
    root, env_file = cluster.folder, cluster.folder / ".env"
    root.chmod(0o711)
    subprocess.run([ROOT / "docker/make-env", "http://127.0.0.1:8000", env_file], check=True)
    env_file.write_text(f"{env_file.read_text()}POSTGRES_PASSWORD={Postgres(cluster.home).password}\n")
    parsed, image = services(env_file), build(root, python)
    image["PATH"] += f":{programs.prefix() / 'bin'}"
    image["PGPORT"] = str(port := cluster.postgres(*parsed["postgres"]["command"][1:]))
    user = {"user": _IMAGE_USER, "group": _IMAGE_USER, "extra_groups": []} if os.geteuid() == 0 else {}

    def options(name: str) -> dict[str, Any]:
        text = json.dumps(parsed[name]["environment"])
        local = text.replace("@postgres:5432", f"@127.0.0.1:{port}").replace("@redis:", "@127.0.0.1:")
        return {"env": image | json.loads(local), "cwd": root / "data", **user}

    subprocess.run(parsed["migrate"]["command"], check=True, stdout=subprocess.DEVNULL, **options("migrate"))
    for name in ("redis", "web", "worker", "beat"):
        cluster.child(cluster.home, name, signal.SIGTERM).start(parsed[name]["command"], **options(name))
    for name in ("postgres", "redis", "web", "worker", "beat"):
        kind, *check = parsed[name]["healthcheck"]["test"]
        run = {"args": check, "shell": kind == "CMD-SHELL", "capture_output": True, **options(name)}
        cluster.wait_for(lambda run=run: subprocess.run(**run).returncode == 0, cluster.home.log(name))
        print(f"{name} is healthy")
    _use(root, options("web"))


def _use(root: Path, web: dict[str, Any]) -> None:
    as_user = ["setpriv", f"--reuid={_IMAGE_USER}", f"--regid={_IMAGE_USER}", "--clear-groups"]
    hub = Hub(root / "data", env=web["env"], command=[*(as_user if "user" in web else []), "memoryhub"])
    hub.url = "http://127.0.0.1:8000"
    use(hub)
    print("Stored and recalled\n" + hub.run("doctor").stdout)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--python", default=sys.executable, help="One that every user may run.")


def main(options: argparse.Namespace) -> None:
    python = options.python
    if listens(8000) or listens(6379):
        sys.exit("The services' commands use ports 8000 and 6379, and one of them is taken.")
    with scratch_cluster() as cluster:
        rehearse(cluster, python)
