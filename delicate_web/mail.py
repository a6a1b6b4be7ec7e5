"""Django's mail settings, from DELICATE_EMAIL_URL."""

from urllib.parse import unquote, urlsplit

from django.core.exceptions import ImproperlyConfigured

MALFORMED = (
    "DELICATE_EMAIL_URL must look like smtp://user:password@host:587, smtps://user:password@host "
    "or smtp://host:25. In the user and password, write / ? # and % as %2F %3F %23 and %25."
)


def mail_settings(url: str, sender: str) -> dict[str, object]:
    """A password is only ever sent over TLS. The sender defaults to a login that is an address."""
    try:
        parts = urlsplit(url)
        port = parts.port
    except ValueError:
        raise ImproperlyConfigured(MALFORMED) from None
    user, password = unquote(parts.username or ""), unquote(parts.password or "")
    trailing = parts.path.strip("/") or parts.query or parts.fragment
    well_formed = parts.scheme in ("smtp", "smtps") and parts.hostname and not trailing
    if not well_formed or bool(user) != bool(password):
        raise ImproperlyConfigured(MALFORMED)
    tls_at_once = parts.scheme == "smtps"
    return {
        "EMAIL_HOST": parts.hostname,
        "EMAIL_PORT": port or (465 if tls_at_once else 587),
        "EMAIL_USE_SSL": tls_at_once,
        "EMAIL_USE_TLS": bool(password) and not tls_at_once,
        "EMAIL_HOST_USER": user,
        "EMAIL_HOST_PASSWORD": password,
        "EMAIL_TIMEOUT": 10,
        "DEFAULT_FROM_EMAIL": sender or (user if "@" in user else "delicate@localhost"),
    }
