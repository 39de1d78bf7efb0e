"""Compile the translations into every wheel. Babel does it, so no gettext program is needed."""

import subprocess
import sys
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class CompileTranslations(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        pybabel = [sys.executable, "-m", "babel.messages.frontend"]
        arguments = ["compile", "--domain", "django", "--directory", "memoryhub/pages/locale"]
        subprocess.run([*pybabel, *arguments], cwd=self.root, check=True)
