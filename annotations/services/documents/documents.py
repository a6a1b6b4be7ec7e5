"""A project's documents: their sources, their dates, and the list of them."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import cast

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Count, F, Q, QuerySet

from annotations.formats import documents as formats
from annotations.formats.core.dates import parse_date
from annotations.formats.core.records import Format, ParsedDocument
from annotations.models import (
    Batch,
    Document,
    DocumentVersion,
    Mention,
    Origin,
    Project,
    Role,
    State,
)
from annotations.models.documents import Tagging
from annotations.models.mentions import UNDECIDED
from annotations.services.accounts import access
from annotations.services.jobs import jobs, kinds
from annotations.services.suggestions import freshness
from linking.records import year_of
from linking.sequences import chunks

DATE_FIELDS = ["date", "date_end", "year", "date_source", "date_fixed"]
CORRECTED = "Corrected by"
# Every name in these is marked, so they teach the detector and get no proposals. Either an editor
# has read the document through, or its file came fully tagged.
COMPLETE = Q(complete=True) | Q(tagging=Tagging.FULL)
# The detector may withdraw its own proposals until an editor has acted on them.
UNTOUCHED = Q(origin=Origin.DETECTOR, revision=0)
# Accepted proposals are no tags: they say nothing about the names that the detector missed.
TAGS = Q(origin=Origin.MARKUP) | Q(decision__batch__kind=Batch.Kind.IMPORT)

SHOW = {
    "": "All documents",
    "undecided": "With names to review",
    "decided": "With nothing to review",
    "complete": "Complete",
    "partial": "Partly tagged",
    "untagged": "Untagged",
    "undated": "Without a date",
}
ORDERS = {"path": "Path", "date": "Date", "title": "Title"}


@dataclass(frozen=True)
class Counts:
    names: int = 0
    undecided: int = 0

    @property
    def decided(self) -> int:
        return self.names - self.undecided


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def format_of(document: Document) -> Format:
    return cast(Format, document.format)


def content(document: Document) -> bytes:
    """The bytes of the current version."""
    stored = DocumentVersion.objects.filter(pk=document.current_id or 0)
    return bytes(stored.values_list("content", flat=True).get())


def read(document: Document) -> ParsedDocument:
    return formats.read(content(document), document.path, format_of(document))


def span_check(document: Document) -> Callable[[int, int], str | None]:
    """Tells why a span could not be written into the document, or None if it could."""
    return formats.span_check(content(document), document.path, format_of(document))


def put_date(document: Document, start: str | None, end: str | None, source: str) -> None:
    document.date, document.date_end = start or "", end or ""
    document.year, document.date_source = year_of(start or end), source[:300]


def correct_date(user: User | None, document: Document, text: str | None) -> Document:
    """Set the date, as it is typed. Empty says that it is unknown; None goes back to the file's."""
    access.require(user, document.project, Role.LEAD)
    if text is None and document.table_date:
        put_date(document, *document.table_date)
    elif text is None:
        reading = read(document)
        put_date(document, reading.date, reading.date_end, reading.date_source)
    else:
        start, end = parse_date(text) or (None, None)
        put_date(document, start, end, f"{CORRECTED} {user or 'the operator'}")
    document.date_fixed = text is not None or bool(document.table_date)
    with transaction.atomic():
        document.save(update_fields=DATE_FIELDS)
        freshness.mark_stale(document.mentions.all())
        jobs.enqueue(kinds.Suggest(), document.project)
    return document


def put_tagging(chosen: QuerySet[Document], tagging: str) -> None:
    """Proposals are withdrawn from fully tagged documents, and made again in the others."""
    if tagging == Tagging.FULL:
        Mention.objects.filter(UNTOUCHED, document__in=chosen).update(vanished=True)
    else:
        chosen.filter(tagging=Tagging.FULL).update(detected=False)
    chosen.update(tagging=tagging)


def count_as_complete(
    user: User | None, project: Project, chosen: QuerySet[Document], complete: bool | None
) -> int:
    """Overrule the judgement of how fully some documents are tagged, or restore it with None.

    A document in which no name is marked is never counted as complete this way: it would teach
    the detector that its names are none. Returns how many documents were set.
    """
    access.require(user, project, Role.LEAD)
    tagged = Q(pk__in=project.mentions.filter(TAGS).values("document"))
    if complete:
        chosen = chosen.filter(pk__in=project.mentions.exclude(UNTOUCHED).values("document"))
    with project.locked():
        pks = list(chosen.filter(project=project).values_list("pk", flat=True))
        for some in (Document.objects.filter(pk__in=chunk) for chunk in chunks(pks, 5000)):
            some.update(tagging_fixed=complete is not None)
            if complete is False:
                some.filter(complete=True).update(complete=False, detected=False)
                put_tagging(some.filter(tagged), Tagging.PARTIAL)
                put_tagging(some.exclude(tagged), Tagging.NONE)
            else:
                put_tagging(some, Tagging.FULL if complete else "")
        jobs.enqueue(kinds.Detect(), project)
        if pks and project.retrain_after:
            jobs.enqueue(kinds.Retrain(), project, user)
    return len(pks)


def called(words: str) -> Q:
    """The documents that have these words in their title or path."""
    return Q(title__icontains=words) | Q(path__icontains=words)


def listed(
    project: Project, query: str = "", show: str = "", assignee: str = "", order: str = "path"
) -> QuerySet[Document]:
    """`show` is one of SHOW, `order` one of ORDERS, and `assignee` a user name."""
    found = project.documents.select_related("assignee").defer("correspondents")
    for word in query.replace("\0", "").split()[:10]:
        found = found.filter(called(word))
    if assignee:
        found = found.filter(assignee__username=assignee)
    waiting = Q(pk__in=project.mentions.filter(state__in=UNDECIDED).values("document"))
    conditions = {
        "undecided": waiting,
        "decided": ~waiting,
        "complete": COMPLETE,
        "partial": Q(tagging=Tagging.PARTIAL) & ~COMPLETE,
        "untagged": Q(tagging=Tagging.NONE) & ~COMPLETE,
        "undated": Q(year=None),
    }
    found = found.filter(conditions.get(show, Q()))
    if order == "date":
        return found.order_by(F("year").asc(nulls_last=True), "date", "path")
    return found.order_by("title", "path") if order == "title" else found.order_by("path")


def counts(documents: Sequence[Document]) -> dict[int, Counts]:
    """For each document of a page, by pk, in one query."""
    names = Mention.objects.filter(document__in=documents).exclude(state=State.NOT_NAME)
    rows = names.values_list("document").annotate(
        names=Count("pk"), undecided=Count("pk", filter=Q(state__in=UNDECIDED))
    )
    found = {pk: Counts(*figures) for pk, *figures in rows}
    return {document.pk: found.get(document.pk, Counts()) for document in documents}
