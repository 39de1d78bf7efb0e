from typing import Any

from django.core.management.base import CommandError, CommandParser

from memoryhub.access import keys
from memoryhub.core import actors
from memoryhub.inputs import parse
from memoryhub.management.base import HubCommand


class Command(HubCommand):
    help = "Create, list or revoke API keys."

    def add_arguments(self, parser: CommandParser) -> None:
        actions = parser.add_subparsers(dest="action", required=True)
        create = actions.add_parser("create", help="Print a new key. Creates the project if needed.")
        create.add_argument("--scopes", default="read,write", help=f"Any of {','.join(actors.KEY_SCOPES)}.")
        create.add_argument("--clearance", type=int, default=1, help="The highest level read whole, 0 to 3.")
        create.add_argument("--name", help="What the key is called in the audit trail and the portal.")
        listing = actions.add_parser("list", help="List a project's keys.")
        revoke = actions.add_parser("revoke", help="Stop a key from working.")
        revoke.add_argument("key", help="The key, its prefix or its id, as `key list` shows them.")
        for action in (create, listing, revoke):
            action.add_argument("--project", required=True)

    def handle(self, *args: Any, action: str, project: str, **options: Any) -> None:
        getattr(self, f"_{action}")(project, options)

    def _create(self, project: str, options: dict[str, Any]) -> None:
        scopes = [scope.strip() for scope in options["scopes"].split(",") if scope.strip()]
        wanted = parse(
            keys.NewKey, {"name": options["name"], "scopes": scopes, "clearance": options["clearance"]}
        )
        _, secret = keys.create(actors.system(keys.project_named(project), "operator"), wanted)
        self.stdout.write(secret)

    def _list(self, project: str, options: dict[str, Any]) -> None:
        for key in keys.listing(actors.operator(project)):
            state = (
                "revoked" if key.revoked_at else f"used {key.used_at:%Y-%m-%d}" if key.used_at else "unused"
            )
            rights = f"{','.join(key.scopes)}  clearance {key.clearance}"
            self.stdout.write(f"{key.id}  {key.prefix}  {key.name}  {rights}  {state}")

    def _revoke(self, project: str, options: dict[str, Any]) -> None:
        actor, given = actors.operator(project), options["key"]
        known = keys.listing(actor)
        named = [
            key
            for key in known
            if given in (str(key.id), key.prefix) or keys.digest(given) == bytes(key.digest)
        ]
        if len(named) != 1:
            raise CommandError(
                f"That names {len(named)} keys of the project. Give an id from `memoryhub key list`."
            )
        keys.revoke(actor, named[0].id)
        self.stdout.write(f"Revoked {named[0].prefix}.")
