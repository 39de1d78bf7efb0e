from typing import Any

from django.core.management.base import CommandParser
from django.db import transaction

from memoryhub.access import keys
from memoryhub.core import actors
from memoryhub.core.paging import Paging
from memoryhub.management.base import HubCommand
from memoryhub.staff import second_factors, staff


class Command(HubCommand):
    help = "Manage the accounts that sign in to the console."

    def add_arguments(self, parser: CommandParser) -> None:
        actions = parser.add_subparsers(dest="action", required=True)
        create = actions.add_parser("create", help="Print a new password. Creates the project if needed.")
        grant = actions.add_parser("grant", help="Add a role to an account, and keep its password.")
        remove = actions.add_parser("remove", help="Take away an account's roles in a project.")
        listing = actions.add_parser("list", help="List a project's staff.")
        reset = actions.add_parser("reset", help="Print a new password, and sign the account out.")
        reset.add_argument("--totp", action="store_true", help="Also remove its authenticator app.")
        for action in (create, grant, remove, reset):
            action.add_argument("username")
        for action in (create, grant, remove, listing):
            action.add_argument("--project", required=True)
        for action in (create, grant):
            action.add_argument(
                "--role", required=True, action="append", choices=staff.ROLES, help="Repeat it for both."
            )

    def handle(self, *args: Any, action: str, **options: Any) -> None:
        getattr(self, f"_{action}")(**options)

    @transaction.atomic
    def _create(self, username: str, project: str, role: list[str], **_: Any) -> None:
        if staff.find_account(username):
            self.stderr.write("This replaces the account's old password. `staff grant` would have kept it.")
        operator = actors.system(keys.project_named(project), "operator")
        self.stdout.write(staff.create(operator, username, role))

    def _grant(self, username: str, project: str, role: list[str], **_: Any) -> None:
        staff.grant(actors.operator(project), staff.account_named(username), role)

    def _remove(self, username: str, project: str, **_: Any) -> None:
        staff.set_roles(actors.operator(project), staff.account_named(username).pk, [])

    def _list(self, project: str, **_: Any) -> None:
        cursor = None
        while True:
            page = staff.listing(actors.operator(project), Paging(cursor=cursor))
            for member in page.items:
                self.stdout.write(f"{member.account.username}  {','.join(member.roles)}")
            if not (cursor := page.cursor):
                return

    def _reset(self, username: str, totp: bool, **_: Any) -> None:
        account = staff.account_named(username)
        if totp:
            second_factors.reset(account)
        self.stdout.write(staff.reset_password(account))
