from typing import Any

from django.conf import settings
from django.core.management.base import BaseCommand, CommandError

from memoryhub.errors import HubError
from memoryhub.services import demo
from memoryhub.services.demo import browser
from memoryhub.services.operating import keys


class Command(BaseCommand):
    help = "Fill a demo project with made-up people, and print the ways into it."
    requires_system_checks = []

    def handle(self, *args: Any, **options: Any) -> None:
        try:
            ready = demo.prepare()
        except HubError as error:
            raise CommandError(error.message) from None
        key_id = keys.authenticate(f"Bearer {ready.key}").id
        lines = [
            f"Demo project '{demo.PROJECT}', with made-up people:\n",
            f"  Portal         {ready.links['en']}",
            f"  Portal (中文)  {ready.links['zh']}",
            "                 Each link works once, within an hour. `memoryhub demo` prints new ones.",
            f"  Console        {settings.PUBLIC_URL}/console/",
            *(f"  {role.title():15}{name}  {password}" for role, (name, password) in ready.sign_ins.items()),
            f"  Browser client {browser.link(key_id, ready.user_ids['en'])}",
            f"  API key        {ready.key}",
            f"  user_id        {' or '.join(ready.user_ids.values())}",
        ]
        self.stdout.write("\n".join(lines))
