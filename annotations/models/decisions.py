from django.conf import settings
from django.db import models
from django.utils import timezone

from annotations.models.mentions import Mention, State, Status
from annotations.models.projects import Project
from annotations.models.register import Entity


class Batch(models.Model):
    """One action: a key pressed, a group accepted, a file imported."""

    class Kind(models.TextChoices):
        REVIEW = "review"
        MARK = "mark"
        IMPORT = "import"
        AUTOMATIC = "automatic"
        REGISTER = "register"
        UNDO = "undo"

    project = models.ForeignKey(Project, models.CASCADE, related_name="batches")
    kind = models.CharField(max_length=10, choices=Kind)
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+")
    # Kept when the account is deleted.
    username = models.CharField(max_length=150, blank=True)
    note = models.TextField(blank=True)
    # Chosen by the client, so that a request sent twice counts once.
    token = models.CharField(max_length=64, null=True)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "token"], name="one_token")]
        indexes = [
            models.Index(fields=["project", "user", "created_at"]),
            models.Index(fields=["project", "user", "id"]),
        ]


class Decision(models.Model):
    """One answer given to a mention. Append-only: an undo is a new row."""

    batch = models.ForeignKey(Batch, models.CASCADE, related_name="decisions")
    mention = models.ForeignKey(Mention, models.CASCADE, related_name="decisions")
    state = models.CharField(max_length=16, choices=State)
    status = models.CharField(max_length=10, choices=Status, blank=True)
    entity = models.ForeignKey(Entity, models.RESTRICT, null=True, related_name="+")
    # The entity's QID at the time, which a later edit or a merge in Wikidata leaves as it was.
    qid = models.CharField(max_length=16, blank=True)
    rejected = models.JSONField(default=list)
    comment = models.TextField(blank=True)
    # The candidates on offer, best first, as [key, probability].
    shown = models.JSONField(default=list)
    # Whether the answer was the first candidate; null when the question does not arise.
    agreed = models.BooleanField(null=True)
    # For a name that was added, mended or retyped: {"before": span or null, "after": span}.
    span = models.JSONField(null=True)
    previous = models.ForeignKey("self", models.RESTRICT, null=True, related_name="+")
    undoes = models.OneToOneField("self", models.RESTRICT, null=True, related_name="undone_by")

    class Meta:
        indexes = [models.Index(fields=["entity", "batch"])]
