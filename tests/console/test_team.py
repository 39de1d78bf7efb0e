from datetime import timedelta

import pytest
import time_machine
from django.utils import timezone

from memoryhub.core.models import LedgerDraft
from memoryhub.staff import staff
from memoryhub.staff.models import Invitation, Membership
from tests.console.cast import Member, events, invitation_token, opened_invitation, visitor

pytestmark = pytest.mark.usefixtures("quick_passwords")


def roles(project):
    return {each.account.username: each.roles for each in Membership.objects.filter(project=project.row)}


def test_an_invitation_makes_one_account_with_its_roles(project, admin):
    token = invitation_token(admin)
    assert token not in str(list(Invitation.objects.values()))
    first, second = opened_invitation(token), opened_invitation(token)
    assert "too common" in first.post("/console/join", {"username": "noor", "password": "password"}).text
    taken = {"username": admin.name.upper(), "password": "a quiet harbour"}
    assert "is taken" in first.post("/console/join", taken).text
    landed = first.post("/console/join", {"username": "努尔", "password": "a quiet harbour"}, follow=True)
    assert landed.request["PATH_INFO"] == admin.url("overview")
    second.post("/console/join", {"username": "late", "password": "a quiet harbour"})
    assert roles(project) == {admin.name: ["admin"], "努尔": ["reviewer"]}
    change = events(project, "role_change")[-1]
    assert (change.actor_name, change.detail["account"]) == (admin.name, "努尔")


def test_someone_with_an_account_joins_a_second_project_and_switches_between_them(
    project, make_project, admin
):
    colleague = Member(make_project(), "admin")
    colleague.client.post("/console/invitation", {"token": invitation_token(admin)})
    colleague.client.post("/console/join")
    assert f'href="{admin.url("overview")}"' in colleague.get("overview").text
    assert [colleague.client.get(url).status_code for url in (admin.url("queue"), admin.url("keys"))] == [
        200,
        403,
    ]
    assert colleague.client.get("/console/")["Location"] == admin.url("overview")
    assert [colleague.get(page).status_code for page in ("queue", "keys")] == [403, 200]


def test_an_invitation_ends_when_withdrawn_when_old_and_when_its_admin_leaves(project, admin):
    def works(token):
        return visitor().post("/console/invitation", {"token": token}).status_code == 302

    token = invitation_token(admin)
    with time_machine.travel(timezone.now() + timedelta(days=8)):
        assert not works(token)
    assert works(token)
    admin.do("withdraw", Invitation.objects.get(project=project.row).id)
    assert not works(token)
    token = invitation_token(admin)
    Member(project, "admin").do("roles", admin.account.pk, roles=["reviewer"])
    assert not works(token)


def test_a_role_that_is_taken_away_stops_working_at_once(admin, reviewer):
    assert reviewer.get("queue").status_code == 200
    admin.do("roles", reviewer.account.pk)
    refused = reviewer.get("queue")
    assert (refused.status_code, "You have been removed" in refused.text) == (403, True)


def test_the_last_admin_cannot_step_down(project, admin):
    assert "at least one admin" in admin.post("roles", admin.account.pk, roles=["reviewer"]).text
    assert roles(project) == {admin.name: ["admin"]}


def test_replaying_the_ledger_takes_a_role_from_a_restored_row_but_not_from_a_newer_one(
    project, admin, reviewer
):
    backed_up = Membership.objects.get(account=reviewer.account)
    admin.do("roles", reviewer.account.pk)
    entry = LedgerDraft.objects.latest("id").entry
    backed_up.save()
    staff.withdraw_again(entry)
    assert reviewer.name not in roles(project)
    staff.grant(project.system(), reviewer.account, ["reviewer"])
    staff.withdraw_again(entry)
    assert reviewer.name in roles(project)
