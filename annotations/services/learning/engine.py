"""The models that a worker or a command holds in memory. The web process never imports this."""

from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from uuid import UUID

from django.conf import settings
from django.db.models import Q

from annotations.models import Decision, EntityChange, Job, Project
from annotations.services.jobs import jobs, kinds
from annotations.services.jobs.jobs import Again
from annotations.services.knowledge import sharing
from annotations.services.knowledge.base import knowledge_base, vectors
from annotations.services.suggestions import corpus
from linking.candidates.memory import Memory
from linking.linker import Linker
from linking.progress import Progress


def linker(*, store: bool = True) -> Linker:
    """Until the knowledge base has vectors, it links by name alone and needs no encoder.

    With `store`, mention vectors are kept on disk, so that nothing is encoded twice.
    """
    sharing.prepare_for_linking()
    state = vectors()
    cache = settings.DELICATE_HOME / "cache" if store else None
    return _linker(settings.DELICATE_KB, state.identity if state.done else None, cache)


@lru_cache(maxsize=1)
def _linker(kb_path: Path, identity: str | None, cache: Path | None) -> Linker:
    if identity is None:
        return Linker(knowledge_base())
    from linking.dense.retriever import DenseRetriever

    return Linker(knowledge_base(), DenseRetriever(kb_path, settings.DELICATE_ENCODER, cache))


@jobs.handles(kinds.Vectors)
def vectors_job(job: Job, _: kinds.Vectors, progress: Progress) -> Again | None:
    return None if sharing.encode(progress) else Again()


@dataclass
class _CachedMemory:
    """A project's memory, and enough to tell what has changed since it was last refreshed."""

    memory: Memory = field(default_factory=Memory)
    batch: int = 0
    documents: dict[int, tuple[str, ...]] = field(default_factory=dict)


@lru_cache(maxsize=3)
def _cached_memory(project: int, epoch: UUID) -> _CachedMemory:
    return _CachedMemory()


def memory(project: Project) -> Memory:
    """The project's decisions as of now. Only documents that have changed are read again."""
    held = _cached_memory(project.pk, project.epoch)
    batch = corpus.last_batch(project)
    register = {entity.id: entity for entity in corpus.register(project)}
    known = held.memory.register
    known.remove(known.entries.keys() - register.keys())
    known.add([new for id, new in sorted(register.items()) if known.entries.get(id) is not new])
    decided = corpus.with_decisions(project)
    stamps = decided.values_list("pk", "current", "date", "date_end", "title", "correspondents")
    documents = {pk: tuple(map(str, stamp)) for pk, *stamp in stamps}
    # A document also leaves the list, when a new version has lost all its decided names.
    changed = {pk for pk, _ in documents.items() ^ held.documents.items()}
    if held.batch and batch != held.batch:
        changed |= _touched(project, held.batch)
    for loaded in corpus.load_pks(sorted(changed)):
        held.memory.update(loaded.record)
    held.batch, held.documents = batch, documents
    return held.memory


def _touched(project: Project, after: int) -> set[int]:
    """The documents in which a decision, or an edit of the register, has changed an answer."""
    since = Q(batch__project=project, batch__gt=after)
    edited = corpus.edited_mentions(EntityChange.objects.filter(since))
    return {
        *Decision.objects.filter(since).values_list("mention__document", flat=True),
        *edited.values_list("document", flat=True),
    }
