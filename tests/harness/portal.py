"""A person signed in to the portal: in this process with `visitor`, or in Chromium with `open_portal`."""

import html
import re

from django.core.signals import request_finished, request_started
from django.db import close_old_connections
from django.test import Client


class Visitor(Client):
    def __init__(self, language="en", **options):
        super().__init__(SERVER_NAME="localhost", headers={"Accept-Language": language}, **options)

    def request(self, **request):
        response = super().request(**request)
        if response.streaming:
            response.streaming_content = list(response.streaming_content)
        # Django's client connects these again, and the next API call would then end the test's transaction.
        for signal in (request_started, request_finished):
            signal.disconnect(close_old_connections)
        return response

    def enter(self, link):
        return self.post("/me/enter", {"token": link.partition("#")[2]})

    def read(self, path, **query):
        """The words of a page."""
        response = self.get(path, query or None)
        assert response.status_code == 200, f"{path}: {response.status_code}"
        return words(response)

    def press(self, path, **fields):
        """A POST as htmx sends it."""
        return self.post(path, fields, headers={"HX-Request": "true"})

    def do(self, path, **fields):
        response = self.press(path, **fields)
        assert "HX-Trigger" in response or "HX-Redirect" in response, words(response)
        assert "toast warn" not in response.text, words(response)
        return response


def words(response):
    body = re.sub(r"<(template|nav id=\"nav\").*?</(template|nav)>", "", response.text, flags=re.DOTALL)
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", body)).split())


def link_for(project, user_id="ida", **fields):
    return project.admin.post("/users/portal-link", user_id=user_id, **fields)["url"]


def visitor(project, user_id="ida", language="en"):
    made = Visitor(language)
    assert made.enter(link_for(project, user_id)).status_code == 302
    return made


def open_portal(tab, project, user_id="ida"):
    """Follow a link, and return once the page's socket is open."""
    tab.goto(link_for(project, user_id))
    tab.wait_for_url("**/me/")
    wait_for_socket(tab)
    return tab


def wait_for_socket(tab):
    tab.locator("html[data-live]").wait_for()
