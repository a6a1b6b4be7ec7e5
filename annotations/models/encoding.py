from django.db import models

from annotations.models.mentions import EntityType
from annotations.models.projects import Project


class EncodingProfile(models.Model):
    """How the edition writes its names and entries, in the form of formats.encoding.profile."""

    project = models.OneToOneField(Project, models.CASCADE, related_name="+")
    # Learned again after each import.
    learned = models.JSONField(default=dict)
    # The values that the lead has set. Each takes the place of the learned one.
    corrections = models.JSONField(default=dict)
    # The project's own types as [code, label], the most used first.
    own_types = models.JSONField(default=list)


def entity_types(project: Project) -> dict[str, str]:
    """The project's types, as code and label: the four, then its own, such as "ship"."""
    stored = EncodingProfile.objects.filter(project=project).values_list("own_types", flat=True)
    return {type.value: str(type.label) for type in EntityType} | dict(stored.first() or ())


def type_label(code: str) -> str:
    return str(EntityType(code).label) if code in EntityType.values else code.capitalize()
