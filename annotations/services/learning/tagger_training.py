"""Training a project's tagger on its complete documents."""

import hashlib

from annotations.models import Project
from annotations.services.documents.documents import COMPLETE
from annotations.services.knowledge.base import knowledge_base
from annotations.services.learning import detecting
from annotations.services.suggestions import corpus, versions
from annotations.services.suggestions.versions import Kind
from linking.detection import training
from linking.detection.tagger import Tagger
from linking.progress import Progress, silent

# Retraining is due when the complete documents have grown, or shrunk, by this many and this share.
LEAST_CHANGE, LEAST_GROWTH = 5, 0.1


def is_due(project: Project) -> bool:
    """Tagged documents teach the detector even if none of their names has a link."""
    last = versions.latest(project, Kind.TAGGER)
    learned = last.metrics.get("documents", 0) if last else 0
    change = abs(project.documents.filter(COMPLETE).count() - learned)
    return change >= max(LEAST_CHANGE, LEAST_GROWTH * learned)


def retrain_tagger(project: Project, progress: Progress = silent) -> str:
    batch = corpus.last_batch(project)
    active = versions.to_beat(project, Kind.TAGGER, lambda v: Tagger.load(v.path))
    detecting.assess_all(project, progress, again=True)
    documents = list(detecting.texts(project, project.documents.filter(COMPLETE)).values())
    last = versions.latest(project, Kind.TAGGER)
    if not documents and not last:
        return "Name detector: there are no complete documents to learn from yet."
    register = detecting.listed_entries(project)
    spans = [
        (d.id, len(d.text), d.skipped, [(m.start, m.end, m.type) for m in d.mentions])
        for d in documents
    ]
    names = [(entry.label, entry.aliases, entry.types) for entry in register]
    digest = hashlib.sha256(repr((spans, names)).encode()).hexdigest()
    usable = last and (not last.file or (last.path.exists() and not versions.is_outdated(last)))
    if last and usable and last.metrics.get("digest") == digest:
        return "Name detector: the complete documents are as they were when it was last trained."
    result = training.retrain(
        documents, active or Tagger.shipped(), knowledge_base(), progress, register
    )
    version = versions.add(
        project,
        Kind.TAGGER,
        result.tagger.save if result.tagger else None,
        reason=result.reason,
        metrics=result.metrics | {"digest": digest},
        batch=batch,
    )
    if active and not result.tagger:
        # What it learned came from documents that no longer count as complete.
        versions.activate(None, project, Kind.TAGGER, None)
    return versions.conclude(version, result.promoted)
