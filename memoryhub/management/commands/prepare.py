from typing import Any

from django.core.management.base import BaseCommand, CommandError

from memoryhub import embedding
from memoryhub.crypto.keystore import KeyStoreError
from memoryhub.services.operating import recovery


class Command(BaseCommand):
    help = "Check the keys, replay the ledger and fetch the embedding model. Run it before serving."
    requires_system_checks = []

    def handle(self, *args: Any, **options: Any) -> None:
        try:
            recovery.before_serving()
        except KeyStoreError as error:
            raise CommandError(str(error)) from None
        try:
            embedding.prepare(self.stderr.write)
        except embedding.EmbedderUnavailable as error:
            self.stdout.write(f"Searching by keyword alone until there is an embedding model. {error}")
