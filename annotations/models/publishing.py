from django.core.validators import RegexValidator
from django.db import models

from annotations.models.projects import Project

# A pattern holds braces, which Django's check of addresses would refuse in places.
_ADDRESS = RegexValidator(
    r"(?i)^https?://[^\s/{}|@]+(/[^\s|]*)?\Z", "Begin with https:// or http://."
)


def _address(name: str, help_text: str) -> "models.CharField[str, str]":
    return models.CharField(
        name, max_length=1000, blank=True, validators=[_ADDRESS], help_text=help_text
    )


class FacsimileSettings(models.Model):
    project = models.OneToOneField(Project, models.CASCADE, related_name="+")
    pattern = _address(
        "address of an image",
        "For a file name that is no address, as in https://iiif.example.org/{name}/info.json",
    )
    # The origins from which browsers may load images, such as "https://iiif.example.org".
    hosts = models.JSONField(default=list, blank=True)


class FacsimileImage(models.Model):
    """An uploaded image of a page."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="images")
    path = models.CharField(max_length=1000)
    # The file's name in lower case and without its ending, by which a page break finds it.
    name = models.CharField(max_length=1000)
    media_type = models.CharField(max_length=20)
    size = models.PositiveIntegerField()
    content = models.BinaryField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "path"], name="one_image")]
        indexes = [models.Index(fields=["project", "name"])]


class Publication(models.Model):
    """Who publishes the edition, and where: what CMIF, BEACON and the index say about it."""

    project = models.OneToOneField(Project, models.CASCADE, related_name="+")
    publisher = models.CharField(max_length=300, blank=True)
    editor = models.CharField("contact person", max_length=300, blank=True)
    email = models.EmailField("contact address", blank=True)
    citation = models.CharField("how to cite the edition", max_length=1000, blank=True)
    address = _address(
        "where these files will lie", "A folder on your website: https://example.org/data/"
    )
    document_pattern = _address(
        "address of a document",
        "{name} is its file's name without the ending, and {path} its whole path: "
        "https://example.org/letters/{name}",
    )
    entry_pattern = _address(
        "address of an entry", "{id} is its id in the register: https://example.org/register/{id}"
    )
