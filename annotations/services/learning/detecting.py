"""Proposing names that nobody has marked, and judging which documents have all theirs tagged."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from django.db.models import Count, Q, QuerySet

from annotations.models import Document, Job, Mention, Origin, Project, State
from annotations.models.documents import Tagging
from annotations.services.documents import documents, languages
from annotations.services.documents.documents import TAGS, UNTOUCHED
from annotations.services.history import history
from annotations.services.jobs import jobs, kinds
from annotations.services.jobs.jobs import Again
from annotations.services.knowledge.base import knowledge_base
from annotations.services.suggestions import corpus, freshness, versions
from annotations.services.suggestions.freshness import unsearched
from linking import records
from linking.detection import completeness
from linking.detection.detectors import Detector, detect, load_detector
from linking.detection.tokens import joined_lines
from linking.language import identify
from linking.progress import Progress, silent
from linking.text import Taken

CHARACTERS_PER_STEP = 400_000
# Tagging is judged on more at once, since an edition's conventions show only across documents.
CHARACTERS_PER_ASSESSMENT = 1_500_000


@lru_cache(maxsize=2)
def _detector(setting: str, tagger: Path | None) -> Detector:
    return load_detector(setting, tagger)


def _tagger_file(project: Project) -> Path | None:
    version = versions.active(project, versions.Kind.TAGGER)
    return version.path if version else None


def find(
    project: Project | None, texts: Sequence[records.Document], progress: Progress = silent
) -> list[tuple[records.Mention, ...]]:
    """For each text, the names that overlap none of its mentions. Nothing is stored."""
    if project is None:
        return detect(_detector("", None), texts, {}, knowledge_base(), progress)
    detector = _detector(project.detector, _tagger_file(project))
    texts = [_in_language(project, text) for text in texts]
    known, register = _known_names(project), listed_entries(project)
    return detect(detector, texts, known, knowledge_base(), progress, register)


def _in_language(project: Project, text: records.Document) -> records.Document:
    """A text too short to show its language is in the project's."""
    return replace(text, language=text.language or identify(text.text) or project.language)


def _known_names(project: Project) -> dict[str, str]:
    """Each name that people have marked more often than refused, with its commonest type."""
    touched = project.mentions.exclude(UNTOUCHED)
    refused = Counter(touched.filter(state=State.NOT_NAME).values_list("surface", flat=True))
    names = touched.exclude(state=State.NOT_NAME).exclude(type="").values_list("surface", "type")
    rows = names.annotate(uses=Count("pk")).order_by("uses", "type")
    return {surface: type for surface, type, uses in rows if uses > refused[surface]}


def listed_entries(project: Project) -> list[records.Entity]:
    """An entry that was made for a mention adds nothing to what that mention teaches."""
    return [entry for entry in corpus.register(project) if entry.listed]


def texts(
    project: Project, chosen: QuerySet[Document], only: Q = ~UNTOUCHED
) -> dict[int, records.Document]:
    """These documents by pk, as the detector reads them, with only some of their mentions."""
    plain = set(chosen.filter(format="text").values_list("pk", flat=True))
    kept = set(Mention.objects.filter(only, document__in=chosen).values_list("pk", flat=True))
    found = {}
    for pk, record, pks in corpus.load(chosen):
        mentions = tuple(m for m, pk in zip(record.mentions, pks, strict=True) if pk in kept)
        text = joined_lines(record.text) if pk in plain else record.text
        found[pk] = _in_language(project, replace(record, text=text, mentions=mentions))
    return found


def _batches(chosen: QuerySet[Document], characters: int) -> Iterator[dict[int, int]]:
    """The pks of some documents, each with that of its present version."""
    batch, size = {}, 0
    for pk, version, length in chosen.order_by("pk").values_list(
        "pk", "current", "current__length"
    ):
        batch[pk] = version
        if (size := size + (length or 0)) >= characters or len(batch) == 1000:
            yield batch
            batch, size = {}, 0
    if batch:
        yield batch


def _unassessed(project: Project, again: bool = False) -> QuerySet[Document]:
    """Untagged documents are settled here and now, and those that have tags are returned.

    With `again`, those judged half-tagged are too: a table may have added their other names.
    """
    judged = project.documents.filter(tagging_fixed=False).exclude(current__finished=False)
    tagged = Q(pk__in=project.mentions.filter(TAGS).values("document"))
    if project.documents.filter(tagging="").exists():
        languages.follow_texts(project)
        judged.filter(~tagged, tagging="").update(tagging=Tagging.NONE)
    settled = [Tagging.FULL] if again else [Tagging.FULL, Tagging.PARTIAL]
    return judged.filter(tagged).exclude(tagging__in=settled)


