"""Keeping the full-text index level with the documents.

No import need call this. Whatever is newer than the index is found by its version's number: by
beat, and by each search, which does a small backlog itself.
"""

from collections.abc import Iterator

from django.db import transaction
from django.db.models import F, QuerySet

from annotations.models import Document, DocumentVersion, Job, Project
from annotations.models.search import SearchIndex, SearchPassage
from annotations.services.jobs import jobs, kinds
from annotations.services.search import vocabulary, words
from annotations.services.search.query import MAX_WORDS
from linking.progress import Progress

PASSAGE_BITS = 20
# The words at which a passage's hits may start. It holds enough more for a phrase to end in it.
PASSAGE_WORDS = 250
# A step holds the database for some tens of milliseconds.
DOCUMENTS_PER_STEP, CHARACTERS_PER_STEP = 500, 500_000
STEPS_PER_TURN = 8


def _last_indexed(project: Project) -> int:
    return (
        SearchIndex.objects.filter(project=project).values_list("version", flat=True).first() or 0
    )


def _newer(project: Project, last: int) -> QuerySet[Document]:
    # The sum keeps SQLite to the range of new versions, and off the project's index.
    documents = Document.objects.alias(owner=F("project") + 0)
    return documents.filter(owner=project.pk, current__gt=last).order_by("current_id")


def is_behind(project: Project) -> bool:
    return _newer(project, _last_indexed(project)).exists()


def keep_up(project: Project) -> bool:
    """Index a small backlog now, and leave a large one to a worker. True if the index is whole."""
    lengths = _newer(project, _last_indexed(project)).values_list("current__length", flat=True)
    backlog = list(lengths[: DOCUMENTS_PER_STEP + 1])
    if len(backlog) > DOCUMENTS_PER_STEP or sum(backlog) > CHARACTERS_PER_STEP:
        jobs.enqueue(kinds.IndexText(), project)
        return False
    if backlog:
        step(project)
    return True


@jobs.handles(kinds.IndexText)
def run_job(job: Job, given: kinds.IndexText, progress: Progress) -> jobs.Again | None:
    assert job.project
    left = _newer(job.project, _last_indexed(job.project)).count()
    total = max(job.total, left)
    progress("", total - left, total)
    return jobs.Again() if all(step(job.project) for _ in range(STEPS_PER_TURN)) else None


def step(project: Project) -> bool:
    """Index the next few documents. False if there were none."""
    last = _last_indexed(project)
    chosen, characters = [], 0
    waiting = _newer(project, last).values_list("current", "current__length")
    for version, length in waiting[:DOCUMENTS_PER_STEP]:
        if characters <= CHARACTERS_PER_STEP:
            chosen.append(version)
            characters += length
    if not chosen:
        return False
    texts = list(
        DocumentVersion.objects.filter(pk__in=chosen).values_list("document", "pk", "text")
    )
    used: set[str] = set()
    passages = [passage for row in sorted(texts) for passage in _passages(project, *row, used)]
    with transaction.atomic():
        SearchIndex.objects.get_or_create(project=project)
        # Of two processes that took the same step, only one stores it.
        if SearchIndex.objects.filter(project=project, version=last).update(version=chosen[-1]):
            SearchPassage.objects.filter(document__in=[row[0] for row in texts]).delete()
            SearchPassage.objects.bulk_create(passages, batch_size=500)
            vocabulary.add(project, used)
    return True


def _passages(
    project: Project, document: int, version: int, text: str, used: set[str]
) -> Iterator[SearchPassage]:
    found, bounds = words.split(text)
    used.update(found)
    for number, first in enumerate(range(0, len(found), PASSAGE_WORDS)):
        end = first + PASSAGE_WORDS + MAX_WORDS - 1
        yield SearchPassage(
            id=(document << PASSAGE_BITS) + number,
            project_id=project.pk,
            document_id=document,
            version=version,
            words=" ".join(found[first:end]),
            bounds=bounds[2 * first : 2 * end].tobytes(),
        )
