"""What an operator may change comes from a LUNGLINE_ variable: see docs/running.md."""

import os
import resource
from pathlib import Path
from urllib.parse import unquote, urlsplit

from django.core.exceptions import ImproperlyConfigured

import frontend
from backend.config import services
from backend.config.data_dir import data_dir, stored_secret_key


def variable(name: str, default: str = "") -> str:
    return os.environ.get(f"LUNGLINE_{name}", "").strip() or default


YES = ("1", "true", "yes", "on")
DATA_DIR = data_dir()
SCRATCH_DIR = DATA_DIR / "scratch"
FRONTEND_DIR = Path(frontend.__file__).parent
DEMO_FILE = DATA_DIR / "demo-accounts.json"
IS_DEMO = DEMO_FILE.exists()

SECRET_KEY_IS_GIVEN = bool(variable("SECRET_KEY"))
SECRET_KEY = variable("SECRET_KEY") or stored_secret_key()
if 0 < len(SECRET_KEY) < 50 or (variable("DATABASE_URL") and not SECRET_KEY_IS_GIVEN):
    raise ImproperlyConfigured(
        "Every machine needs the same LUNGLINE_SECRET_KEY, of 50 characters or more. "
        "Make one with `openssl rand -hex 32`, or take it from a backup's local/secret-key."
    )

PUBLIC_URL = variable("URL").rstrip("/")
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]", *filter(None, [urlsplit(PUBLIC_URL).hostname])]
CSRF_TRUSTED_ORIGINS = [PUBLIC_URL] if PUBLIC_URL else []
SECURE_SSL_REDIRECT = not PUBLIC_URL.startswith("http:")
SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = SECURE_SSL_REDIRECT
# With no public address only loopback names are answered, and there is no TLS to send them to.
SECURE_REDIRECT_EXEMPT = ["^health/$", "^api/v1/metrics/$"] if PUBLIC_URL else [""]
SECURE_HSTS_SECONDS = 365 * 24 * 3600
SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = True
FRAMING_POLICY = "frame-ancestors 'none'"
REQUESTS_PER_MINUTE = int(variable("REQUESTS_PER_MINUTE", "6000"))
# Each takes a file descriptor, and pages must never run short of those.
MOST_OPEN_FILES = min(65_536, resource.getrlimit(resource.RLIMIT_NOFILE)[1] % 2**63)
MOST_SOCKETS = min(int(variable("SOCKETS", "10000")), MOST_OPEN_FILES * 3 // 4)
LEASE_SECONDS = int(variable("LEASE_SECONDS", "15"))
JOB_SECONDS = int(variable("JOB_SECONDS", "600"))

INSTALLED_APPS = [
    "backend.audit",
    "backend.core",
    "backend.accounts",
    "backend.inbox",
    "backend.patients",
    "backend.ward",
    "backend.scans",
    "backend.reports",
    "backend.referrals",
    "backend.home",
    "backend.meetings",
    "backend.exchange",
    "backend.pathway",
    "backend.merges",
    "backend.staffing",
    "backend.portal",
    "backend.analytics",
    "backend.operations",
    "backend.config",
    "allauth",
    "allauth.account",
    "allauth.mfa",
    "allauth.socialaccount",
    "allauth.socialaccount.providers.openid_connect",
    "channels_lite",
    "corsheaders",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "django.forms",
    "django_cotton",
    "drf_spectacular",
    "drf_spectacular_sidecar",
    "rest_framework",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "servestatic.middleware.ServeStaticMiddleware",
    "corsheaders.middleware.CorsMiddleware",
    "backend.config.middleware.roomy_stack",
    "backend.config.middleware.private_responses",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.locale.LocaleMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "backend.config.guards.Guard",
    "backend.accounts.doors.SignInRequired",
    "backend.accounts.middleware.SignedInMiddleware",
    "backend.inbox.devices.push_ends_at_sign_out",
    "allauth.account.middleware.AccountMiddleware",
]
ROOT_URLCONF = "backend.config.urls"
COTTON_DIR = "components"
FORM_RENDERER = "backend.core.renderer.Renderer"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [FRONTEND_DIR / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "builtins": [
                "django.templatetags.i18n",
                "django.templatetags.static",
                "backend.core.templatetags.lungline",
                "backend.patients.templatetags.patients",
                "backend.scans.templatetags.xrays",
                "backend.reports.templatetags.reports",
                "backend.referrals.templatetags.referrals",
                "backend.exchange.templatetags.exchange",
            ],
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "backend.desk.navigation.navigation_context",
            ],
        },
    }
]

