from typing import Any

from django.core.management.commands import makemigrations
from django.db import connections
from django.db.backends.dummy.base import DatabaseWrapper


class Command(makemigrations.Command):
    def handle(self, *args: Any, **options: Any) -> None:
        """Compare models with migration files without a database, so that no server has to run."""
        real = connections["default"]
        engine = {**real.settings_dict, "ENGINE": "django.db.backends.dummy"}
        connections["default"] = DatabaseWrapper(engine)
        try:
            super().handle(*args, **options)
        finally:
            connections["default"] = real
