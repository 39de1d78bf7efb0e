from typing import Any

from django.core.management.base import BaseCommand, CommandError, CommandParser

from memoryhub.errors import HubError
from memoryhub.rules.inputs import Identifier, Input, parse
from memoryhub.services.base import actors
from memoryhub.services.portal import portal_access


class _Named(Input):
    user_id: Identifier


class Command(BaseCommand):
    help = "Let a person into the portal where there is no host application to do it."
    requires_system_checks = []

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
        try:
            self._run(action, actors.operator(project), parse(_Named, {"user_id": user_id}).user_id)
        except HubError as error:
            raise CommandError(error.message) from None

    def _run(self, action: str, actor: actors.Actor, user_id: str) -> None:
        if action == "link":
            self.stdout.write(portal_access.create_link(actor, user_id).url)
        elif action == "password":
            given = portal_access.give_password(actor, user_id)
            self.stdout.write(given.password)
            self.stderr.write(f"They sign in at {given.url}", style_func=str)
        else:
            portal_access.remove_password(actor, user_id)
