from django.conf import settings
from django.db import models
from django.utils import timezone

from annotations.models.history import HistoryRow, where_set
from annotations.models.limits import MAX_COMMENT
from annotations.models.mentions import Mention, State, Status
from annotations.models.projects import Project
from annotations.models.register import Entity, EntityChange


class Batches(models.QuerySet["Batch"]):
    def standing(self) -> "Batches":
        """Those of which something has not been undone: a decision, where they hold any."""
        decisions = Decision.objects.filter(batch=models.OuterRef("pk"))
        changes = EntityChange.objects.filter(batch=models.OuterRef("pk"), undone=False)
        only_changes = models.Exists(changes) & ~models.Exists(decisions)
        return self.filter(models.Exists(decisions.filter(undone=False)) | only_changes)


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
    # A large undo is made in steps. Each later one names the first.
    part_of = models.ForeignKey("self", models.CASCADE, null=True, db_index=False, related_name="+")

    objects = Batches.as_manager()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "token"], name="one_token")]
        indexes = [
            models.Index(fields=["project", "user", "created_at"]),
            models.Index(fields=["project", "user", "id"]),
            where_set("part_of", "batch_parts"),
        ]


class Decision(HistoryRow):
    """One answer given to a mention."""

    batch = models.ForeignKey(Batch, models.CASCADE, related_name="decisions")
    mention = models.ForeignKey(Mention, models.CASCADE, related_name="decisions")
    # Empty in a reversal that left the mention as it was.
    state = models.CharField(max_length=16, choices=State, blank=True)
    # Who gave the answer. A mended span or a split carries on the answer of its `source`.
    author = models.CharField(max_length=150, blank=True)
    source = models.ForeignKey("self", models.RESTRICT, null=True, db_index=False, related_name="+")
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

    class Meta:
        indexes = [
            models.Index(fields=["entity", "batch"]),
            where_set("undoes", "decision_reversals"),
            where_set("source", "decision_carriers"),
        ]


class Reply(models.Model):
    """What became of a question: words, or else the action that answered its mentions."""

    question = models.ForeignKey(Batch, models.CASCADE, related_name="replies")
    answer = models.ForeignKey(Batch, models.CASCADE, null=True, related_name="+")
    username = models.CharField(max_length=150, blank=True)
    text = models.TextField(max_length=MAX_COMMENT, blank=True)
    created_at = models.DateTimeField(default=timezone.now)
    # Whether the asker has been shown it.
    seen = models.BooleanField(default=False)