REDIS_URL = variable("REDIS_URL")
DATABASES = services.databases(
    DATA_DIR,
    variable("DATABASE_URL"),
    has_redis=bool(REDIS_URL),
    lease_seconds=LEASE_SECONDS,
)
DATABASE_ROUTERS = ["backend.config.routers.ChannelsApart"]
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
CHANNEL_LAYERS = {"default": services.channel_layer(REDIS_URL)}
# Sign-in attempts are counted here, so that they hold across processes and restarts.
CACHES = {
    "default": {
        "BACKEND": "django.core.cache.backends.db.DatabaseCache",
        "LOCATION": "rate_limits",
        "OPTIONS": {"MAX_ENTRIES": 100_000},
    },
    "rows": {  # Of lists, as they were drawn
        "BACKEND": "django.core.cache.backends.locmem.LocMemCache",
        "TIMEOUT": 3600,
        "OPTIONS": {"MAX_ENTRIES": 10_000},
    },
}

MEDIA_ROOT = DATA_DIR / "files"
STORAGES = {
    "default": services.storage(variable("STORAGE_URL")),
    "staticfiles": {"BACKEND": "django.contrib.staticfiles.storage.StaticFilesStorage"},
}
STATIC_URL = "/static/"
STATICFILES_DIRS = [FRONTEND_DIR / "static"]
SERVESTATIC_USE_FINDERS = True  # Straight from the package, with no collectstatic step
DATA_UPLOAD_MAX_MEMORY_SIZE = 8 * 1024**2

AUTH_USER_MODEL = "accounts.User"
AUTHENTICATION_BACKENDS = ["backend.accounts.authentication.Backend"]
AUTH_PASSWORD_VALIDATORS = [
    {
        "NAME": "django.contrib.auth.password_validation.MinimumLengthValidator",
        "OPTIONS": {"min_length": 12},
    },
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
]
LOGIN_URL = "account_login"
LOGIN_REDIRECT_URL = "home"
ACCOUNT_ADAPTER = "backend.accounts.authentication.Adapter"
ACCOUNT_FORMS = {"login": "backend.accounts.forms.SignIn"}
ACCOUNT_EMAIL_VERIFICATION = "none"
ACCOUNT_USER_MODEL_EMAIL_FIELD = None  # Our addresses are for alerts, not for signing in.
ACCOUNT_SIGNUP_FIELDS = ["username*", "password1*"]
ACCOUNT_SESSION_REMEMBER = False
ACCOUNT_RATE_LIMITS = {"login": "120/m/ip", "login_failed": "30/m/ip,5/15m/key"}
PASSWORD_RESET_TIMEOUT = 7 * 24 * 3600  # Of an invitation

OIDC_URL = variable("OIDC_URL")
OIDC_HAS_SECOND_FACTOR = variable("OIDC_HAS_SECOND_FACTOR").lower() in YES
SOCIALACCOUNT_ADAPTER = "backend.accounts.single_sign_on.Adapter"
SOCIALACCOUNT_LOGIN_ON_GET = True
SOCIALACCOUNT_PROVIDERS = services.identity_provider(
    OIDC_URL,
    variable("OIDC_CLIENT_ID"),
    variable("OIDC_CLIENT_SECRET"),
    verifies_mail=variable("OIDC_VERIFIES_MAIL").lower() in YES,
)

MFA_FORMS = {"activate_totp": "backend.accounts.forms.ActivateAuthenticator"}
MFA_TOTP_ISSUER = "Lungline"
MFA_TOTP_TOLERANCE = 1
REQUIRE_TOTP = True
STAFF_IDLE_SECONDS = 60 * int(variable("IDLE_MINUTES", "30"))
PATIENT_IDLE_SECONDS = 12 * 3600

LANGUAGE_CODE = "en"
LANGUAGES = [("en", "English"), ("es", "Español")]
LANGUAGE_COOKIE_AGE = 365 * 24 * 3600
LOCALE_PATHS = [FRONTEND_DIR / "locale"]
FORMAT_MODULE_PATH = "frontend.formats"
TIME_ZONE = "UTC"

