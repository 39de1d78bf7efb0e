from typing import Any

from django.conf import settings

from memoryhub import demo
from memoryhub.access import keys
from memoryhub.demo import browser
from memoryhub.language import DEFAULT_LANGUAGE
from memoryhub.management.base import HubCommand
from memoryhub.runtime.local.launcher import as_typed


class Command(HubCommand):
    help = "Fill a demo project with made-up people, and print the ways into it."

    def handle(self, *args: Any, **options: Any) -> None:
        ready = demo.prepare()
        key_id = keys.authenticate(f"Bearer {ready.key}").id
        lines = [f"Demo project '{demo.PROJECT}', with made-up people:\n"]
        for code, link in ready.links.items():
            label = "Portal" if code == DEFAULT_LANGUAGE else f"Portal ({code})"
            lines.append(f"  {label:15}{link}")
        lines += [
            "                 Each link works once, within an hour. For new ones, run:",
            f"                 {as_typed(settings.HOME)} demo",
            f"  Console        {settings.PUBLIC_URL}/console/",
            *(f"  {role.title():15}{name}  {password}" for role, (name, password) in ready.sign_ins.items()),
            f"  Browser client {browser.link(key_id, ready.user_ids[DEFAULT_LANGUAGE])}",
            f"  API key        {ready.key}",
            f"  user_id        {' or '.join(ready.user_ids.values())}",
        ]
        self.stdout.write("\n".join(lines))
