"""Every setting that an operator may change is an environment variable: docs/deployment.md."""

import os
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import dj_database_url
from django.core.exceptions import ImproperlyConfigured

from delicate_web.home import find_home, secret_key
from delicate_web.mail import mail_settings

env = os.environ.get

DELICATE_HOME = find_home()
DELICATE_KB = Path(env("DELICATE_KB") or DELICATE_HOME / "kb").expanduser().resolve()
DELICATE_ENCODER = env("DELICATE_ENCODER", "")
DELICATE_WIKIDATA_API = env("DELICATE_WIKIDATA_API", "https://www.wikidata.org/w/api.php")
_rate = env("DELICATE_WIKIDATA_RATE") or "150"
if not _rate.isdecimal() or not int(_rate):
    raise ImproperlyConfigured("DELICATE_WIKIDATA_RATE must be a number of requests a minute.")
DELICATE_WIKIDATA_RATE = int(_rate)

DEBUG = False
SECRET_KEY = env("DELICATE_SECRET_KEY") or secret_key(DELICATE_HOME)

# One setting, the public address, turns on all that a server behind a TLS proxy needs.
DELICATE_URL = env("DELICATE_URL", "").rstrip("/")
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]"]
if DELICATE_URL:
    _public = urlsplit(DELICATE_URL)
    if _public.scheme not in ("http", "https") or not _public.hostname or _public.path:
        raise ImproperlyConfigured("DELICATE_URL must look like https://delicate.example.org")
    ALLOWED_HOSTS.append(_public.hostname)
    CSRF_TRUSTED_ORIGINS = [DELICATE_URL]
if DELICATE_URL.startswith("https:"):
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_SSL_REDIRECT = SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
    SECURE_REDIRECT_EXEMPT = ["^healthz$"]
    SECURE_HSTS_SECONDS = 365 * 24 * 3600
    SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = True

_database: dict[str, Any] = (
    dict(dj_database_url.parse(os.environ["DATABASE_URL"]))
    if env("DATABASE_URL")
    else {"ENGINE": "django.db.backends.sqlite3", "NAME": DELICATE_HOME / "delicate.sqlite3"}
)
_database |= {"CONN_MAX_AGE": 600, "CONN_HEALTH_CHECKS": True}
if _database["ENGINE"].endswith("sqlite3"):
    # IMMEDIATE makes writers queue; without it, a transaction that reads first fails at once.
    _database["OPTIONS"] = {
        "transaction_mode": "IMMEDIATE",
        "timeout": 60,
        "init_command": "PRAGMA journal_mode=WAL; PRAGMA cache_size=-8000",
    }
DATABASES = {"default": _database}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

CELERY_BROKER_URL = env("CELERY_BROKER_URL") or f"sqla+sqlite:///{DELICATE_HOME / 'broker.sqlite3'}"

INSTALLED_APPS = [
    "annotations",
    "delicate_web",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "django_htmx",
    "drf_spectacular",
    "rest_framework",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "annotations.middleware.content_security_policy",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.auth.middleware.LoginRequiredMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
    "annotations.middleware.screen_requests",
    "annotations.services.knowledge.sharing.middleware",
    "annotations.middleware.ErrorMiddleware",
]
ROOT_URLCONF = "delicate_web.urls"
WSGI_APPLICATION = "delicate_web.wsgi.application"

# The wheel carries templates/ and static/ inside this package; a checkout has them beside it.
_package = Path(__file__).resolve().parent
_assets = _package if (_package / "templates").is_dir() else _package.parent
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [_assets / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "annotations.views.base.project_context",
            ],
        },
    }
]
STATIC_URL = "/static/"
STATICFILES_DIRS = [_assets / "static"]
WHITENOISE_USE_FINDERS = True

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": [
        "annotations.api.authentication.TokenAuthentication",
        "rest_framework.authentication.SessionAuthentication",
    ],
    "DEFAULT_PERMISSION_CLASSES": ["rest_framework.permissions.IsAuthenticated"],
    "DEFAULT_PARSER_CLASSES": ["annotations.api.policy.JSONParser"],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_FILTER_BACKENDS": ["django_filters.rest_framework.DjangoFilterBackend"],
    "DEFAULT_METADATA_CLASS": None,
    "DEFAULT_PAGINATION_CLASS": "annotations.api.policy.Pages",
    "DEFAULT_SCHEMA_CLASS": "drf_spectacular.openapi.AutoSchema",
    "EXCEPTION_HANDLER": "annotations.api.policy.handle_exception",
}
SPECTACULAR_SETTINGS = {
    "TITLE": "DELICATE",
    "VERSION": "1",
    "SERVE_INCLUDE_SCHEMA": False,
    "COMPONENT_SPLIT_REQUEST": True,
    "SCHEMA_PATH_PREFIX": "/api/(projects/{slug}/)?",
    "POSTPROCESSING_HOOKS": ["annotations.api.policy.declare_refusals"],
}

LOGIN_URL = "login"
LOGIN_REDIRECT_URL = "home"
LOGOUT_REDIRECT_URL = "login"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
    for name in ("MinimumLength", "CommonPassword", "NumericPassword", "UserAttributeSimilarity")
]

DELICATE_EMAIL_URL = env("DELICATE_EMAIL_URL", "")
if DELICATE_EMAIL_URL:
    globals().update(mail_settings(DELICATE_EMAIL_URL, env("DELICATE_EMAIL_FROM", "")))

DATA_UPLOAD_MAX_NUMBER_FILES = 10_000
DATA_UPLOAD_MAX_NUMBER_FIELDS = 12_000

LANGUAGE_CODE = "en-gb"
TIME_ZONE = env("DELICATE_TIME_ZONE", "UTC")
USE_I18N = False

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"plain": {"format": "%(asctime)s %(levelname)s %(name)s: %(message)s"}},
    "handlers": {"console": {"class": "logging.StreamHandler", "formatter": "plain"}},
    "root": {"handlers": ["console"], "level": "WARNING"},
    "loggers": {
        "annotations": {"level": env("DELICATE_LOG_LEVEL", "INFO").upper()},
        "django": {"handlers": [], "level": "WARNING"},
        # A refused request is routine, and its path may hold a one-time link.
        "django.request": {"level": "ERROR"},
    },
}
