"""Who publishes the edition, and at which addresses."""

import posixpath
from datetime import datetime

from django.contrib.auth.models import User

from annotations.formats.core import patterns
from annotations.models import Entity, Project, Role
from annotations.models.publishing import Publication
from annotations.services.accounts import access
from annotations.services.database.validation import save_valid

FIELDS = [
    "publisher",
    "editor",
    "email",
    "citation",
    "address",
    "document_pattern",
    "entry_pattern",
]
INDEX_FILE = "index.html"


def of(project: Project) -> Publication:
    return Publication.objects.filter(project=project).first() or Publication(project=project)


def change(user: User | None, project: Project, **values: str) -> Publication:
    access.require(user, project, Role.LEAD)
    patterns.check(values.get("document_pattern", ""), ("name", "path"))
    patterns.check(values.get("entry_pattern", ""), ("id",))
    with project.locked():
        publication = of(project)
        for name, value in values.items():
            setattr(publication, name, value)
        return save_valid(publication)


def last_change(project: Project) -> datetime:
    """Files bear this date and not today's, so that an unchanged edition exports the same bytes."""
    last = project.batches.order_by("-pk").values_list("created_at", flat=True).first()
    return last or project.created_at


def file_address(publication: Publication, name: str) -> str:
    """The bare name, while nobody has said where the files will lie."""
    return f"{publication.address.rstrip('/')}/{name}" if publication.address else name


def stem(path: str) -> str:
    return posixpath.splitext(posixpath.basename(path))[0]


def document_address(publication: Publication, path: str) -> str:
    """Empty without a pattern."""
    return patterns.fill(publication.document_pattern, name=stem(path), path=path)


def anchor(entry: Entity) -> str:
    return f"e{entry.pk}"


def entry_address(publication: Publication, entry: Entity) -> str:
    """Its page on the edition's site, or else its line in the index."""
    if publication.entry_pattern and entry.own_id:
        return patterns.fill(publication.entry_pattern, id=entry.own_id)
    return f"{file_address(publication, INDEX_FILE)}#{anchor(entry)}"
