"""Runs the examples on a page of the docs, as a reader would.

Every `python` and `bash` block runs, in order, in a process of its own, all in one scratch folder. A `text`
block straight after one, with nothing between but "prints", is what it must print; `...` there stands for
anything. A block whose fence says `title="NAME"` is saved as that file first. Mark a command that should
not run, such as an install, as `sh`.
"""

import doctest
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path
from uuid import uuid4

import pytest

from benchmarks.hub import ALL_SCOPES

ROOT = Path(__file__).resolve().parents[2]
NO_TELEMETRY = {
    "MEM0_TELEMETRY": "False",
    "OPENAI_AGENTS_DISABLE_TRACING": "1",
    "LANGSMITH_TRACING": "false",
    "LANGSMITH_TRACING_V2": "false",
    "LANGCHAIN_TRACING_V2": "false",
}
os.environ.update(NO_TELEMETRY)

_BLOCK = re.compile(
    r'^```(?P<language>\w+)(?: title="(?P<file>[^"]+)")?\n(?P<code>.*?)^```\n'
    r"(?:\s*prints:?\s*```text\n(?P<prints>.*?)^```\n)?",
    re.DOTALL | re.MULTILINE,
)
_INTERPRETERS = {"python": [sys.executable, "-c"], "bash": ["bash", "-euo", "pipefail", "-c"]}


def example_blocks(page):
    """Each fenced block of `docs/PAGE`: its `language`, `file`, `code` and what it `prints`."""
    return list(_BLOCK.finditer((ROOT / "docs" / page).read_text(encoding="utf-8")))


def _run(block, env, folder):
    command = [*_INTERPRETERS[block["language"]], block["code"]]
    result = subprocess.run(command, env=env, cwd=folder, capture_output=True, text=True, timeout=180)
    assert result.returncode == 0, f"{block['code']}\n{result.stdout}\n{result.stderr}"
    if block["prints"] is not None:
        flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
        same = doctest.OutputChecker().check_output(block["prints"], result.stdout, flags)
        assert same, f"The page promises\n{block['prints']}\nbut the example printed\n{result.stdout}"
    return result.stdout


def _command_folder(hub, folder):
    """A folder whose `memoryhub` is this checkout's."""
    script = folder / "memoryhub"
    script.write_text(f'#!/bin/sh\nexec {shlex.join(hub.command)} "$@"\n')
    script.chmod(0o755)
    return folder


@pytest.fixture
def run_example(hub, tmp_path, tmp_path_factory):
    """`run_example("integrations/python.md")` gives what each block printed.

    Examples find the hub in MEMORYHUB_URL, and a key in MEMORYHUB_API_KEY: `key`, or one to a new project.
    """

    def run(page, *, key=None, env=None, hub=hub):
        commands = _command_folder(hub, tmp_path_factory.mktemp("commands"))
        env = hub.env | NO_TELEMETRY | (env or {})
        env["MEMORYHUB_URL"] = hub.url
        env["MEMORYHUB_API_KEY"] = key or hub.key(f"example-{uuid4().hex}", scopes=ALL_SCOPES)
        env["PYTHONPATH"] = str(ROOT / "clients" / "python" / "src")
        env["PATH"] = os.pathsep.join([str(commands), str(Path(sys.executable).parent), env["PATH"]])
        printed = []
        for block in example_blocks(page):
            if block["file"]:
                (tmp_path / block["file"]).write_text(block["code"], encoding="utf-8")
            elif block["language"] in _INTERPRETERS:
                printed.append(_run(block, env, tmp_path))
        assert printed, f"docs/{page} has no example to run."
        return printed

    return run
