"""Who may do what. A user of None is the operator at the command line, or a worker."""

from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.http import Http404

from annotations.models import Membership, Project, Role


def projects_of(user: User) -> QuerySet[Project]:
    return Project.objects.filter(memberships__user=user)


def membership(user: User, slug: str, needed: Role) -> Membership:
    """To anyone but its members, a project does not exist."""
    found = Membership.objects.select_related("project").filter(user=user, project__slug=slug)
    member = found.first()
    if member is None:
        raise Http404("There is no such project.")
    if not Role(member.role).covers(needed):
        raise PermissionDenied(f"This needs the role of {needed} in {member.project}.")
    return member


def require(user: User | None, project: Project, needed: Role) -> None:
    if user is not None:
        membership(user, project.slug, needed)
