"""Queries for the mentions and documents that wait for review, and their order."""

from dataclasses import dataclass

from django.contrib.auth.models import User
from django.db.models import Exists, OuterRef, Q, QuerySet

from annotations.models import Batch, Decision, Document, Mention, Project, State
from annotations.services.documents import documents
from annotations.services.suggestions.suggestions import NOTHING, Assumed
from linking.errors import DelicateError

ORDERS = {"useful": "-priority", "certain": "-probability"}


@dataclass(frozen=True)
class Scope:
    """The part of a project under review. Each field that is set narrows it."""

    state: str = State.OPEN
    type: str = ""
    first_year: int | None = None
    last_year: int | None = None
    document: int | None = None
    title: str = ""
    """Part of a document's title or path."""
    assignee: User | None = None
    skipped_mentions: frozenset[int] = frozenset()
    skipped_groups: frozenset[str] = frozenset()
    assumed: Assumed = NOTHING

    def of_documents(self) -> Q:
        wanted = {
            "year__gte": self.first_year,
            "year__lte": self.last_year,
            "pk": self.document,
            "assignee": self.assignee,
        }
        condition = Q(**{name: value for name, value in wanted.items() if value is not None})
        if self.title:
            condition &= documents.called(self.title)
        return condition


EVERYTHING = Scope()


def waiting(project: Project, scope: Scope = EVERYTHING) -> QuerySet[Mention]:
    aside = scope.skipped_mentions | {mention.pk for mention in scope.assumed.mentions}
    mentions = project.mentions.filter(state=scope.state).exclude(pk__in=aside)
    if scope.type:
        mentions = mentions.filter(type=scope.type)
    if condition := scope.of_documents():
        mentions = mentions.filter(document__in=project.documents.filter(condition))
    return mentions


def queue(project: Project, scope: Scope = EVERYTHING, order: str = "useful") -> QuerySet[Mention]:
    return in_order(waiting(project, scope), order)


def in_order(mentions: QuerySet[Mention], order: str) -> QuerySet[Mention]:
    """The most useful first (uncertain and frequent), or the most certain."""
    if order not in ORDERS:
        raise DelicateError(f"The order is one of: {', '.join(ORDERS)}.")
    # Ties fall in the order of an index, so that the database need not sort.
    ties = ["-pk"] if order == "useful" else ["-key", "-type", "-document", "-pk"]
    return mentions.order_by(ORDERS[order], *ties)


def next_document(project: Project, scope: Scope = EVERYTHING, after: int = 0) -> Document | None:
    """The next incomplete document, wrapping round after the last."""
    unfinished = project.documents.filter(scope.of_documents(), complete=False).order_by("pk")
    unfinished = unfinished.exclude(current__length=0).exclude(current=None)
    return unfinished.filter(pk__gt=after).first() or unfinished.first()


def last_action(user: User, project: Project, before: int | None = None) -> Batch | None:
    """The editor's latest action at the desk that has not been undone."""
    undone = Decision.objects.filter(batch=OuterRef("pk"), undone=True)
    actions = project.batches.filter(user=user, kind__in=[Batch.Kind.REVIEW, Batch.Kind.MARK])
    if before:
        actions = actions.filter(pk__lt=before)
    return actions.exclude(Exists(undone)).order_by("-pk").first()
