"""The link that makes an installation's first admin. It works only as long as there is no account at all."""

from django.contrib.auth.models import User
from django.core import signing
from django.db import connection, transaction

from memoryhub.access import keys
from memoryhub.core import actors
from memoryhub.core.models import Project
from memoryhub.errors import NotFound
from memoryhub.staff import invitations, staff

_PURPOSE = "memoryhub.first_admin"


def is_wanted() -> bool:
    return not User.objects.exists()


def new_token() -> str | None:
    return signing.dumps("admin", salt=_PURPOSE) if is_wanted() else None


def accepts(token: str) -> bool:
    try:
        signing.loads(token, salt=_PURPOSE, max_age=invitations.LIFETIME)
    except signing.BadSignature:
        return False
    return is_wanted()


def suggested_project() -> str:
    """The one that a key was first made for, if any."""
    return Project.objects.order_by("created_at").values_list("name", flat=True).first() or "my-agent"


@transaction.atomic
def create(token: str, project: str, username: str, password: str) -> User:
    """Creates the project if there is none of that name."""
    with connection.cursor() as cursor:  # or two browsers could each use the link
        cursor.execute("LOCK TABLE auth_user IN SHARE ROW EXCLUSIVE MODE")
    if not accepts(token):
        raise NotFound("The link has been used.")
    account = staff.new_account(username, password)
    staff.grant(actors.system(keys.project_named(project), "operator"), account, ["admin"])
    return account
