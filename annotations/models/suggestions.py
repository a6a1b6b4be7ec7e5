from pathlib import Path

from django.conf import settings
from django.db import models

from annotations.models.mentions import Mention
from annotations.models.projects import Project
from linking.files import replacing


class ModelVersion(models.Model):
    """The outcome of one training run. With none active, the shipped model serves."""

    class Kind(models.TextChoices):
        RANKER = "ranker", "Re-ranker"
        TAGGER = "tagger", "Name detector"

    project = models.ForeignKey(Project, models.CASCADE, related_name="model_versions")
    kind = models.CharField(max_length=10, choices=Kind)
    number = models.PositiveIntegerField()
    # Empty when there was too little to learn from.
    file = models.CharField(max_length=100, blank=True)
    active = models.BooleanField(default=False)
    reason = models.TextField()
    metrics = models.JSONField(default=dict)
    # The last batch that training saw.
    batch = models.BigIntegerField(default=0)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-pk"]
        constraints = [
            models.UniqueConstraint(fields=["project", "kind", "number"], name="one_model_number"),
            models.UniqueConstraint(
                fields=["project", "kind"], condition=models.Q(active=True), name="one_active_model"
            ),
        ]

    @property
    def path(self) -> Path:
        """The model's file in this home. Another machine's is copied from the database."""
        path = Path(settings.DELICATE_HOME) / "models" / self.file
        if self.file and not path.exists() and (stored := getattr(self, "stored", None)):
            with replacing(path) as draft:
                draft.write_bytes(stored.content)
        return path


class Suggestion(models.Model):
    """What the model said. Derived data: read it through services.suggestions."""

    mention = models.OneToOneField(Mention, models.CASCADE, primary_key=True)
    model = models.ForeignKey(ModelVersion, models.SET_NULL, null=True, related_name="+")
    provisional = models.BooleanField(default=True)
    # The last batch that the model's memory held.
    batch = models.BigIntegerField(default=0)
    none = models.FloatField()
    candidates = models.JSONField()
