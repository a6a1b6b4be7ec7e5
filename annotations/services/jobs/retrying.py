"""Trying a failed job again."""

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from annotations.models import Job, Project, Role
from annotations.services.jobs import jobs, kinds


def retriable(project: Project, role: Role) -> QuerySet[Job]:
    """Only a lead may repeat a job that runs in somebody's name."""
    ours = Job.objects.filter(Q(project=project) | Q(project=None, kind=kinds.Vectors.name))
    return ours if role.covers(Role.LEAD) else ours.filter(user=None)


def try_again(job: Job) -> None:
    """Queue it again. It goes on from its last step, and a second click does nothing."""
    Job.objects.filter(pk=job.pk, status=Job.Status.FAILED).update(
        status=Job.Status.QUEUED,
        error="",
        finished_at=None,
        interruptions=0,
        not_before=timezone.now(),
        turn=jobs.turn(jobs.HEAD_START_SECONDS),
    )
    transaction.on_commit(lambda: jobs.wake(job.queue))
