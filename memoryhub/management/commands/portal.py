from typing import Any

from django.core.management.base import CommandParser

from memoryhub.access import passwords, portal_links
from memoryhub.core import actors
from memoryhub.core.api_shapes import ForPerson
from memoryhub.inputs import parse
from memoryhub.management.base import HubCommand


class Command(HubCommand):
    help = "Let a person into the portal where there is no host application to do it."

    def add_arguments(self, parser: CommandParser) -> None:
        actions = parser.add_subparsers(dest="action", required=True)
        for name, purpose in (
            ("link", "Print a link that works once, within ten minutes."),
            ("password", "Print a generated password, which replaces any earlier one."),
            ("revoke", "Remove the password, void the links and sign the person out everywhere."),
        ):
            action = actions.add_parser(name, help=purpose)
            action.add_argument("--project", required=True)
            action.add_argument("--user-id", required=True)

    def handle(self, *args: Any, action: str, project: str, user_id: str, **options: Any) -> None:
        parse(ForPerson, {"user_id": user_id})
        actor = actors.operator(project)
        if action == "link":
            self.stdout.write(portal_links.create_link(actor, user_id).url)
        elif action == "password":
            given = passwords.give(actor, user_id)
            self.stdout.write(given.password)
            self.stderr.write(f"They sign in at {given.url}", style_func=str)
        else:
            passwords.remove(actor, user_id)
