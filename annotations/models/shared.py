"""What every process must see, kept in the database so that workers can run on any machine."""

import uuid

from django.db import models

from annotations.models.suggestions import ModelVersion


class CacheEntry(models.Model):
    """An answer from Wikidata or another authority, or the state of the rate limiter."""

    shelf = models.CharField(max_length=40)
    key = models.TextField()
    # JSON as text: PostgreSQL's own type refuses a NUL, which a server's reply may hold.
    value = models.TextField()
    expires_at = models.FloatField(null=True, db_index=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["shelf", "key"], name="one_cache_entry")]


class KnowledgeUpdate(models.Model):
    """Items, merges and deletions from live Wikidata. Each machine copies them to its overlay."""

    # A restore can reuse a row's number, but never its token.
    token = models.UUIDField(default=uuid.uuid4)
    changes = models.BinaryField()


class ModelFile(models.Model):
    """A trained model. The file in each home is a copy of this."""

    version = models.OneToOneField(ModelVersion, models.CASCADE, related_name="stored")
    content = models.BinaryField()

    @classmethod
    def keep(cls, version: ModelVersion) -> None:
        """Store the file that this home has for a saved version."""
        if version.file and version.path.exists():
            content = version.path.read_bytes()
            cls.objects.get_or_create(version=version, defaults={"content": content})
