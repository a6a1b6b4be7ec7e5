"""Retraining all that learns from a project."""

from annotations.models import Job, Project
from annotations.services.jobs import jobs, kinds
from annotations.services.jobs.jobs import Again
from annotations.services.learning import engine
from annotations.services.learning.tagger_training import retrain_tagger
from annotations.services.suggestions import corpus, versions
from annotations.services.suggestions.versions import Kind
from linking.progress import Progress, silent
from linking.ranking.model import Model
from linking.training import retraining as ranker_training


def retrain(project: Project, progress: Progress = silent, search: bool = False) -> list[str]:
    """Train the re-ranker and the detector, and say what became of each."""
    outcomes = [retrain_ranker(project, progress, search), retrain_tagger(project, progress)]
    _retire_outdated(project)
    return outcomes


def _retire_outdated(project: Project) -> None:
    """Those that no new model has replaced. Their records and files stay."""
    for version in versions.outdated(project):
        versions.activate(None, project, Kind(version.kind), None)


@jobs.handles(kinds.Retrain)
def run_job(job: Job, given: kinds.Retrain, progress: Progress) -> Again | None:
    assert job.project
    if "ranker" not in job.result:
        job.result["ranker"] = retrain_ranker(job.project, progress, given.search)
        return Again()
    job.result["tagger"] = retrain_tagger(job.project, progress)
    _retire_outdated(job.project)
    return None


def retrain_ranker(project: Project, progress: Progress = silent, search: bool = False) -> str:
    batch = corpus.last_batch(project)
    documents = corpus.decided_documents(project)
    if not any(mention.answer for document in documents for mention in document.mentions):
        return "Re-ranker: there are no decisions to learn from yet."
    active = versions.to_beat(project, Kind.RANKER, lambda v: Model.load(v.path)) or Model.base()
    result = ranker_training.train(
        engine.linker(),
        documents,
        corpus.register(project),
        active,
        search=search,
        progress=progress,
    )
    version = versions.add(
        project,
        Kind.RANKER,
        result.model.save,
        reason=result.reason,
        metrics=result.metrics,
        batch=batch,
    )
    return versions.conclude(version, result.promoted)
