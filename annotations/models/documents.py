from django.conf import settings
from django.db import models

from annotations.models.projects import Project


class Document(models.Model):
    """A file of the edition. Its bytes and text are in its versions, which keeps lists quick."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="documents")
    path = models.CharField(max_length=1000)
    title = models.TextField(blank=True)
    format = models.CharField(max_length=10)
    current = models.ForeignKey("DocumentVersion", models.SET_NULL, null=True, related_name="+")
    # Dates are in the form of linking.records, and empty when unknown.
    date = models.CharField(max_length=20, blank=True)
    date_end = models.CharField(max_length=20, blank=True)
    year = models.IntegerField(null=True)
    date_source = models.CharField(max_length=300, blank=True)
    # A date that a lead or a metadata file gave outlives a re-import.
    date_fixed = models.BooleanField(default=False)
    correspondents = models.JSONField(default=list)
    detected = models.BooleanField(default=False)
    complete = models.BooleanField(default=False)
    assignee = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.SET_NULL, null=True, blank=True, related_name="+"
    )

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "path"], name="one_path")]

    def __str__(self) -> str:
        return self.title or self.path


class DocumentVersion(models.Model):
    """The bytes as uploaded, never changed. Mentions point into the current version's text."""

    document = models.ForeignKey(Document, models.CASCADE, related_name="versions")
    number = models.PositiveIntegerField()
    sha256 = models.CharField(max_length=64)
    length = models.PositiveIntegerField()
    created_at = models.DateTimeField(auto_now_add=True)
    # False while the names of a long file are being stored, so that an import can resume.
    finished = models.BooleanField(default=True)
    text = models.TextField()
    blocks = models.JSONField(default=list)
    content = models.BinaryField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["document", "number"], name="one_version")]
