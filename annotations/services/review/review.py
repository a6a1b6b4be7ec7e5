"""Queries for the mentions and documents that wait for review, and their order."""

from collections.abc import Collection
from dataclasses import dataclass

from django.contrib.auth.models import User
from django.db.models import Count, Q, QuerySet

from annotations.models import Document, Mention, Project, State
from annotations.models.documents import Tagging
from annotations.models.mentions import UNDECIDED
from annotations.services.documents import documents
from annotations.services.suggestions.suggestions import Offer
from linking.errors import DelicateError

ORDERS = {"useful": "-priority", "certain": "-probability"}
ACCEPTABLE = 0.05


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

    def of_mentions(self) -> Q:
        return Q(state=self.state, type=self.type) if self.type else Q(state=self.state)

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
    mentions = project.mentions.filter(scope.of_mentions()).exclude(pk__in=scope.skipped_mentions)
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
    """The next with a name to review, wrapping round after the last.

    Unless the scope asks for certain names, one that is neither complete nor fully tagged counts
    too: it may hold some that nobody has marked.
    """
    wanted = Q(pk__in=project.mentions.filter(scope.of_mentions()).values("document"))
    if scope.of_mentions() == EVERYTHING.of_mentions():
        wanted |= Q(complete=False, current__length__gt=0) & ~Q(tagging=Tagging.FULL)
    found = project.documents.filter(scope.of_documents(), wanted).order_by("pk")
    return found.filter(pk__gt=after).first() or found.first()


def remaining(project: Project) -> dict[str, int]:
    """How many of the project's mentions are in each undecided state."""
    rows = project.mentions.filter(state__in=UNDECIDED).values_list("state").annotate(n=Count("*"))
    return dict(rows)


def acceptable(offer: Offer, passed_over: Collection[str] = ()) -> bool:
    """Whether Enter may link the best candidate. An unlikely one takes its digit."""
    best = offer.best
    return best is not None and best.probability >= ACCEPTABLE and best.id not in passed_over
