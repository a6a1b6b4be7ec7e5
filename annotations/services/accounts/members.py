"""Who is in a project, and which documents are theirs."""

import secrets
from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta

from django.contrib.auth.models import User
from django.db.models import QuerySet
from django.utils import timezone

from annotations.models import Document, Invitation, Membership, Project, Role
from annotations.services.accounts import access, accounts
from annotations.services.database.validation import save_valid
from linking.errors import DelicateError

INVITATION_DAYS = 7


def invite(
    user: User | None, project: Project, role: str, note: str = ""
) -> tuple[Invitation, str]:
    """An invitation and the token for its link (URL name `join`), which cannot be shown again."""
    access.require(user, project, Role.LEAD)
    token = secrets.token_urlsafe(24)
    invitation = Invitation(
        project=project,
        role=role,
        note=note.strip(),
        digest=accounts.digest(token),
        author=user,
        expires_at=timezone.now() + timedelta(days=INVITATION_DAYS),
    )
    return save_valid(invitation), token


def open_invitations() -> QuerySet[Invitation]:
    return Invitation.objects.filter(expires_at__gt=timezone.now()).order_by("pk")


def invitation_for(token: str) -> Invitation:
    found = open_invitations().filter(digest=accounts.digest(token)).select_related("project")
    if (invitation := found.first()) is None:
        raise DelicateError("This invitation has been used or has expired. Ask for a new one.")
    return invitation


def withdraw(user: User | None, project: Project, invitation_pk: int) -> None:
    access.require(user, project, Role.LEAD)
    project.invitations.filter(pk=invitation_pk).delete()


def join(token: str, user: User) -> Project:
    """Use up an invitation. The user may be new and unsaved."""
    project = invitation_for(token).project
    with project.locked():
        invitation = invitation_for(token)
        if user.pk is None:
            user.save()
        elif project.memberships.filter(user=user).exists():
            raise DelicateError(f"You are already a member of {project}. The invitation is unused.")
        project.memberships.create(user=user, role=invitation.role)
        invitation.delete()
    return project


@dataclass(frozen=True)
class Changed:
    """A membership that was changed, and what had to go with its old role."""

    member: Membership
    unassigned: int
    invitations_ended: int


def set_role(user: User | None, project: Project, username: str, role: str) -> Changed:
    def change(member: Membership) -> None:
        member.role = role
        save_valid(member)

    return _change(user, project, username, change)


def remove(user: User | None, project: Project, username: str) -> Changed:
    """Remove a member. Their decisions stay, under their name."""
    return _change(user, project, username, Membership.delete)


def _change(
    user: User | None, project: Project, username: str, change: Callable[[Membership], object]
) -> Changed:
    with project.locked():
        access.require(user, project, Role.LEAD)
        member = project.memberships.filter(user__username=username).first()
        if member is None:
            raise DelicateError(f"“{username}” is not a member of {project}.")
        change(member)
        leads = project.memberships.filter(role=Role.LEAD).values("user")
        if not leads.exists():
            raise DelicateError("A project needs a lead. Make someone else a lead first.")
        invitations = project.invitations.filter(author=member.user_id).exclude(author__in=leads)
        theirs = project.documents.filter(assignee=member.user_id)
        unassigned = theirs.exclude(assignee__in=editors(project)).update(assignee=None)
        return Changed(member, unassigned, invitations.delete()[0])


def editors(project: Project) -> QuerySet[User]:
    """The members who may decide."""
    return User.objects.filter(
        memberships__project=project, memberships__role__in=[Role.EDITOR, Role.LEAD]
    ).order_by("username")


def assign(
    user: User | None, project: Project, documents: QuerySet[Document], username: str
) -> int:
    """Give documents to an editor, or with an empty name to nobody. Returns how many."""
    access.require(user, project, Role.LEAD)
    assignee = editors(project).filter(username=username).first()
    if username and assignee is None:
        raise DelicateError(f"“{username}” is not an editor of {project}.")
    return documents.filter(project=project).update(assignee=assignee)
