from django.core.validators import URLValidator
from django.db import models


class Authority(models.Model):
    """A Reconciliation API service that the operator has added, such as the GND."""

    name = models.CharField(
        max_length=60, blank=True, help_text="Short, for editors. Empty for the service's own."
    )
    address = models.CharField(
        max_length=500,
        unique=True,
        validators=[URLValidator(["http", "https"])],
        help_text="The one that you would give OpenRefine.",
    )
    enabled = models.BooleanField(default=False)
    # What the service said of itself when it was switched on: see authorities.protocol.Manifest.
    manifest = models.JSONField(default=dict, editable=False)

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return self.name
