"""A project's staff, and invitations to join it."""

from typing import Any
from uuid import UUID

from django import forms
from django.conf import settings
from django.http import HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils.translation import gettext_lazy as _

from memoryhub.console.views import filters, frame
from memoryhub.console.views.access import ADMIN, ANY_ROLE, StaffRequest, staff_view
from memoryhub.errors import Conflict
from memoryhub.pages import replies
from memoryhub.pages.fields import paging, posted
from memoryhub.staff import invitations, second_factors, staff

_ROLES = {
    "admin": _("Admin: runs the service, and cannot reveal"),
    "reviewer": _("Reviewer: audits, and reveals with a reason"),
}


def _roles_field(**options: Any) -> forms.MultipleChoiceField:
    widget = forms.CheckboxSelectMultiple
    return forms.MultipleChoiceField(label=_("Roles"), choices=_ROLES, widget=widget, **options)


class InvitationForm(forms.Form):
    label = forms.CharField(label=_("Who it is for"), max_length=255)
    roles = _roles_field(help_text=_("Reviewers are told of every invitation and change of role."))


class RolesForm(forms.Form):
    roles = _roles_field(required=False, help_text=_("With neither, they leave the project at once."))


@staff_view(ANY_ROLE, "GET")
def listing(request: StaffRequest) -> HttpResponse:
    form = filters.NameFilter(request.GET)
    found = staff.listing(request.actor, paging(request), name=form.part)
    enrolled = second_factors.enrolled(member.account_id for member in found.items)
    context = {"form": form, "members": found.items, "next": found.cursor, "enrolled": enrolled}
    return frame.page(request, "staff", "console/staff.html", **context)


@staff_view(ADMIN, "GET")
def invited(request: StaffRequest) -> HttpResponse:
    form = filters.NameFilter(request.GET)
    found = invitations.listing(request.actor, paging(request), name=form.part)
    context = {"form": form, "invitations": found.items, "next": found.cursor}
    return frame.page(request, "staff", "console/invitations.html", **context)


@staff_view(ADMIN, "GET", "POST")
def invite(request: StaffRequest) -> HttpResponse:
    form = InvitationForm(posted(request))
    if not form.is_valid():
        return render(request, "console/dialogs/invite.html", {"form": form})
    token = invitations.create(request.actor, **form.cleaned_data)
    link = f"{settings.PUBLIC_URL}{reverse('console_invitation')}#{token}"
    text = _("Send it to them yourself. It works once, for seven days, and is shown only now.")
    return frame.secret(request, _("Copy the invitation link"), text, link)


@staff_view(ADMIN, "POST")
def withdraw(request: StaffRequest, invitation_id: UUID) -> HttpResponse:
    invitations.withdraw(request.actor, invitation_id)
    return replies.done(request, _("The invitation is withdrawn."))


@staff_view(ADMIN, "GET", "POST")
def roles(request: StaffRequest, account_id: int) -> HttpResponse:
    member = staff.member(request.actor, account_id)
    form = RolesForm(posted(request), initial={"roles": member.roles})
    if form.is_valid():
        try:
            staff.set_roles(request.actor, account_id, form.cleaned_data["roles"])
        except Conflict:
            form.add_error("roles", _("A project keeps at least one admin."))
        else:
            own = account_id == request.user.pk
            return replies.done(request, _("Roles changed."), go=reverse("console_home") if own else None)
    return render(request, "console/dialogs/roles.html", {"form": form, "member": member})
