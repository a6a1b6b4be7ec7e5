"""What the pages of a project share."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.contrib.auth.models import User
from django.http import HttpRequest
from django.http.response import HttpResponseBase
from django_htmx.middleware import HtmxDetails

from annotations.models import Membership, Role
from annotations.services.accounts import access


class Request(HttpRequest):
    """A request that has passed the middleware."""

    user: User
    htmx: HtmxDetails
    membership: Membership


View = Callable[..., HttpResponseBase]


def project_view(role: Role, *, post: Role | None = None) -> Callable[[View], View]:
    """Admit members with the role, and pass the view their project in place of its slug.

    Anything but reading needs the role `post`, where that is given.
    """

    def decorate(view: View) -> View:
        @wraps(view)
        def guarded(request: Request, slug: str, **arguments: Any) -> HttpResponseBase:
            needed = role if request.method in ("GET", "HEAD") else post or role
            request.membership = access.membership(request.user, slug, needed)
            return view(request, request.membership.project, **arguments)

        return guarded

    return decorate


def project_context(request: HttpRequest) -> dict[str, object]:
    """Give templates `project`, `can_edit` and `is_lead`."""
    member = getattr(request, "membership", None)
    if member is None:
        return {}
    role = Role(member.role)
    return {
        "project": member.project,
        "can_edit": role.covers(Role.EDITOR),
        "is_lead": role.covers(Role.LEAD),
    }
