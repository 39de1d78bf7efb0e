"""Signing in and out, accepting an invitation, and one's own account. django-allauth does the checking."""

import logging
from typing import Any

from allauth.account import views as account_views
from allauth.account.adapter import get_adapter
from allauth.account.utils import perform_login
from allauth.mfa.base import views as mfa_views
from allauth.mfa.recovery_codes import views as recovery_views
from allauth.mfa.totp import views as totp_views
from allauth.socialaccount.models import SocialAccount
from allauth.socialaccount.providers.openid_connect import views as oidc_views
from django import forms
from django.conf import settings
from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.contrib.auth.models import User
from django.contrib.auth.password_validation import validate_password
from django.contrib.auth.validators import UnicodeUsernameValidator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_GET, require_http_methods, require_POST
from requests import RequestException

from memoryhub.console.views import adapters
from memoryhub.console.views.access import PASSED_TOTP, StaffRequest
from memoryhub.console.views.adapters import INVITATION
from memoryhub.errors import Conflict
from memoryhub.pages.fields import posted
from memoryhub.pages.middleware import CONTENT_SECURITY_POLICY
from memoryhub.staff import first_admin, invitations, second_factors, staff

logger = logging.getLogger(__name__)

_FIRST_ADMIN = "first_admin"  # in the session: the token of the link that was opened
_LABELS = {
    "login": _("User name"),
    "password": _("Password"),
    "code": _("Code"),
    "oldpassword": _("Current password"),
    "password1": _("New password"),
    "password2": _("New password again"),
}


def sso_name() -> Any:
    """What the button calls the identity provider, or None if there is none."""
    return (settings.OIDC_NAME or _("single sign-on")) if settings.OIDC_URL else None


def may_leave_for_sso(response: HttpResponse) -> HttpResponse:
    """Widen `form-action`, which also limits a form's redirects: a provider may redirect anywhere."""
    if settings.OIDC_URL:
        schemes = "https:" if settings.OIDC_URL.startswith("https") else "https: http:"
        policy = CONTENT_SECURITY_POLICY.replace("form-action 'self'", f"form-action 'self' {schemes}")
        response["Content-Security-Policy"] = policy
    return response


class _OurLabels:
    """Gives the form of one of allauth's views our labels."""

    request: StaffRequest

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        context = super().get_context_data(**kwargs)  # type: ignore[misc]
        form: forms.Form = context["form"] or forms.Form()
        for place, (name, field) in enumerate(form.fields.items()):
            form[name].label, form[name].help_text = _LABELS[name], ""
            field.widget.attrs.pop("placeholder", None)
            field.widget.attrs["autofocus"] = place == 0
        return {**context, "sso": sso_name()}


class SignIn(_OurLabels, account_views.LoginView):
    template_name = "console/account/sign_in.html"

    def render_to_response(self, context: dict[str, Any], **options: Any) -> HttpResponse:
        context["has_no_accounts"] = first_admin.is_wanted()
        return may_leave_for_sso(super().render_to_response(context, **options))


