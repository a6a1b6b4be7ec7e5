from django.conf import settings
from django.db import models
from django.utils import timezone

from annotations.models.decisions import Batch
from annotations.models.projects import Project


class DeskAction(models.Model):
    """One thing that an editor did at the desk: an entry of their undo stack.

    Answers live in the history. This adds where they were given, and the actions that it omits.
    """

    class Kind(models.TextChoices):
        ANSWER = "answer"
        SKIP = "skip"
        UNSKIP = "unskip"
        COMPLETE = "complete"
        INCOMPLETE = "incomplete"

    project = models.ForeignKey(Project, models.CASCADE, related_name="desk_actions")
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    kind = models.CharField(max_length=10, choices=Kind, default=Kind.ANSWER)
    batch = models.OneToOneField(Batch, models.CASCADE, null=True, related_name="desk_action")
    # For a skip, the mentions' pks or a group's key. For a mark of completeness, the document's pk.
    items = models.JSONField(default=list)
    summary = models.TextField()
    # The page that showed it, below the desk's root and without the filters.
    address = models.TextField()
    # A request that is sent twice counts once.
    token = models.CharField(max_length=64, null=True, unique=True)
    undone = models.BooleanField(default=False)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        indexes = [
            models.Index(fields=["project", "user", "created_at"]),
            models.Index(fields=["project", "user", "kind", "created_at"]),
        ]
