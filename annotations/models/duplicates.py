from django.db import models

from annotations.models.projects import Project
from annotations.models.register import Entity


class KeptApart(models.Model):
    """A person has concluded that two like entries are not one. `first` is the older."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="kept_apart")
    first = models.ForeignKey(Entity, models.CASCADE, related_name="+")
    second = models.ForeignKey(Entity, models.CASCADE, related_name="+")
    username = models.CharField(max_length=150, blank=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["first", "second"], name="one_kept_apart")]
