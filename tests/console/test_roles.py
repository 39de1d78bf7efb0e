"""Every route of the console against every role. A route with no row fails."""

import re
from uuid import uuid4

import pytest
from django.db import transaction
from django.urls import URLPattern, reverse

from memoryhub.access import keys
from memoryhub.console.views import urls
from memoryhub.core import people
from memoryhub.core.models import Job
from memoryhub.facts.models import Calibration
from memoryhub.rights import erasure
from memoryhub.staff import invitations, staff
from memoryhub.staff.models import Invitation
from memoryhub.webhooks import webhooks
from tests.console.cast import Member, events, visitor

ADMIN, REVIEWER, BOTH = {"admin"}, {"reviewer"}, {"admin", "reviewer"}
ROUTES = {
    "overview": (BOTH, "GET"),
    "queue": (REVIEWER, "GET"),
    "approve": (REVIEWER, "GET POST"),
    "reopen": (REVIEWER, "POST"),
    "reclassify": (REVIEWER, "GET POST"),
    "redact": (REVIEWER, "GET POST"),
    "reveal": (REVIEWER, "GET POST"),
    "delete": (BOTH, "GET POST"),
    "memory": (BOTH, "GET"),
    "edit": (BOTH, "GET POST"),
    "people": (BOTH, "GET POST"),
    "person": (BOTH, "GET"),
    "document": (BOTH, "GET"),
    "document_upload": (BOTH, "POST"),
    "document_delete": (BOTH, "GET POST"),
    "person_export": (BOTH, "GET POST"),
    "access_link": (REVIEWER, "GET POST"),
    "restrict": (BOTH, "POST"),
    "hold": (REVIEWER, "GET POST"),
    "erase": (BOTH, "GET POST"),
    "erase_withdraw": (REVIEWER, "GET POST"),
    "portal_link": (ADMIN, "GET POST"),
    "spaces": (BOTH, "GET"),
    "space": (BOTH, "GET"),
    "new_space": (ADMIN, "GET POST"),
    "space_upload": (BOTH, "POST"),
    "space_delete": (ADMIN, "GET POST"),
    "add_member": (ADMIN, "GET POST"),
    "remove_member": (ADMIN, "GET POST"),
    "requests": (BOTH, "GET POST"),
    "request": (BOTH, "GET"),
    "request_record": (BOTH, "GET POST"),
    "request_change": (BOTH, "GET POST"),
    "request_close": (BOTH, "GET POST"),
    "alerts": (REVIEWER, "GET"),
    "alerts_seen": (REVIEWER, "POST"),
    "alert": (REVIEWER, "GET POST"),
    "audit": (REVIEWER, "GET"),
    "event": (REVIEWER, "GET"),
    "chain": (REVIEWER, "GET POST"),
    "audit_export": (REVIEWER, "GET"),
    "report": (REVIEWER, "GET"),
    "receipts": (BOTH, "GET POST"),
    "receipt": (BOTH, "GET"),
    "receipt_file": (BOTH, "GET"),
    "lab": (BOTH, "GET POST"),
    "policy": (BOTH, "GET"),
    "policy_preview": (ADMIN, "POST"),
    "policy_rule": (ADMIN, "GET POST"),
    "policy_fact_key": (ADMIN, "GET POST"),
    "policy_touched": (ADMIN, "POST"),
    "policy_trial": (ADMIN, "POST"),
    "policy_save": (ADMIN, "POST"),
    "undo_calibration": (ADMIN, "POST"),
    "keys": (ADMIN, "GET"),
    "new_key": (ADMIN, "GET POST"),
    "revoke_key": (ADMIN, "GET POST"),
    "staff": (BOTH, "GET"),
    "invitations": (ADMIN, "GET"),
    "invite": (ADMIN, "GET POST"),
    "withdraw": (ADMIN, "POST"),
    "roles": (ADMIN, "GET POST"),
    "jobs": (ADMIN, "GET"),
    "retry": (ADMIN, "POST"),
    "retry_all": (ADMIN, "POST"),
    "webhooks": (ADMIN, "GET"),
    "webhook": (ADMIN, "GET"),
    "webhook_add": (ADMIN, "GET POST"),
    "webhook_edit": (ADMIN, "GET POST"),
    "webhook_switch": (ADMIN, "POST"),
    "webhook_rotate": (ADMIN, "GET POST"),
    "webhook_delete": (ADMIN, "GET POST"),
    "webhook_test": (ADMIN, "POST"),
    "delivery": (ADMIN, "GET POST"),
}
# Outside any project: these belong to an account, whatever its roles, or are open to anyone.
SIGNED_IN = {
    "console_home",
    "mfa_index",
    "account_change_password",
    "account_reauthenticate",
    "mfa_reauthenticate",
    "mfa_activate_totp",
    "mfa_deactivate_totp",
    "mfa_view_recovery_codes",
    "mfa_generate_recovery_codes",
    "mfa_authenticate",
}
OPEN = {
    "account_login",
    "account_logout",
    "console_invitation",
    "console_join",
    "console_first_admin",
    "openid_connect_login",
    "openid_connect_callback",
}
PATTERNS = {pattern.name: pattern for pattern in urls.in_project}
TAKE_A_SELECTION = ("approve", "reopen", "reclassify", "redact", "delete")


