"""Accepting an invitation: as a new account, through single sign-on, or as whoever is signed in."""

from allauth.account.utils import perform_login
from django import forms
from django.contrib.auth.models import User
from django.contrib.auth.password_validation import validate_password
from django.contrib.auth.validators import UnicodeUsernameValidator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_http_methods

from memoryhub.console.views import entrance
from memoryhub.console.views.adapters import INVITATION
from memoryhub.errors import Conflict
from memoryhub.staff import invitations


class NewAccountForm(forms.Form):
    username = forms.CharField(
        label=_("User name"),
        max_length=150,
        validators=[UnicodeUsernameValidator()],
        help_text=_("It appears in the audit trail, and to people whose memory you read."),
        widget=forms.TextInput({"autocomplete": "username", "autocapitalize": "none"}),
    )
    password = forms.CharField(
        label=_("Password"),
        max_length=256,
        strip=False,
        widget=forms.PasswordInput({"autocomplete": "new-password"}),
    )

    def clean_password(self) -> str:
        password = self.cleaned_data["password"]
        validate_password(password, User(username=self.cleaned_data.get("username", "")))
        return password


@require_http_methods(["GET", "HEAD", "POST"])
def open_invitation(request: HttpRequest) -> HttpResponse:
    """The token travels in the fragment, and the page posts it here."""
    if request.method == "POST" and (invitation := invitations.with_token(request.POST.get("token", ""))):
        request.session[INVITATION] = str(invitation.id)
        return redirect("console_join")
    return render(request, "console/account/invitation.html", {"spent": request.method == "POST"})


@require_http_methods(["GET", "POST"])
def join(request: HttpRequest) -> HttpResponse:
    invitation = invitations.with_id(request.session.get(INVITATION))
    if invitation is None:
        return redirect("console_invitation")
    overview = reverse("console:overview", args=[invitation.project_id])
    if request.method == "POST" and isinstance(request.user, User):
        invitations.accept(invitation, request.user)
        return redirect(overview)
    form = NewAccountForm(request.POST or None)
    if form.is_valid():
        try:
            account = invitations.accept_as_new(invitation, **form.cleaned_data)
        except Conflict:
            form.add_error("username", _("That user name is taken."))
        else:
            return perform_login(request, account, redirect_url=overview)
    context = {"invitation": invitation, "form": form, "sso": entrance.sso_name()}
    return entrance.may_leave_for_sso(render(request, "console/account/join.html", context))
