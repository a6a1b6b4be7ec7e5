"""The models that a worker or a command holds in memory. The web process never imports this."""

from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from uuid import UUID

from django.conf import settings
from django.db.models import Q

from annotations.models import Decision, EntityChange, Job, Project
from annotations.services import corpus, versions
from annotations.services.jobs import Again
from annotations.services.knowledge import knowledge_base, vectors
from linking import records
from linking.dense.build import build_vectors
from linking.linker import Linker
from linking.progress import Progress
from linking.ranking.memory import Memory
from linking.ranking.model import Model

VECTORS_PER_STEP = 8192


def linker(*, store: bool = True) -> Linker:
    """Until the knowledge base has vectors, it links by name alone and needs no encoder.

    With `store`, mention vectors are kept on disk, so that nothing is encoded twice.
    """
    state = vectors()
    cache = settings.DELICATE_HOME / "cache" if store else None
    return _linker(settings.DELICATE_KB, state.identity if state.done else None, cache)


@lru_cache(maxsize=1)
def _linker(kb_path: Path, identity: str | None, cache: Path | None) -> Linker:
    if identity is None:
        return Linker(knowledge_base())
    from linking.dense.retriever import DenseRetriever

    return Linker(knowledge_base(), DenseRetriever(kb_path, settings.DELICATE_ENCODER, cache))


def vectors_job(job: Job, progress: Progress) -> Again | None:
    finished = build_vectors(
        knowledge_base(), settings.DELICATE_ENCODER, progress, limit=VECTORS_PER_STEP
    )
    return None if finished else Again()


def model(project: Project) -> Model:
    return versions.ranker(project)


@dataclass
class _Recollection:
    """A project's memory, and enough to tell what has changed since it was last refreshed."""

    memory: Memory = field(default_factory=Memory)
    batch: int = 0
    documents: dict[int, tuple[object, ...]] = field(default_factory=dict)
    register: set[records.Entity] = field(default_factory=set)


@lru_cache(maxsize=3)
def _recollection(project: int, epoch: UUID) -> _Recollection:
    return _Recollection()


def memory(project: Project) -> Memory:
    """The project's decisions as of now. Only documents that have changed are read again."""
    held = _recollection(project.pk, project.epoch)
    batch = corpus.last_batch(project)
    stamps = corpus.with_decisions(project).values_list("pk", "current", "date", "date_end")
    documents = {pk: tuple(stamp) for pk, *stamp in stamps}
    changed = {pk for pk, stamp in documents.items() if held.documents.get(pk) != stamp}
    if held.batch and batch != held.batch:
        changed |= _touched(project, held.batch)
    if changed or batch != held.batch or not held.register:
        register = set(corpus.register(project))
        held.memory.register(sorted(register - held.register, key=lambda entity: entity.id))
        held.register = register
    for loaded in corpus.load(project.documents.filter(pk__in=changed)):
        held.memory.update(loaded.record)
    held.batch, held.documents = batch, documents
    return held.memory


def _touched(project: Project, after: int) -> set[int]:
    """The documents in which a decision, or an edit of the register, has changed an answer."""
    since = Q(batch__project=project, batch__gt=after)
    edits = EntityChange.objects.filter(since)
    edited = Q(entity__in=edits.values("entity")) | Q(entity__in=edits.values("target"))
    return {
        *Decision.objects.filter(since).values_list("mention__document", flat=True),
        *project.mentions.filter(edited).values_list("document", flat=True),
    }
