from typing import Any

from django.core.management.base import CommandError

from memoryhub.crypto.keystore import KeyStoreError
from memoryhub.inference import embedding, reader
from memoryhub.management.base import HubCommand
from memoryhub.recovery import replay


class Command(HubCommand):
    help = "Check the keys, replay the ledger and fetch the models. Run it before serving."

    def handle(self, *args: Any, **options: Any) -> None:
        try:
            replay.before_serving()
        except KeyStoreError as error:
            raise CommandError(str(error)) from None
        try:
            embedding.prepare(self.stderr.write)
        except embedding.EmbedderUnavailable as error:
            self.stdout.write(f"Searching by keyword alone until there is an embedding model. {error}")
        try:
            reader.prepare(self.stderr.write)
        except embedding.EmbedderUnavailable as error:
            self.stdout.write(f"Learning facts by patterns alone until there is a reader. {error}")
