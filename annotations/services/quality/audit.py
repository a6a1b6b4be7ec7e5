"""An audit: random documents are read in full for wrong and missing annotations."""

import hashlib
import math
import random
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Count, QuerySet
from django.db.models.functions import Substr
from django.utils import timezone

from annotations.models import (
    AuditPassage,
    DocumentVersion,
    Mention,
    Project,
    Role,
    Sample,
    State,
    Status,
)
from annotations.services.accounts import access
from linking.errors import DelicateError
from linking.text import fold

MIN_SIZE, MAX_SIZE = 2, 500
# A longer document is sampled in equal parts, so that an edition in one file can be audited.
PART_LENGTH = 10_000
MARGIN = 200
MAX_MISSED = 1000
ANNOTATED = (State.LINKED, State.NIL)


def draw(user: User | None, project: Project, size: int) -> Sample:
    """Sample all documents, reviewed or not, so that the figures hold for the whole edition."""
    access.require(user, project, Role.LEAD)
    if not MIN_SIZE <= size <= MAX_SIZE:
        raise DelicateError(f"An audit reads from {MIN_SIZE} to {MAX_SIZE} documents.")
    lengths = project.documents.filter(current__length__gt=0).values_list("pk", "current__length")
    counts = [(pk, math.ceil(length / PART_LENGTH)) for pk, length in lengths]
    units = [(pk, part, parts) for pk, parts in counts for part in range(1, parts + 1)]
    census = _census(project) | {"divided": len(units) > len(counts)}
    if not census["statuses"]:
        raise DelicateError("There are no links to audit yet.")
    with transaction.atomic():
        sample = project.samples.create(
            kind=Sample.Kind.AUDIT, population=len(units), census=census
        )
        AuditPassage.objects.bulk_create(
            AuditPassage(sample=sample, document_id=pk, part=part, parts=parts)
            for pk, part, parts in random.sample(units, min(size, len(units)))
        )
    return sample


def _census(project: Project) -> dict[str, object]:
    annotated = project.mentions.filter(state__in=ANNOTATED)
    validated = annotated.filter(status=Status.VALIDATED)
    return {
        "statuses": dict(annotated.values_list("status").annotate(Count("pk"))),
        "validators": dict(validated.values_list("decision__author").annotate(Count("pk"))),
    }


def of_project(project: Project) -> QuerySet[AuditPassage]:
    return AuditPassage.objects.filter(sample__project=project).order_by("pk")


@dataclass(frozen=True)
class PassageContent:
    """A passage's text, which begins at offset `start`, with some context on either side."""

    start: int
    before: str
    text: str
    after: str
    mentions: list[Mention]

    @property
    def fingerprint(self) -> str:
        """Changes with anything that the reader is asked to judge."""
        answers = [(m.pk, m.revision, m.entity and m.entity.key) for m in self.mentions]
        return hashlib.sha256(repr((self.text, answers)).encode()).hexdigest()[:16]


def content_of(passage: AuditPassage) -> PassageContent:
    if passage.document is None:
        raise DelicateError("This document has been deleted from the project.")
    version = DocumentVersion.objects.filter(pk=passage.document.current_id or 0)
    length = version.values_list("length", flat=True).get()
    start, end = (length * part // passage.parts for part in (passage.part - 1, passage.part))
    first = max(start - MARGIN, 0)
    words = version.values_list(Substr("text", first + 1, end + MARGIN - first), flat=True).get()
    mentions = passage.document.mentions.filter(start__gte=start, start__lt=end)
    names = mentions.exclude(state=State.NOT_NAME).select_related("entity", "decision")
    found = list(names.order_by("start", "-end"))
    # A name that starts here is read here, even if it runs over the edge.
    edge = max([end, *(mention.end for mention in found)]) - first
    return PassageContent(
        start, words[: start - first], words[start - first : edge], words[edge:], found
    )


def record(
    user: User,
    project: Project,
    pk: int,
    fingerprint: str,
    faulty: Collection[int],
    missed: Sequence[str],
) -> AuditPassage:
    """Save a reader's findings, once. No link changes.

    `faulty` are mentions: wrong if annotated, and otherwise missing. `missed` are names that are
    not marked at all, one for each occurrence.
    """
    access.require(user, project, Role.EDITOR)
    with project.locked():
        passage = of_project(project).filter(pk=pk, read_at=None).first()
        if passage is None:
            raise DelicateError("This document has been read, or is not in an audit.")
        content = content_of(passage)
        if fingerprint != content.fingerprint or set(faulty) - {m.pk for m in content.mentions}:
            raise DelicateError("This document changed while you were reading it. Check it again.")
        _count(passage, content, user, set(faulty), _in_text(missed, content))
        passage.username, passage.read_at = user.get_username(), timezone.now()
        passage.save()
    return passage


def _in_text(missed: Sequence[str], content: PassageContent) -> list[str]:
    names = [name.strip() for name in missed if name.strip()]
    if len(names) > MAX_MISSED:
        raise DelicateError(f"A reader lists at most {MAX_MISSED:,} missed names.")
    text = fold(content.text + content.after)
    for name, count in Counter(names).items():
        if not fold(name) or text.count(fold(name)) < count:
            where = "that often in" if count > 1 else "in"
            raise DelicateError(f"“{name}” is not {where} this text. Write one name on each line.")
    return names


def _count(
    passage: AuditPassage, content: PassageContent, user: User, faulty: set[int], missed: list[str]
) -> None:
    annotated = [m for m in content.mentions if m.state in ANNOTATED]
    wrong = [m for m in annotated if m.pk in faulty]
    missed = [m.surface for m in content.mentions if m.pk in faulty and m not in wrong] + missed
    passage.annotations, passage.wrong, passage.missing = len(annotated), len(wrong), len(missed)
    passage.automatic = sum(m.status == Status.AUTOMATIC for m in annotated)
    passage.wrong_automatic = sum(m.status == Status.AUTOMATIC for m in wrong)
    validated = [m.decision for m in annotated if m.status == Status.VALIDATED]
    passage.own = sum(1 for row in validated if row and row.author == user.get_username())
    passage.repeats = sum(n * n for n in Counter((m.key, m.entity_id) for m in annotated).values())
    passage.findings = [
        *(["wrong", m.surface, str(m.entity or m.get_state_display())] for m in wrong),
        *(["missing", name, ""] for name in missed),
    ]