class EnterCode(_OurLabels, mfa_views.AuthenticateView):
    template_name = "console/account/code.html"

    def dispatch(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        if request.method == "POST" and "code" not in request.POST:  # allauth would take it for a passkey
            return redirect("mfa_authenticate")
        return super().dispatch(request, *args, **kwargs)


class EnterCodeAgain(_OurLabels, mfa_views.ReauthenticateView):
    template_name = "console/account/code.html"


class EnterPasswordAgain(_OurLabels, account_views.ReauthenticateView):
    template_name = "console/account/password_again.html"


class ChangePassword(_OurLabels, account_views.PasswordChangeView):
    template_name = "console/account/password.html"

    def dispatch(self, request: StaffRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        if request.user.is_authenticated and not request.user.has_usable_password():
            return redirect("mfa_index")
        return super().dispatch(request, *args, **kwargs)


class AddApp(_OurLabels, totp_views.ActivateTOTPView):
    template_name = "console/account/add_app.html"

    def get_form(self, form_class: Any = None) -> forms.Form:
        """allauth makes a new secret for an unbound form, so a reload would void the one just scanned."""
        if self.request.method == "POST":
            return super().get_form(form_class)
        form = self.get_form_class()(**self.get_form_kwargs(), data={})
        form.is_bound = False
        return form

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        return {
            **super().get_context_data(**kwargs),
            "required_by": second_factors.required_by(self.request.user.pk),
        }

    def form_valid(self, form: forms.Form) -> HttpResponse:
        response = super().form_valid(form)
        self.request.session[PASSED_TOTP] = True
        staff.note(self.request.user, "account_change", change="totp_on")
        return response


class RemoveApp(_OurLabels, totp_views.DeactivateTOTPView):
    template_name = "console/account/remove_app.html"

    def form_valid(self, form: forms.Form) -> HttpResponse:
        response = super().form_valid(form)
        self.request.session.pop(PASSED_TOTP, None)
        staff.note(self.request.user, "account_change", change="totp_off")
        return response


class RecoveryCodes(recovery_views.ViewRecoveryCodesView):
    template_name = "console/account/recovery_codes.html"


class NewRecoveryCodes(_OurLabels, recovery_views.GenerateRecoveryCodesView):
    template_name = "console/account/new_recovery_codes.html"


@require_POST
def leave_for_sso(request: HttpRequest, provider_id: str) -> HttpResponse:
    try:
        return oidc_views.login(request, provider_id)
    except (RequestException, KeyError) as error:
        logger.error("MEMORYHUB_OIDC_URL gave no usable discovery document (%s)", type(error).__name__)
        messages.warning(request, str(adapters.SSO_FAILED))
        return redirect("account_login")


@require_POST
def sign_out(request: HttpRequest) -> HttpResponse:
    get_adapter(request).logout(request)
    return redirect("account_login")


@require_GET
@login_required
def home(request: StaffRequest) -> HttpResponse:
    """The project last worked in, or else the first."""
    held = [str(membership.project_id) for membership in staff.memberships(request.user.pk)]
    if not held:
        return redirect("mfa_index")
    last = request.session.get("project")
    return redirect("console:overview", last if last in held else held[0])


@require_GET
@login_required
def account(request: StaffRequest) -> HttpResponse:
    context = {
        "memberships": staff.memberships(request.user.pk),
        "has_app": bool(second_factors.enrolled([request.user.pk])),
        "required_by": second_factors.required_by(request.user.pk),
        "sso": sso_name(),
        "linked": SocialAccount.objects.filter(user=request.user).exists(),
    }
    return may_leave_for_sso(render(request, "console/account/account.html", context))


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


class FirstAdminForm(NewAccountForm):
    project = forms.CharField(
        label=_("Project"), max_length=255, help_text=_("It is created if there is none of that name.")
    )


@require_http_methods(["GET", "POST"])
def create_first_admin(request: HttpRequest) -> HttpResponse:
    token = request.session.get(_FIRST_ADMIN, "")
    if not first_admin.accepts(token):
        return redirect("console_invitation")
    form = FirstAdminForm(posted(request), initial={"project": first_admin.suggested_project()})
    if not form.is_valid():
        return render(request, "console/account/first_admin.html", {"form": form})
    account = first_admin.create(token, **form.cleaned_data)
    del request.session[_FIRST_ADMIN]
    return perform_login(request, account, redirect_url=reverse("console_home"))


@require_http_methods(["GET", "HEAD", "POST"])
def open_invitation(request: HttpRequest) -> HttpResponse:
    """The token travels in the fragment, and the page posts it here."""
    if request.method == "POST" and (invitation := invitations.with_token(request.POST.get("token", ""))):
        request.session[INVITATION] = str(invitation.id)
        return redirect("console_join")
    if first_admin.accepts(request.POST.get("token", "")):
        request.session[_FIRST_ADMIN] = request.POST["token"]
        return redirect("console_first_admin")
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
    context = {"invitation": invitation, "form": form, "sso": sso_name()}
    return may_leave_for_sso(render(request, "console/account/join.html", context))