def assess_all(project: Project, progress: Progress = silent, again: bool = False) -> None:
    waiting = _unassessed(project, again)
    total, done = waiting.count(), 0
    for batch in _batches(waiting, CHARACTERS_PER_ASSESSMENT):
        progress("Checking tagged documents", done, total)
        _assess(project, batch)
        done += len(batch)


def _assess(project: Project, batch: dict[int, int]) -> None:
    """Always by the light tagger, whose probabilities are calibrated."""
    tagged = texts(project, project.documents.filter(pk__in=batch), TAGS)
    bare = [replace(text, mentions=()) for text in tagged.values()]
    tagger = _detector("", _tagger_file(project))
    found = detect(tagger, bare, {}, knowledge_base(), register=listed_entries(project))
    earlier = Counter(project.documents.exclude(pk__in=batch).values_list("tagging", flat=True))
    verdicts = completeness.fully_tagged(
        list(tagged.values()), found, earlier[Tagging.FULL], earlier[Tagging.PARTIAL]
    )
    present = {
        tagging: [batch[pk] for pk, full in zip(tagged, verdicts, strict=True) if full == wanted]
        for tagging, wanted in ((Tagging.FULL, True), (Tagging.PARTIAL, False))
    }
    with project.locked():
        for tagging, read in present.items():
            unchanged = project.documents.filter(current__in=read, tagging_fixed=False)
            documents.put_tagging(unchanged, tagging)


def detect_all(project: Project, progress: Progress = silent) -> int:
    assess_all(project, progress)
    total, found = _unsearched(project).count(), 0
    while left := _unsearched(project).count():
        progress("Finding names", total - left, total)
        found += _detect_batch(project)
    return found


def _unsearched(project: Project) -> QuerySet[Document]:
    unsearched(project).filter(tagging=Tagging.FULL).update(detected=True)
    return unsearched(project)


@jobs.handles(kinds.Detect)
def run_job(job: Job, _: kinds.Detect, progress: Progress) -> Again | None:
    assert job.project
    if batch := next(_batches(_unassessed(job.project), CHARACTERS_PER_ASSESSMENT), None):
        _assess(job.project, batch)
        return Again()
    left = _unsearched(job.project).count()
    total = max(job.total, left)
    progress("", total - left, total)
    if not left:
        return None
    _detect_batch(job.project)
    jobs.enqueue(kinds.Suggest(), job.project)
    return Again()


def _detect_batch(project: Project) -> int:
    batch = next(_batches(unsearched(project), CHARACTERS_PER_STEP), {})
    chosen = project.documents.filter(pk__in=batch)
    # Read before the texts, so that a version which arrives in between is noticed.
    rows, loaded = chosen.select_related("current").in_bulk(), texts(project, chosen)
    found = find(project, list(loaded.values()))
    return sum(
        _store_proposals(project, rows[pk], text, names)
        for (pk, text), names in zip(loaded.items(), found, strict=True)
    )


def _store_proposals(
    project: Project, document: Document, text: records.Document, names: Sequence[records.Mention]
) -> int:
    """Replace a document's untouched proposals. Spans that could not be exported are dropped."""
    assert document.current
    if names:
        refusal = documents.span_check(document)
        names = [name for name in names if not refusal(name.start, name.end)]
    with project.locked():
        unchanged = project.documents.filter(pk=document.pk, current=document.current_id)
        if not unchanged.exclude(documents.COMPLETE).update(detected=True):
            return 0
        # The detector has not seen what editors have refused, or have marked meanwhile.
        touched = set(document.mentions.exclude(UNTOUCHED).values_list("start", "end"))
        taken = Taken(text.text, touched - {(m.start, m.end) for m in text.mentions})
        wanted = {(n.start, n.end): n for n in names if not taken.overlaps(n.start, n.end)}
        had = {(m.start, m.end): m for m in document.mentions.filter(UNTOUCHED)}
        withdrawn = [had[span].pk for span in had.keys() - wanted.keys()]
        Mention.objects.filter(pk__in=withdrawn).update(vanished=True)
        kept: list[Mention] = []
        new: list[Mention] = []
        retyped = []
        for span, name in sorted(wanted.items()):
            mention = had.get(span) or Mention(
                project=project, document=document, origin=Origin.DETECTOR, type=name.type
            ).place(document.current.text, *span)
            # Other people's detectors give no calibrated probability.
            mention.name_probability = None if project.detector else name.confidence
            if mention.type != name.type:
                mention.type = name.type
                retyped.append(mention)
            (kept if mention.pk else new).append(mention)
        history.save_fields(kept, ["type", "name_probability"])
        freshness.mark_each_stale(retyped)
        return len(Mention.objects.bulk_create(new))
