"""Taking a document out of a project, as long as no one's work goes with it."""

from collections.abc import Sequence

from django.contrib.auth.models import User
from django.db.models import Q

from annotations.models import (
    Batch,
    Decision,
    Document,
    DocumentVersion,
    Mention,
    Opinion,
    Project,
    Role,
    Status,
)
from annotations.models.documents import RegisterFile
from annotations.models.history import STANDING
from annotations.services.accounts import access
from annotations.services.jobs import jobs, kinds
from annotations.services.register import declarations
from annotations.services.suggestions import freshness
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
        _delete(project, [document])
        if not project.register_files.filter(path=document.path).exists():
            _forget_entries(project, document.path)


def remove_register(user: User | None, file: RegisterFile) -> None:
    """Its entries go with it, but for those that names are linked to or another file declares."""
    access.require(user, file.project, Role.LEAD)
    with file.project.locked():
        file.delete()
        _forget_entries(file.project, file.path)


def _forget_entries(project: Project, path: str) -> None:
    declarations.forget_others(project, path)
    declarations.withdraw_unused(project)
    freshness.mark_stale(project.mentions.filter(suggested__startswith="E"))
    jobs.enqueue(kinds.Suggest(), project)


def make_way(project: Project, documents: Sequence[Document]) -> None:
    """For documents that have become register files. One with a person's work stays, complete."""
    with project.locked():
        marked = Mention.with_vanished.filter(document__in=documents).values_list(
            "document", flat=True
        )
        named = set(marked.distinct())
        kept = [d.pk for d in documents if d.pk in named and has_work(d)]
        _delete(project, [document for document in documents if document.pk not in kept])
        project.documents.filter(pk__in=kept).update(complete=True, detected=True)
        DocumentVersion.objects.filter(document__in=kept).update(outdated=False)


def _delete(project: Project, documents: Sequence[Document]) -> None:
    project.documents.filter(pk__in=[document.pk for document in documents]).delete()
    imports = project.batches.filter(kind=Batch.Kind.IMPORT, note__in=[d.path for d in documents])
    imports.filter(decisions=None, entity_changes=None).delete()
