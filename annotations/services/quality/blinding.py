"""Keeping a first answer from those who are asked for a second opinion on it."""

from django.contrib.auth.models import User

from annotations.models import Project, Sample
from annotations.services.quality import double_review


def hidden_mentions(user: User, project: Project) -> set[int]:
    """The pks of the mentions whose answer no page may show to this person."""
    return set(double_review.waiting_for(user, project).values_list("first__mention", flat=True))


def decline(user: User, project: Project) -> None:
    """Leave the opinions drawn so far to others, for good, and see their first answers again."""
    with project.locked():
        for sample in project.samples.filter(kind=Sample.Kind.DOUBLE):
            sample.declined.add(user)
