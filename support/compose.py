"""docker/compose.yaml as Compose's own parser reads it. No Docker engine is needed."""

import json
import os
import subprocess
from pathlib import Path
from typing import Any

from memoryhub.runtime.local import locks
from memoryhub.runtime.local.home import cache_dir
from memoryhub.runtime.local.processes import python_command, python_environment
from support.hub import ROOT


def compose(env_file: Path) -> subprocess.CompletedProcess[str]:
    command = [_compose_program(), "--file", ROOT / "docker/compose.yaml", "--env-file", env_file]
    only_path = {"PATH": os.environ["PATH"]}
    return subprocess.run(
        [*command, "config", "--format", "json"], env=only_path, capture_output=True, text=True
    )


def services(env_file: Path) -> dict[str, Any]:
    parsed = compose(env_file)
    parsed.check_returncode()
    return json.loads(parsed.stdout.replace("$$", "$"))["services"]


def _compose_program() -> Path:
    folder = cache_dir() / "programs" / "compose"
    folder.parent.mkdir(parents=True, exist_ok=True)
    with locks.held(folder.with_suffix(".lock")):
        if not (folder / "bin/docker-compose").exists():
            download = python_command(
                "memoryhub.runtime.local.download", str(folder), "docker-compose >=2.24"
            )
            subprocess.run(download, env=python_environment(), check=True)
    return folder / "bin/docker-compose"
