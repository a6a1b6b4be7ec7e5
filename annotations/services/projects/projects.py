"""Creating, finding and setting up projects."""

from typing import Any

from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.db import IntegrityError, transaction
from django.db.models import Q
from django.utils.text import slugify

from annotations.models import Job, Membership, Project, Role
from annotations.services.accounts import access
from annotations.services.database import project_tables
from annotations.services.database.validation import save_valid
from annotations.services.documents import languages
from annotations.services.jobs import jobs, kinds
from annotations.services.knowledge import wikidata
from linking.detection.setting import parse_setting
from linking.errors import DelicateError
from linking.wikidata.languages import check_language

SETTINGS = (
    "name",
    "language",
    "retrain_after",
    "propose_in_tagged",
    "detector",
    "open_reconciliation",
)


def may_create(user: User | None) -> bool:
    return user is None or user.is_staff or user.memberships.filter(role=Role.LEAD).exists()


def slug_for(name: str) -> str:
    return slugify(name, allow_unicode=True)[:100]


def create(user: User | None, name: str, language: str = "") -> Project:
    """Its maker leads it. One made by command goes to the operator, now or at set-up."""
    if not may_create(user):
        raise PermissionDenied("Only the operator and project leads may start a project.")
    return establish(user, Project(name=name, **_language_fields(language)))


def _language_fields(typed: str) -> dict[str, Any]:
    """Without a language of its own, a project follows its texts."""
    if not typed:
        return {"language_fixed": False}
    check_language(typed)
    return {"language": typed, "language_fixed": True}


def free_slug(name: str) -> str:
    slug = slug_for(name)
    if not slug:
        raise DelicateError("A project's name needs a letter or digit.")
    if Project.objects.filter(slug=slug).exists():
        raise _taken(slug)
    return slug


def _taken(slug: str) -> DelicateError:
    return DelicateError(f"There is already a project called “{slug}”.")


def establish(user: User | None, project: Project) -> Project:
    """Save a project under the slug of its name, with its first lead."""
    project.slug = free_slug(project.name)
    lead = user or User.objects.filter(is_staff=True, is_active=True).order_by("pk").first()
    try:
        with transaction.atomic():
            save_valid(project)
            if lead:
                Membership.objects.create(project=project, user=lead, role=Role.LEAD)
    except IntegrityError:
        raise _taken(project.slug) from None
    return project


def find(name: str) -> Project | None:
    return Project.objects.filter(Q(slug=slug_for(name)) | Q(name=name)).order_by("pk").first()


def named(name: str) -> Project:
    if project := find(name):
        return project
    raise DelicateError(f"There is no project called “{name}”.")


def find_or_create(name: str) -> Project:
    return find(name) or create(None, name)


def update(user: User | None, project: Project, **values: Any) -> None:
    access.require(user, project, Role.LEAD)
    if "language" in values:
        values.update(_language_fields(values.pop("language")))
    parse_setting(values.get("detector", ""))
    if (other := find(values.get("name", project.name))) and other != project:
        raise _taken(other.slug)
    changed = {name for name, value in values.items() if getattr(project, name) != value}
    for name in changed:
        setattr(project, name, values[name])
    with transaction.atomic():
        project.save(update_fields=changed)
        if "language_fixed" in changed:
            languages.follow_texts(project)
        if "language" in changed:
            wikidata.request_identifiers(project)
        if "detector" in changed:
            project.documents.update(detected=False)
        if changed & {"detector", "propose_in_tagged"}:
            jobs.enqueue(kinds.Detect(), project)


def request_suggestions(user: User | None, project: Project) -> Job:
    """Search the documents that have not been searched for names, and link what is waiting."""
    access.require(user, project, Role.LEAD)
    jobs.enqueue(kinds.Suggest(), project)
    return jobs.enqueue(kinds.Detect(), project)


def delete(user: User | None, project: Project) -> None:
    access.require(user, project, Role.LEAD)
    project_tables.delete(project)
