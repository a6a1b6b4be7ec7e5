"""Proposing names that nobody has marked."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from django.db.models import Count, Q

from annotations.models import Document, Job, Mention, Origin, Project, State
from annotations.services.documents import documents
from annotations.services.jobs import jobs, kinds
from annotations.services.jobs.jobs import Again
from annotations.services.knowledge.base import knowledge_base
from annotations.services.suggestions import corpus, versions
from annotations.services.suggestions.freshness import unsearched
from linking import records
from linking.detection.detectors import Detector, detect, load_detector
from linking.progress import Progress, silent
from linking.text import Taken

CHARACTERS_PER_STEP = 400_000
# The detector may withdraw its own proposals until an editor has acted on them.
UNTOUCHED = Q(origin=Origin.DETECTOR, revision=0)


@lru_cache(maxsize=2)
def _detector(setting: str, tagger: Path | None) -> Detector:
    return load_detector(setting, tagger)


def find(
    project: Project | None, texts: Sequence[records.Document], progress: Progress = silent
) -> list[tuple[records.Mention, ...]]:
    """For each text, the names that overlap none of its mentions. Nothing is stored."""
    if project is None:
        return detect(_detector("", None), texts, {}, knowledge_base(), progress)
    version = versions.active(project, versions.Kind.TAGGER)
    detector = _detector(project.detector, version.path if version else None)
    return detect(detector, texts, _known_names(project), knowledge_base(), progress)


def _known_names(project: Project) -> dict[str, str]:
    """Each name that a person has marked or confirmed, with its commonest type."""
    names = project.mentions.exclude(UNTOUCHED).exclude(state=State.NOT_NAME).exclude(type="")
    rows = names.values_list("surface", "type").annotate(uses=Count("pk")).order_by("uses", "type")
    return {surface: type for surface, type, _ in rows}


def detect_all(project: Project, progress: Progress = silent) -> int:
    total, found = unsearched(project).count(), 0
    while left := unsearched(project).count():
        progress("Finding names", total - left, total)
        found += _detect_batch(project)
    return found


@jobs.handles(kinds.Detect)
def run_job(job: Job, _: kinds.Detect, progress: Progress) -> Again | None:
    assert job.project
    left = unsearched(job.project).count()
    total = max(job.total, left)
    progress("", total - left, total)
    if not left:
        return None
    _detect_batch(job.project)
    jobs.enqueue(kinds.Suggest(), job.project)
    return Again()


def _detect_batch(project: Project) -> int:
    chosen: dict[int, Document] = {}
    characters = 0
    for document in unsearched(project).order_by("pk").select_related("current")[:100].iterator(10):
        chosen[document.pk] = document
        characters += document.current.length if document.current else 0
        if characters >= CHARACTERS_PER_STEP:
            break
    proposals = set(
        Mention.objects.filter(UNTOUCHED, document__in=chosen).values_list("pk", flat=True)
    )
    loaded = list(corpus.load(project.documents.filter(pk__in=chosen)))
    texts = [
        replace(
            record,
            mentions=tuple(
                m for m, pk in zip(record.mentions, pks, strict=True) if pk not in proposals
            ),
        )
        for _, record, pks in loaded
    ]
    return sum(
        _store_proposals(project, chosen[pk], record.text, names)
        for (pk, record, _), names in zip(loaded, find(project, texts), strict=True)
    )


def _store_proposals(
    project: Project, document: Document, text: str, names: Sequence[records.Mention]
) -> int:
    """Replace a document's untouched proposals. Spans that could not be exported are dropped."""
    if names:
        refusal = documents.span_check(document)
        names = [name for name in names if not refusal(name.start, name.end)]
    with project.locked():
        unchanged = project.documents.filter(pk=document.pk, current=document.current_id)
        if not unchanged.filter(complete=False).update(detected=True):
            return 0
        taken = Taken(text, document.mentions.exclude(UNTOUCHED).values_list("start", "end"))
        wanted = {(n.start, n.end, n.type) for n in names if not taken.overlaps(n.start, n.end)}
        earlier = document.mentions.filter(UNTOUCHED).values_list("pk", "start", "end", "type")
        had = {(start, end, type): pk for pk, start, end, type in earlier}
        Mention.objects.filter(pk__in=[had[span] for span in had.keys() - wanted]).update(
            vanished=True
        )
        new = [
            Mention(project=project, document=document, type=type, origin=Origin.DETECTOR).place(
                text, start, end
            )
            for start, end, type in sorted(wanted - had.keys())
        ]
        return len(Mention.objects.bulk_create(new))
