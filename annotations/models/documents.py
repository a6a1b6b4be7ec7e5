from django.conf import settings
from django.db import models

from annotations.models.projects import Project


class Tagging(models.TextChoices):
    NONE = "none", "No names tagged"
    PARTIAL = "partial", "Partly tagged"
    FULL = "full", "Fully tagged"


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
    # For plain text, which has no date of its own: a table's [start, end, source].
    table_date = models.JSONField(null=True)
    language = models.CharField(max_length=12, blank=True)
    # Each item of these three is an entry's key, or else a name. Correspondents are the senders
    # and the addressees; places are where it was written.
    correspondents = models.JSONField(default=list)
    senders = models.JSONField(default=list)
    places = models.JSONField(default=list)
    # What they are resolved from: the header's [role, name, pointers].
    header_names = models.JSONField(default=list)
    # Empty until assessed. A value that a lead set outlives a re-import.
    tagging = models.CharField(max_length=8, choices=Tagging, blank=True)
    tagging_fixed = models.BooleanField(default=False)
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
    # The [start, end] ranges of each kind of part, such as note[@type="editorial"].
    parts = models.JSONField(default=dict)
    # The ranges of the parts that the encoding profile leaves out, merged and in order.
    unannotated = models.JSONField(default=list)
    # The ranges in which the markup may have no room for a tag. Null when unknown.
    unsafe = models.JSONField(null=True)
    # Stored by a release that resolved pointers differently, and not yet read again.
    outdated = models.BooleanField(default=False)
    content = models.BinaryField()
    # An unchanged export of this version, if that is what was last imported.
    returned = models.BinaryField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["document", "number"], name="one_version")]

    def is_annotated(self, start: int, end: int) -> bool:
        return not any(first < end and start < last for first, last in self.unannotated)


class RegisterFile(models.Model):
    """A file of the edition that holds entries and no text to review."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="register_files")
    path = models.CharField(max_length=1000)
    sha256 = models.CharField(max_length=64)
    content = models.BinaryField()
    # An unchanged export of this file, if that is what was last imported.
    returned = models.BinaryField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["project", "path"], name="one_register_path")
        ]

    def __str__(self) -> str:
        return self.path
