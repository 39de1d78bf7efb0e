"""Signing in and out."""

from typing import Any

from django import forms
from django.conf import settings
from django.contrib.auth.password_validation import validate_password
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils import translation
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_http_methods

from memoryhub.access import passwords, portal_links
from memoryhub.errors import Invalid, Throttled, Unauthenticated
from memoryhub.language import LANGUAGES
from memoryhub.pages import failures, preferences, replies
from memoryhub.portal.views import access
from memoryhub.portal.views.access import PortalRequest, signed_in


def _password(label: Any, purpose: str, **options: Any) -> forms.CharField:
    widget = forms.PasswordInput({"autocomplete": purpose})
    return forms.CharField(label=label, max_length=256, strip=False, widget=widget, **options)


class SignInForm(forms.Form):
    project = forms.CharField(label=_("Service"), max_length=255, help_text=_("It came with your password."))
    user_id = forms.CharField(
        label=_("User name"),
        max_length=255,
        strip=False,
        widget=forms.TextInput({"autocomplete": "username", "autocapitalize": "none"}),
    )
    password = _password(_("Password"), "current-password")


class PasswordForm(forms.Form):
    current = _password(_("Current password"), "current-password")
    new = _password(_("New password"), "new-password", validators=[validate_password])


@require_http_methods(["GET", "HEAD", "POST"])
def enter(request: HttpRequest) -> HttpResponse:
    if request.method != "POST":
        return _landing(request)
    try:
        token = portal_links.redeem(request.POST.get("token", ""))
    except Unauthenticated:
        # Whoever was signed in here stays so, but is not shown: the link may have been someone else's.
        return render(request, "portal/enter.html", {"spent": True})
    return _let_in(request, token)


@require_http_methods(["GET", "HEAD", "POST"])
def sign_in(request: HttpRequest) -> HttpResponse:
    form = SignInForm(request.POST or None, initial={"project": request.GET.get("project", "")})
    if form.is_valid():
        given = form.cleaned_data
        address = request.META.get("REMOTE_ADDR", "")
        try:
            token = passwords.sign_in(given["project"], given["user_id"], given["password"], address=address)
        except Unauthenticated:
            form.add_error(None, _("Those details do not match. Check them and try again."))
        except Throttled as error:
            form.add_error(None, failures.wording(error))
            return render(request, "portal/sign_in.html", {"form": form}, status=error.status)
        else:
            return _let_in(request, token)
    return render(request, "portal/sign_in.html", {"form": form})


@signed_in("POST")
def sign_out(request: PortalRequest) -> HttpResponse:
    portal_links.sign_out(request.visit)
    return access.let_out(redirect("portal:sign_in"))


@signed_in("GET", "POST")
def change_password(request: PortalRequest) -> HttpResponse:
    form = PasswordForm(request.POST or None)
    if form.is_valid():
        try:
            passwords.change(request.visit, **form.cleaned_data)
        except Invalid:
            form.add_error("current", _("That is not your current password."))
        else:
            return replies.done(request, _("Password changed. Other browsers were signed out."))
    return render(request, "portal/dialogs/password.html", {"form": form})


def _landing(request: HttpRequest) -> HttpResponse:
    """The host application may name a language, which holds unless the person has chosen one."""
    language = next((each.locale for each in LANGUAGES if each == request.GET.get("language")), None)
    if not language or settings.LANGUAGE_COOKIE_NAME in request.COOKIES:
        return render(request, "portal/enter.html")
    translation.activate(language)
    response = render(request, "portal/enter.html")
    preferences.set_language(response, language)
    return response


def _let_in(request: HttpRequest, token: str) -> HttpResponse:
    """Someone else who was signed in here is signed out, which clears their open tabs."""
    earlier, visit = map(portal_links.visit_for, (request.COOKIES.get(access.COOKIE, ""), token))
    if earlier and visit and earlier.person.id != visit.person.id:
        portal_links.sign_out(earlier)
    return access.let_in(token)