_smtp = urlsplit(variable("SMTP_URL"))
EMAIL_HOST = _smtp.hostname or ""
EMAIL_USE_SSL, EMAIL_USE_TLS = _smtp.scheme == "smtps", _smtp.scheme == "smtp+starttls"
EMAIL_PORT = _smtp.port or (465 if EMAIL_USE_SSL else 587 if EMAIL_USE_TLS else 25)
EMAIL_HOST_USER, EMAIL_HOST_PASSWORD = unquote(_smtp.username or ""), unquote(_smtp.password or "")
EMAIL_TIMEOUT = 10
DEFAULT_FROM_EMAIL = variable("MAIL_FROM", "lungline@localhost")
PUSH_CONTACT = variable("PUSH_CONTACT")
PUSH_SERVICES = variable(
    "PUSH_SERVICES",
    "https://fcm.googleapis.com https://jmt17.google.com https://*.push.services.mozilla.com "
    "https://*.push.apple.com https://*.notify.windows.com",
).split()

DICOM_ADDRESS = services.address(variable("DICOM_LISTEN"), 11112)
DICOM_TLS_ADDRESS = services.address(variable("DICOM_TLS_LISTEN"), 2762)
HL7_ADDRESS = services.address(variable("HL7_LISTEN"), 2575)
HL7_TLS_ADDRESS = services.address(variable("HL7_TLS_LISTEN"), 2576)
DICOM_CERTIFICATE, DICOM_AUTHORITY = variable("DICOM_CERTIFICATE"), variable("DICOM_AUTHORITY")
if (DICOM_TLS_ADDRESS or HL7_TLS_ADDRESS) and not (DICOM_CERTIFICATE and DICOM_AUTHORITY):
    raise ImproperlyConfigured(
        "A port with TLS needs LUNGLINE_DICOM_CERTIFICATE and LUNGLINE_DICOM_AUTHORITY."
    )
DICOM_AE_TITLE = variable("DICOM_AE_TITLE", "LUNGLINE")
DICOM_QUIET_SECONDS = int(variable("DICOM_QUIET_SECONDS", "10"))

# A web viewer elsewhere comes with a token. No cookie is ever accepted from it.
CORS_ALLOWED_ORIGINS = [origin.rstrip("/") for origin in variable("VIEWER_ORIGINS").split()]
CORS_URLS_REGEX = "^/dicomweb/"
CORS_EXPOSE_HEADERS = ["Warning"]

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": [
        "backend.accounts.authentication.BearerAuthentication",
        "rest_framework.authentication.SessionAuthentication",
    ],
    "DEFAULT_PERMISSION_CLASSES": ["rest_framework.permissions.IsAuthenticated"],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_PARSER_CLASSES": ["rest_framework.parsers.JSONParser"],
    "DEFAULT_PAGINATION_CLASS": "backend.core.paging.KeyPagination",
    "DEFAULT_SCHEMA_CLASS": "drf_spectacular.openapi.AutoSchema",
    "DEFAULT_METADATA_CLASS": None,
    "EXCEPTION_HANDLER": "backend.core.api.exception_handler",
    "COERCE_DECIMAL_TO_STRING": False,
    "DATETIME_FORMAT": None,  # As stored, in UTC, whatever the zone of the user's facility
    "PAGE_SIZE": 50,
}
SPECTACULAR_SETTINGS = {
    "TITLE": "Lungline",
    "VERSION": "1",
    "DESCRIPTION": "Respiratory triage. Model output is a draft until a radiologist signs it.",
    "SCHEMA_PATH_PREFIX": "/api/v1",
    "SERVE_INCLUDE_SCHEMA": False,
    # Without the usual hook, choices stay beside their fields, with no invented names.
    "POSTPROCESSING_HOOKS": ["backend.config.api_page.by_job"],
    "SWAGGER_UI_DIST": "SIDECAR",
    "SWAGGER_UI_SETTINGS": {"deepLinking": False},  # It would put links inside buttons.
}

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"private": {"()": "backend.config.logs.PrivateFormatter"}},
    "handlers": {
        "console": {"class": "logging.StreamHandler", "formatter": "private"},
        "none": {"class": "logging.NullHandler"},
    },
    "root": {"handlers": ["console"], "level": "WARNING"},
    "loggers": {
        "django": {"level": "ERROR"},
        # These quote the values that they dislike.
        **{
            name: {"handlers": ["none"], "propagate": False}
            for name in ("pydicom", "pynetdicom", "highdicom", "python_multipart")
        },
    },
}
