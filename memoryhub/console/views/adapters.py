"""Fits django-allauth to the console: nobody signs up uninvited, and every sign-in is audited."""

import time
from typing import Any

from allauth.account.adapter import DefaultAccountAdapter
from allauth.core.exceptions import ImmediateHttpResponse
from allauth.mfa import signals as mfa_signals
from allauth.mfa.adapter import DefaultMFAAdapter
from allauth.mfa.models import Authenticator
from allauth.socialaccount.adapter import DefaultSocialAccountAdapter
from allauth.socialaccount.models import SocialLogin
from django.contrib import messages
from django.contrib.auth.models import User
from django.core.exceptions import ValidationError
from django.db import transaction
from django.dispatch import receiver
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.functional import Promise
from django.utils.translation import gettext_lazy as _

from memoryhub.console.views.access import PASSED_TOTP, session_group
from memoryhub.core import live
from memoryhub.staff import invitations, second_factors, staff

INVITATION = "invitation"  # in the session, once its token has been shown
_SIGNED_IN_AT = "signed_in_at"
_FRESH_SECONDS = 300
SSO_FAILED = _("Single sign-on did not complete. Try again.")


class Accounts(DefaultAccountAdapter):
    error_messages = {
        **DefaultAccountAdapter.error_messages,
        "username_password_mismatch": _("The user name or the password is not right."),
        "too_many_login_attempts": _("Too many failed tries. Wait five minutes, then try again."),
    }

    def add_message(self, *args: Any, **kwargs: Any) -> None:
        """The page that follows each step shows its outcome."""

    def pre_authenticate(self, request: HttpRequest, **credentials: Any) -> None:
        try:
            super().pre_authenticate(request, **credentials)
        except ValidationError:
            _note_failure(credentials, "rate_limited")
            raise

    def authentication_failed(self, request: HttpRequest, **credentials: Any) -> None:
        _note_failure(credentials, "password")

    def post_login(self, request: HttpRequest, user: User, **details: Any) -> HttpResponse:
        method = "sso" if "sociallogin" in (details["signal_kwargs"] or {}) else "password"
        staff.note(user, "sign_in", method=method, totp=bool(request.session.get(PASSED_TOTP)))
        request.session[_SIGNED_IN_AT] = time.time()
        return super().post_login(request, user, **details)

    def is_reauthentication_required(self, *, app: str, **kwargs: Any) -> bool:
        """Not within five minutes of signing in, and not for an account that has only single sign-on."""
        fresh = time.time() - self.request.session.get(_SIGNED_IN_AT, 0) < _FRESH_SECONDS
        return not fresh and bool(self.get_reauthentication_methods(self.request.user))

    def logout(self, request: HttpRequest) -> None:
        group, account = session_group(request.session.session_key), request.user
        if isinstance(account, User):
            staff.note(account, "sign_out")
        super().logout(request)
        live.closed(group)

    @transaction.atomic
    def set_password(self, user: User, password: str) -> None:
        super().set_password(user, password)
        staff.note_new_password(user)
        staff.note(user, "account_change", change="password")
        live.closed(f"staff.{user.pk}")

    def get_password_change_redirect_url(self, request: HttpRequest) -> str:
        messages.success(request, _("Password changed. Other browsers were signed out."))
        return reverse("mfa_index")

    def _get_login_attempts_cache_key(self, request: HttpRequest, **credentials: Any) -> str:
        """By default each host name that the hub answers to would get five tries of its own."""
        return f"staff:{credentials.get('username', '').upper()}"


class SecondFactors(DefaultMFAAdapter):
    def encrypt(self, text: str) -> str:
        return second_factors.seal(text)

    def decrypt(self, encrypted_text: str) -> str:
        return second_factors.unseal(encrypted_text)

    def can_delete_authenticator(self, authenticator: Authenticator) -> bool:
        return not second_factors.required_by(authenticator.user_id)


class SingleSignOn(DefaultSocialAccountAdapter):
    """An identity is matched by its `sub` alone, never by a name or an address that it claims."""

    def pre_social_login(self, request: HttpRequest, sociallogin: SocialLogin) -> None:
        sociallogin.email_addresses = []
        if sociallogin.state.get("process") == "connect":
            if sociallogin.is_existing and sociallogin.user != request.user:
                raise _turned_back(request, _("That identity is linked to another account."))
            if isinstance(request.user, User):
                staff.note(request.user, "account_change", change="sso")
        elif not sociallogin.is_existing:
            sociallogin.user.email = ""
            if not invitations.with_id(request.session.get(INVITATION)):
                raise _turned_back(request, _("You have no account here. Ask an admin for an invitation."))

    @transaction.atomic
    def save_user(self, request: HttpRequest, sociallogin: SocialLogin, form: None = None) -> User:
        invitation = invitations.with_id(request.session.pop(INVITATION, None))
        if invitation is None:
            raise _turned_back(request, SSO_FAILED)
        account = super().save_user(request, sociallogin, form)
        invitations.accept(invitation, account)
        return account

    def on_authentication_error(self, request: HttpRequest, *args: Any, **kwargs: Any) -> None:
        raise _turned_back(request, SSO_FAILED)

    def get_connect_redirect_url(self, request: HttpRequest, socialaccount: object) -> str:
        return reverse("mfa_index")


def _turned_back(request: HttpRequest, text: Promise) -> ImmediateHttpResponse:
    messages.warning(request, str(text))
    return ImmediateHttpResponse(redirect("mfa_index" if request.user.is_authenticated else "account_login"))


def _note_failure(credentials: dict[str, Any], cause: str) -> None:
    """A name that is no account's is not recorded: it is often a password in the wrong box."""
    if account := staff.find_account(credentials.get("username", "")):
        staff.note(account, "sign_in_failed", cause=cause)


@receiver(mfa_signals.authenticator_used)
def _code_accepted(request: HttpRequest, **_details: Any) -> None:
    request.session[PASSED_TOTP] = True


@receiver(mfa_signals.authentication_failed)
def _code_refused(user: User, **_details: Any) -> None:
    staff.note(user, "sign_in_failed", cause="totp")
