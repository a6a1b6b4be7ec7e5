"""What beat sees to: work that is due, however the call for it was lost."""

from datetime import timedelta

from django.contrib.sessions.models import Session
from django.db.models import Q
from django.utils import timezone

from annotations.models import Decision, Heartbeat, Job, Project
from annotations.models.projects import ARRIVING
from annotations.services.database import project_tables
from annotations.services.jobs import jobs, kinds, runner
from annotations.services.knowledge import sharing
from annotations.services.learning import tagger_training
from annotations.services.search import indexing
from annotations.services.suggestions import corpus, freshness, versions
from annotations.services.team import team_statistics

# After a failure, beat leaves the same work alone for this long. A person may ask again at once.
PAUSE_AFTER_FAILURE = timedelta(minutes=5)
KEEP_JOBS = timedelta(days=30)
KEEP_ROUTINE_JOBS = timedelta(hours=1)
ABANDONED_AFTER = timedelta(days=1)
ROUTINE = [name for name, kind in kinds.KINDS.items() if kind.routine]
SUGGESTING = (kinds.Suggest, kinds.Score, kinds.ScoreRegister)
# In a large project, retraining also waits until the new decisions are this share of the old.
RETRAIN_GROWTH = 0.05


def wake_workers() -> None:
    runner.requeue_expired()
    for queue in kinds.QUEUES:
        runner.wake_if_due(queue)


def schedule() -> None:
    sharing.maintain()
    if sharing.vectors_are_due() and _free(None, kinds.Vectors):
        jobs.enqueue(kinds.Vectors())
    for project in Project.objects.all():
        team_statistics.catch_up(project)
        if _free(project, kinds.IndexText) and indexing.is_behind(project):
            jobs.enqueue(kinds.IndexText(), project)
        if _free(project, *SUGGESTING) and freshness.is_behind(project):
            jobs.enqueue(kinds.Suggest(), project)
        if _free(project, kinds.Retrain, kinds.Import) and retraining_is_due(project):
            jobs.enqueue(kinds.Retrain(), project)


def new_decisions(project: Project) -> int:
    """Answers given or taken back since the re-ranker was last trained."""
    last = versions.latest(project, versions.Kind.RANKER)
    since = Decision.objects.filter(batch__project=project, batch__gt=last.batch if last else 0)
    answers = Q(status__in=corpus.TRAINING) | Q(undoes__status__in=corpus.TRAINING)
    return since.filter(answers, Q(entity__isnull=False) | Q(state__in=["nil", "open"])).count()


def decisions_needed(project: Project) -> int:
    last = versions.latest(project, versions.Kind.RANKER)
    learned = last.metrics.get("decisions", 0) if last else 0
    return max(project.retrain_after, round(RETRAIN_GROWTH * learned))


def retraining_is_due(project: Project) -> bool:
    if versions.outdated(project):
        return True
    return project.retrain_after > 0 and (
        tagger_training.is_due(project) or _has_new_answers(project)
    )


def _has_new_answers(project: Project) -> bool:
    return (
        new_decisions(project) >= decisions_needed(project)
        and project.mentions.filter(
            status__in=corpus.TRAINING, state__in=["linked", "nil"]
        ).exists()
    )


def _free(project: Project | None, *others: type[kinds.Kind]) -> bool:
    failed = Q(status=Job.Status.FAILED, finished_at__gt=timezone.now() - PAUSE_AFTER_FAILURE)
    return not Job.objects.filter(
        Q(finished_at=None) | failed, project=project, kind__in=[kind.name for kind in others]
    ).exists()


def prune() -> None:
    now = timezone.now()
    Job.objects.filter(finished_at__lt=now - KEEP_JOBS).delete()
    Job.objects.filter(finished_at__lt=now - KEEP_ROUTINE_JOBS, kind__in=ROUTINE).delete()
    Heartbeat.objects.filter(seen_at__lt=now - KEEP_JOBS).delete()
    # What remains of an archive whose import was killed.
    abandoned = Project.with_arriving.filter(slug__startswith=ARRIVING)
    for project in abandoned.filter(created_at__lt=now - ABANDONED_AFTER):
        project_tables.delete(project)
    Session.objects.filter(expire_date__lt=now).delete()
