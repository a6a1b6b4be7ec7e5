"""An audit: random documents are read in full for wrong and missing annotations."""

import math
import random
from collections import Counter
from collections.abc import Collection, Sequence

import msgspec
from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Count, QuerySet
from django.utils import timezone

from annotations.models import AuditPassage, Project, Role, Sample, State, Status
from annotations.models.mentions import name_key
from annotations.services.accounts import access
from annotations.services.database import project_tables
from annotations.services.quality import double_review, passages
from linking.errors import DelicateError

MIN_SIZE, MAX_SIZE = 2, 500
# A longer document is sampled in equal parts, so that an edition in one file can be audited.
PART_LENGTH = 10_000
MAX_MISSED = 1000
ANNOTATED = (State.LINKED, State.NIL)


def draw(user: User | None, project: Project, size: int) -> Sample:
    """Sample all documents, reviewed or not, so that the figures hold for the whole edition.

    The counts and the passages are stored as of one moment, so work may go on during the audit.
    """
    access.require(user, project, Role.LEAD)
    if not MIN_SIZE <= size <= MAX_SIZE:
        raise DelicateError(f"An audit reads from {MIN_SIZE} to {MAX_SIZE} documents.")
    with project_tables.snapshot():
        lengths = project.documents.filter(current__length__gt=0)
        counts = [
            (pk, math.ceil(n / PART_LENGTH))
            for pk, n in lengths.values_list("pk", "current__length")
        ]
        units = [(pk, part, parts) for pk, parts in counts for part in range(1, parts + 1)]
        census = _census(project) | {"divided": len(units) > len(counts)}
        if not census["statuses"]:
            raise DelicateError("There are no links to audit yet.")
        sample = Sample(
            project=project, kind=Sample.Kind.AUDIT, population=len(units), census=census
        )
        drawn = [
            AuditPassage(sample=sample, document_id=pk, part=part, parts=parts)
            for pk, part, parts in random.sample(units, min(size, len(units)))
        ]
        for passage in drawn:
            passage.content = msgspec.to_builtins(passages.read(passage))
    with transaction.atomic():
        sample.save()
        AuditPassage.objects.bulk_create(drawn, batch_size=50)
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


def unread(sample: Sample) -> QuerySet[AuditPassage]:
    """A passage outlives its document, unless its content was never stored."""
    return sample.passages.filter(read_at=None).exclude(document=None, content__isnull=True)


def content_of(passage: AuditPassage) -> passages.Content:
    if passage.content is None:
        return passages.read(passage)
    return msgspec.convert(passage.content, passages.Content)


def gives_away(passage: AuditPassage, user: User) -> bool:
    """Whether it shows an answer on which this person is asked for a second opinion."""
    waiting = double_review.waiting_for(user, passage.sample.project)
    return waiting.filter(first__mention__document=passage.document_id or 0).exists()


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
    missed = [name.strip() for name in missed if name.strip()]
    if len(missed) > MAX_MISSED:
        raise DelicateError(f"A reader lists at most {MAX_MISSED:,} missed names.")
    with project.locked():
        passage = of_project(project).filter(pk=pk, read_at=None).first()
        if passage is None:
            raise DelicateError("This document has been read, or is not in an audit.")
        content = content_of(passage)
        if fingerprint != content.fingerprint or set(faulty) - {m.id for m in content.mentions}:
            raise DelicateError("This document changed while you were reading it. Check it again.")
        passages.check_missed(content, faulty, missed)
        passage.username, passage.read_at = user.get_username(), timezone.now()
        _count(passage, content, set(faulty), missed)
        passage.save()
    return passage


def _count(
    passage: AuditPassage, content: passages.Content, faulty: set[int], missed: list[str]
) -> None:
    annotated = [m for m in content.mentions if m.state in ANNOTATED]
    wrong = [m for m in annotated if m.id in faulty]
    missed = [m.surface for m in content.mentions if m.id in faulty and m not in wrong] + missed
    passage.annotations, passage.wrong, passage.missing = len(annotated), len(wrong), len(missed)
    passage.automatic = sum(m.status == Status.AUTOMATIC for m in annotated)
    passage.wrong_automatic = sum(m.status == Status.AUTOMATIC for m in wrong)
    passage.own = sum(
        (m.status, m.author) == (Status.VALIDATED, passage.username) for m in annotated
    )
    alike = Counter((name_key(m.surface), m.entry) for m in annotated)
    passage.repeats = sum(n * n for n in alike.values())
    passage.findings = [
        *(["wrong", m.surface, m.answer] for m in wrong),
        *(["missing", name, ""] for name in missed),
    ]
