"""Staff sign-in, through django-allauth."""

from django.core.exceptions import ImproperlyConfigured

from memoryhub.settings import environment as env

AUTHENTICATION_BACKENDS = ["allauth.account.auth_backends.AuthenticationBackend"]
LOGIN_URL = "account_login"
LOGIN_REDIRECT_URL = "console_home"
SESSION_COOKIE_NAME = "memoryhub_console"
SESSION_COOKIE_PATH = "/console/"
SESSION_COOKIE_AGE = 12 * 3_600

ACCOUNT_ADAPTER = "memoryhub.console.views.adapters.Accounts"
ACCOUNT_EMAIL_VERIFICATION = "none"
ACCOUNT_SIGNUP_FIELDS = ["username*", "password1*"]
ACCOUNT_SESSION_REMEMBER = True
ACCOUNT_RATE_LIMITS = {"login": "120/m/ip", "login_failed": "30/5m/ip,5/5m/key"}

MFA_ADAPTER = "memoryhub.console.views.adapters.SecondFactors"
MFA_SUPPORTED_TYPES = ["totp", "recovery_codes"]
MFA_TOTP_ISSUER = "MemoryHub"
MFA_TOTP_TOLERANCE = 1
MFA_RECOVERY_CODES_SHOW_ONCE = True

OIDC_URL = env.url("MEMORYHUB_OIDC_URL", "https", "http")
OIDC_NAME = env.text("MEMORYHUB_OIDC_NAME")
_client = {
    "client_id": env.text("MEMORYHUB_OIDC_CLIENT_ID"),
    "secret": env.secret("MEMORYHUB_OIDC_CLIENT_SECRET"),
}
if any([OIDC_URL, *_client.values()]) and not all([OIDC_URL, *_client.values()]):
    raise ImproperlyConfigured(
        "Single sign-on needs all of MEMORYHUB_OIDC_URL, MEMORYHUB_OIDC_CLIENT_ID "
        "and MEMORYHUB_OIDC_CLIENT_SECRET."
    )

SOCIALACCOUNT_ADAPTER = "memoryhub.console.views.adapters.SingleSignOn"
_apps = []
if OIDC_URL:
    _server = {"server_url": OIDC_URL.rstrip("/")}
    _apps.append({"provider_id": "sso", "name": "SSO", "settings": _server, **_client})
SOCIALACCOUNT_PROVIDERS = {
    "openid_connect": {"OAUTH_PKCE_ENABLED": True, "SCOPE": ["openid", "profile"], "APPS": _apps}
}
