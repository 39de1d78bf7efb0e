"""What MemoryHub's commands share."""

from typing import Any

from django.core.management.base import BaseCommand, CommandError

from memoryhub.errors import HubError


class HubCommand(BaseCommand):
    requires_system_checks = []  # they would load every view

    def execute(self, *args: Any, **options: Any) -> Any:
        """A service's refusal ends the command with one line."""
        try:
            return super().execute(*args, **options)
        except HubError as error:
            raise CommandError(error.message) from None
