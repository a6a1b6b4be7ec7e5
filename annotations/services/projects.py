"""Creating and finding projects."""

from django.contrib.auth.models import User
from django.db import IntegrityError, transaction
from django.db.models import Q
from django.utils.text import slugify

from annotations.models import Membership, Project, Role
from linking.errors import DelicateError


def slug_for(name: str) -> str:
    return slugify(name, allow_unicode=True)[:100]


def create(user: User | None, name: str, language: str = "it") -> Project:
    """Its maker leads it. One made by command goes to the operator, now or at set-up."""
    slug = slug_for(name)
    if not slug or len(name) > 200:
        raise DelicateError("A project's name needs a letter or digit, and at most 200 characters.")
    lead = user or User.objects.filter(is_staff=True, is_active=True).order_by("pk").first()
    try:
        with transaction.atomic():
            project = Project.objects.create(slug=slug, name=name, language=language)
            if lead:
                Membership.objects.create(project=project, user=lead, role=Role.LEAD)
    except IntegrityError:
        raise DelicateError(f"There is already a project called “{slug}”.") from None
    return project


def find(name: str) -> Project | None:
    return Project.objects.filter(Q(slug=slug_for(name)) | Q(name=name)).order_by("pk").first()


def find_or_create(name: str) -> Project:
    return find(name) or create(None, name)
