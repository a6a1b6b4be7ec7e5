"""Taking a document out of a project, as long as no one's work goes with it."""

from typing import Any

from django.contrib.auth.models import User
from django.db.models import Q, QuerySet

from annotations.models import (
    Batch,
    Decision,
    Document,
    EntityChange,
    Identifier,
    Mention,
    Opinion,
    Project,
    Role,
    Status,
)
from annotations.models.history import STANDING
from annotations.services.accounts import access
from annotations.services.history import entry_changes
from annotations.services.jobs import jobs, kinds
from linking.errors import DelicateError

_BY_HAND = (Batch.Kind.REVIEW, Batch.Kind.MARK, Batch.Kind.REGISTER)


def has_work(document: Document) -> bool:
    """Whether a person has said something of one of its names, and has not taken it back."""
    by_hand = Q(batch__kind__in=_BY_HAND) | Q(status=Status.VALIDATED) | ~Q(rejected=[])
    opinions = Opinion.objects.filter(first__mention__document=document).exclude(state="")
    decisions = Decision.objects.filter(by_hand, STANDING, mention__document=document)
    return decisions.exists() or opinions.exists()


def remove(user: User | None, document: Document) -> None:
    project = document.project
    access.require(user, project, Role.LEAD)
    with project.locked():
        if has_work(document):
            raise DelicateError(
                f"{document.path} is not removed, since a person has decided some of its names. "
                "Undo those decisions under History first."
            )
        project.documents.filter(pk=document.pk).delete()
        imports = project.batches.filter(kind=Batch.Kind.IMPORT, note=document.path)
        imports.filter(decisions=None, entity_changes=None).delete()
        _drop_unused(project, _forget_ids(project, document.path))
        jobs.enqueue(kinds.Suggest(), project)


def _forget_ids(project: Project, path: str) -> set[int]:
    """Free the file's ids for another text at its path. Returns the entities that had them."""
    identifiers = Identifier.objects.filter(project=project)
    own = identifiers.filter(scope=path)
    names = Mention.with_vanished.filter(entity__in=own.values("entity"), markup__isnull=False)
    pointers = {
        value for markup in names.values_list("markup", flat=True) for _, value in markup or ()
    }
    rows = [row for row in own if f"{path}#{row.value}" not in pointers]
    for row in rows:
        same = identifiers.filter(entity=row.entity_id, value=row.value).exclude(pk=row.pk)
        # Its repeats in other files now stand for the entry, or else the next list claims it.
        if row.name and not same.filter(scheme="local").update(name=row.name):
            same.filter(scheme="key").update(name="")
        row.delete()
    return {row.entity_id for row in rows}


def _drop_unused(project: Project, pks: set[int]) -> None:
    """The entries that nothing else knows of, which a second import would double."""
    changes = EntityChange.objects.filter(batch__project=project)
    uses: tuple[QuerySet[Any, Any], ...] = (
        Identifier.objects.filter(project=project).exclude(scheme="register").values("entity"),
        Decision.objects.filter(batch__project=project, entity__isnull=False).values("entity"),
        changes.exclude(entity=None).values("entity"),
        changes.exclude(target=None).values("target"),
    )
    unused = project.entities.filter(pk__in=pks)
    for used in uses:
        unused = unused.exclude(pk__in=used)
    for entity in unused.filter(qid=""):
        entry_changes.redirect_suggestions(project.pk, entity.key, "")
    unused.delete()
