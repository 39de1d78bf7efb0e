"""Every route here needs a row in tests/console/test_roles.py."""

from allauth.socialaccount.providers.openid_connect import views as oidc_views
from django.urls import include, path

from memoryhub.web.console import entrance, joining, overview

in_project = [
    path("", overview.overview, name="overview"),
]

# allauth looks its pages up by these names.
urlpatterns = [
    path("", entrance.home, name="console_home"),
    path("sign-in", entrance.SignIn.as_view(), name="account_login"),
    path("sign-in/code", entrance.EnterCode.as_view(), name="mfa_authenticate"),
    path("sign-out", entrance.sign_out, name="account_logout"),
    path("oidc/<slug:provider_id>/start", entrance.leave_for_sso, name="openid_connect_login"),
    path("oidc/<slug:provider_id>/callback", oidc_views.callback, name="openid_connect_callback"),
    path("invitation", joining.open_invitation, name="console_invitation"),
    path("join", joining.join, name="console_join"),
    path("account", entrance.account, name="mfa_index"),
    path("account/password", entrance.ChangePassword.as_view(), name="account_change_password"),
    path("account/confirm", entrance.EnterPasswordAgain.as_view(), name="account_reauthenticate"),
    path("account/confirm-code", entrance.EnterCodeAgain.as_view(), name="mfa_reauthenticate"),
    path("account/app", entrance.AddApp.as_view(), name="mfa_activate_totp"),
    path("account/app/remove", entrance.RemoveApp.as_view(), name="mfa_deactivate_totp"),
    path("account/recovery-codes", entrance.RecoveryCodes.as_view(), name="mfa_view_recovery_codes"),
    path(
        "account/recovery-codes/new", entrance.NewRecoveryCodes.as_view(), name="mfa_generate_recovery_codes"
    ),
    path("<uuid:project>/", include((in_project, "console"))),
]
