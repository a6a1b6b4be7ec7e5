from django.db import models

from annotations.models.projects import Project


class ExportedFile(models.Model):
    """Bytes that an export handed out. A later export may overwrite them."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="+")
    path = models.CharField(max_length=1000)
    sha256 = models.CharField(max_length=64)
    # Made from a document of another format, and so not to be imported as a new one.
    converted = models.BooleanField(default=False)
    # The checksum of the imported file that it was made from. Empty for a new register file,
    # and null for anything else.
    source_sha256 = models.CharField(max_length=64, null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["project", "sha256", "path"], name="one_export")
        ]


class Schema(models.Model):
    """The RELAX NG file against which the release check validates."""

    project = models.OneToOneField(Project, models.CASCADE, related_name="+")
    name = models.CharField(max_length=255)
    content = models.BinaryField()
