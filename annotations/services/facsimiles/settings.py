"""The lead's settings: how a file name becomes an address, and which hosts are allowed."""

import re
from collections.abc import Iterable
from urllib.parse import urlsplit

from django.contrib.auth.models import User

from annotations.formats.core import patterns
from annotations.models import Project, Role
from annotations.models.publishing import FacsimileSettings
from annotations.services.accounts import access
from annotations.services.database.validation import save_valid
from linking.errors import DelicateError

MAX_HOSTS = 30
PLACEHOLDERS = ("name", "file", "path", "document", "page")
# Nothing else may enter the content security policy: no wildcard, space or semicolon.
_ORIGIN = re.compile(r"https?://[a-z0-9]([a-z0-9.-]{0,251}[a-z0-9])?(:[0-9]{1,5})?")


def of(project: Project) -> FacsimileSettings:
    return FacsimileSettings.objects.filter(project=project).first() or FacsimileSettings(
        project=project
    )


def allowed_hosts(project: Project) -> list[str]:
    """Checked again, since they may have come from an archive."""
    return [host for host in of(project).hosts if _ORIGIN.fullmatch(str(host))]


def origin(address: str) -> str:
    """The scheme, host and port of an address as a browser gives them, or "" if it has none."""
    try:
        parts = urlsplit(address)
        host = (parts.hostname or "").encode("idna").decode()
        usual = parts.port in (None, {"http": 80, "https": 443}.get(parts.scheme))
    except ValueError:
        return ""
    found = f"{parts.scheme}://{host}" + ("" if usual else f":{parts.port}")
    return found if _ORIGIN.fullmatch(found) else ""


def change(
    user: User | None,
    project: Project,
    pattern: str | None = None,
    hosts: Iterable[str] | None = None,
) -> FacsimileSettings:
    """Whoever gives a new pattern allows its host with it. A bare host is taken as https."""
    access.require(user, project, Role.LEAD)
    with project.locked():
        settings = of(project)
        wanted = list(settings.hosts if hosts is None else hosts)
        if pattern is not None and (pattern := pattern.strip()) != settings.pattern:
            patterns.check(pattern, PLACEHOLDERS)
            settings.pattern = pattern
            wanted += filter(None, [origin(pattern)])
        settings.hosts = list(dict.fromkeys(_host(host.strip()) for host in wanted if host.strip()))
        if len(settings.hosts) > MAX_HOSTS:
            raise DelicateError(f"A project allows at most {MAX_HOSTS} hosts.")
        return save_valid(settings)


def _host(typed: str) -> str:
    if found := origin(typed if "://" in typed else f"https://{typed}"):
        return found
    raise DelicateError(f"“{typed[:100]}” is not a host such as iiif.example.org.")
