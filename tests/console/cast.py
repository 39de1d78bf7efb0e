"""Staff who use the console through Django's test client."""

import re
from uuid import uuid4

from django.urls import reverse

from memoryhub.core.models import AuditEvent
from memoryhub.staff import staff
from support.fixtures.portal import Visitor, words


class Member:
    """A signed-in member of staff. Pages are named as in console/urls.py."""

    def __init__(self, project, *roles, username=None):
        self.project = project.row
        self.account = staff.new_account(username or f"{'-'.join(roles)}-{uuid4().hex[:6]}")
        staff.grant(project.system(), self.account, roles)
        self.client = visitor()
        self.client.force_login(self.account)

    @property
    def name(self):
        return self.account.username

    def url(self, page, *arguments):
        return reverse(f"console:{page}", args=[self.project.id, *arguments])

    def get(self, page, *arguments, **query):
        return self.client.get(self.url(page, *arguments), query)

    def read(self, page, *arguments, **query):
        """The words of a page."""
        response = self.client.get(self.url(page, *arguments), query, follow=True)
        assert response.status_code == 200, response.status_code
        return words(response)

    def post(self, page, *arguments, **fields):
        return self.client.post(self.url(page, *arguments), fields, headers={"HX-Request": "true"})

    def do(self, page, *arguments, **fields):
        """An action that must succeed."""
        response = self.post(page, *arguments, **fields)
        assert {"HX-Trigger", "HX-Redirect"} & set(response.headers), words(response)
        assert "toast warn" not in response.text, words(response)
        return response

    def confirm(self, page, **fields):
        """Open a dialog that shows what would be lost, and submit it."""
        return self.post(page, **fields, shown=shown_in(self.get(page, **fields)))


def shown_in(dialog):
    return re.search(r'name="shown" value="(\w+)"', dialog.text)[1]


def visitor():
    """From an address of its own, so that one test's failures do not throttle another."""
    return Visitor(REMOTE_ADDR="10.{}.{}.{}".format(*uuid4().bytes))


def events(project, action):
    return list(AuditEvent.objects.filter(project=project.row, action=action).order_by("id"))


def invitation_token(admin):
    return re.search(
        r"/console/invitation#([\w-]+)", admin.post("invite", label="Noor", roles=["reviewer"]).text
    )[1]


def opened_invitation(token):
    client = visitor()
    assert client.post("/console/invitation", {"token": token})["Location"] == "/console/join"
    return client
