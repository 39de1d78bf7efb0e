"""How to run this copy of MemoryHub from another terminal, where `memoryhub` may not be on the PATH."""

import shlex
import sys
from pathlib import Path

import platformdirs


def as_typed(home: Path) -> str:
    command = shlex.join(_program())
    if home == platformdirs.user_data_path("memoryhub").resolve():
        return command
    return f"MEMORYHUB_HOME={shlex.quote(str(home))} {command}"


def _program() -> list[str]:
    script = Path(sys.executable).with_name("memoryhub")
    if script.is_file():
        return [str(script)]
    in_checkout = Path(__file__).resolve().parents[3] / "manage.py"
    if in_checkout.is_file():
        return [sys.executable, str(in_checkout)]
    return [sys.executable, "-m", "memoryhub"]
