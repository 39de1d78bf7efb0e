"""Staff in Chromium, on the session's hub."""

from uuid import uuid4

from support.fixtures.portal import wait_for_socket


def hire(project, *roles):
    """A user name and its password."""
    name = f"{'-'.join(roles)}-{uuid4().hex[:6]}"
    options = [word for role in roles for word in ("--role", role)]
    return name, project.hub.call("staff", "create", name, "--project", project.name, *options).strip()


def open_console(tab, project, name, password):
    """Sign in, and return the address of the project's overview."""
    tab.goto(f"{project.hub.url}/console/")
    tab.fill("[name=login]", name)
    tab.fill("[name=password]", password)
    tab.keyboard.press("Enter")
    wait_for_socket(tab)
    return tab.url


def go(tab, place):
    with tab.expect_navigation():
        tab.locator("#nav").get_by_role("link", name=place).click()


def find_person(tab, user_id):
    go(tab, "People")
    tab.get_by_label("User ID").fill(user_id)
    with tab.expect_navigation():
        tab.get_by_role("button", name="Find").click()
