from django.conf import settings
from django.db import models
from django.utils import timezone

from annotations.models.projects import Project


class Job(models.Model):
    """Work for a worker. This row is the truth; a message only wakes the worker."""

    class Status(models.TextChoices):
        QUEUED = "queued"
        RUNNING = "running"
        DONE = "done"
        FAILED = "failed"

    kind = models.CharField(max_length=30)
    project = models.ForeignKey(Project, models.CASCADE, null=True, related_name="jobs")
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+")
    arguments = models.JSONField(default=dict)
    # The handler's own record of how far it got and what it found, saved after each step.
    result = models.JSONField(default=dict)
    status = models.CharField(max_length=10, choices=Status, default=Status.QUEUED)
    error = models.TextField(blank=True)
    stage = models.CharField(max_length=200, blank=True)
    done = models.BigIntegerField(default=0)
    total = models.BigIntegerField(default=0)

    queue = models.CharField(max_length=10)
    # Jobs that share a lane run one at a time.
    lane = models.CharField(max_length=100)
    # The lowest runs next: see services.jobs.turn.
    turn = models.BigIntegerField(default=0)
    not_before = models.DateTimeField(default=timezone.now)
    claims = models.PositiveIntegerField(default=0)
    lease_until = models.DateTimeField(null=True)
    interruptions = models.PositiveIntegerField(default=0)
    created_at = models.DateTimeField(auto_now_add=True)
    finished_at = models.DateTimeField(null=True)

    class Meta:
        ordering = ["-pk"]
        indexes = [models.Index(fields=["status", "queue", "turn"]), models.Index(fields=["lane"])]
        constraints = [
            models.UniqueConstraint(
                fields=["lane"], condition=models.Q(status="running"), name="one_job_in_a_lane"
            )
        ]

    @property
    def active(self) -> bool:
        return self.status in (self.Status.QUEUED, self.Status.RUNNING)


class JobFile(models.Model):
    """An upload for a job or a download from it, kept where every worker can reach it."""

    job = models.ForeignKey(Job, models.CASCADE, related_name="files")
    name = models.CharField(max_length=1000)
    content = models.BinaryField()


class Heartbeat(models.Model):
    """When a worker, or beat, was last known to be alive."""

    name = models.CharField(max_length=300, primary_key=True)
    serves = models.CharField(max_length=100)
    seen_at = models.DateTimeField()