@pytest.fixture
def things(project, admin, reviewer, receiver):
    """One of everything that an address can name."""
    system, fact = project.system(), project.agent.state("city", "Porto")
    project.agent.state("city", "Ghent", user_id="omar")
    invitations.create(staff.actor_of(staff.memberships(admin.account.pk)[0]), "Noor", ["reviewer"])
    hook = project.admin.post("/webhooks", url=receiver.url)
    span = system.policy.decay_spans["trait"]
    move = Calibration.objects.create(project=project.row, decay="trait", before=9e4, after=span, samples=60)
    space = project.admin.post("/spaces", space_id="home")
    project.admin.post("/spaces/members", space_id="home", user_id="ida", role="reader")
    return {
        "space_id": space["id"],
        "memory_id": fact["id"],
        "document_id": project.agent.add_document(b"Ladders are checked daily.")["id"],
        "person_id": people.get_or_404(system, "ida").id,
        "receipt_id": erasure.erase(system, "omar")["id"],
        "request_id": project.admin.post("/requests", user_id="ida", kind="access")["id"],
        "event_id": events(project, "write")[0].id,
        "alert_id": events(project, "key_create")[0].id,
        "key_id": keys.listing(system)[0].id,
        "invitation_id": Invitation.objects.get(project=project.row).id,
        "account_id": reviewer.account.pk,
        "job_id": Job.objects.create(project=project.row, kind="embed", status="failed").id,
        "calibration_id": move.id,
        "webhook_id": hook["id"],
        "delivery_id": webhooks.send_test(system, hook["id"]).id,
        "extension": "csv",
    }


def visit(client, project_id, name, method, things):
    """The response, with whatever the request changed undone."""
    named = {part: things[part] for part in PATTERNS[name].pattern.converters}
    url = reverse(f"console:{name}", kwargs={"project": project_id, **named})
    if name in TAKE_A_SELECTION:
        url += f"?id={things['memory_id']}"
    fields = {"on": "true", "newest": 1, "changes": "{}", "level": 2, "reason": "A check", "word": "erase"}
    fields["dropping"] = 1
    if name == "space_delete":  # No rollback would bring its key back.
        del fields["word"]
    with transaction.atomic():
        response = client.post(url, fields) if method == "POST" else client.generic(method, url)
        transaction.set_rollback(True)
    return response


def outcome(response):
    if response.get("Location", "").startswith("/console/sign-in"):
        return "sign in"
    return "allowed" if response.status_code in (200, 302) else response.status_code


def every_call():
    return [(name, method) for name, (_, methods) in ROUTES.items() for method in methods.split()]


def test_every_route_has_a_row():
    assert set(PATTERNS) == set(ROUTES)
    outside = [pattern for pattern in urls.urlpatterns if isinstance(pattern, URLPattern)]
    assert {pattern.name for pattern in outside} == SIGNED_IN | OPEN
    assert len(urls.urlpatterns) == len(outside) + 1


@pytest.mark.parametrize("roles", ["admin", "reviewer", "admin reviewer"])
def test_a_role_opens_its_own_routes_and_no_others(project, things, roles):
    member = Member(project, *roles.split())
    found = {call: outcome(visit(member.client, project.row.id, *call, things)) for call in every_call()}
    assert found == {call: "allowed" if ROUTES[call[0]][0] & set(roles.split()) else 403 for call in found}


def test_nobody_gets_in_without_signing_in(project, things):
    found = {call: outcome(visit(visitor(), project.row.id, *call, things)) for call in every_call()}
    found |= {name: outcome(visitor().get(reverse(name))) for name in SIGNED_IN}
    assert found == dict.fromkeys(found, "sign in")


def test_staff_of_another_project_find_nothing_at_its_addresses_or_by_its_ids(project, make_project, things):
    outsider = Member(make_project(), "admin", "reviewer")
    found = {call: outcome(visit(outsider.client, project.row.id, *call, things)) for call in every_call()}
    assert found == dict.fromkeys(found, 404)
    by_id = [
        (name, method)
        for name, method in every_call()
        if name in TAKE_A_SELECTION or set(PATTERNS[name].pattern.converters) - {"extension"}
    ]
    empty_dialogs = {(name, "GET") for name in ("approve", "reveal", "portal_link")}
    found = {call: outcome(visit(outsider.client, outsider.project.id, *call, things)) for call in by_id}
    assert found == {call: "allowed" if call in empty_dialogs else 404 for call in found}


def test_a_route_answers_no_other_method(project, things):
    member = Member(project, "admin", "reviewer")
    others = [
        (name, method) for name in ROUTES for method in ("GET", "POST") if (name, method) not in every_call()
    ]
    found = {call: outcome(visit(member.client, project.row.id, *call, things)) for call in others}
    assert found == dict.fromkeys(found, 405)


def test_required_totp_shuts_every_route(project, things, admin):
    project.admin.patch("/policy", require_totp=True)
    places = {visit(admin.client, project.row.id, *call, things)["Location"] for call in every_call()}
    assert {place.partition("?")[0] for place in places} == {"/console/account/app"}


def test_a_refusal_is_audited_and_the_navigation_offers_only_what_is_allowed(project, admin):
    assert admin.post("reveal", uuid4(), reason="Curious").status_code == 403
    (refusal,) = events(project, "refusal")
    assert (refusal.actor_name, refusal.detail["operation"]) == (admin.name, "console:reveal")
    links = re.findall(
        r'href="([^"]+)"', re.search(r'<nav id="nav".*?</nav>', admin.get("overview").text, re.S)[0]
    )
    assert len(links) == 10
    assert {admin.client.get(link).status_code for link in links} == {200}


def test_a_post_needs_the_csrf_token(project, admin):
    client = type(admin.client)(enforce_csrf_checks=True)
    client.force_login(admin.account)
    assert (
        client.post(admin.url("new_key"), {"name": "x", "scopes": "read", "clearance": 3}).status_code == 403
    )
