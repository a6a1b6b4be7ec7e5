"""The full-text index. It is derived from the documents by services.search.indexing.

A migration ties each database's own engine to SearchPassage: an FTS5 table with triggers, or a
generated tsvector column. On SQLite, altering that model drops the triggers.
"""

from django.db import models

from annotations.models.documents import Document
from annotations.models.projects import Project


class SearchIndex(models.Model):
    project = models.OneToOneField(Project, models.CASCADE, related_name="+")
    # The last DocumentVersion that is indexed. A project's versions are stored in order.
    version = models.BigIntegerField(default=0)


class SearchPassage(models.Model):
    """A stretch of a document's words."""

    # The document's pk in the high bits and the passage's number in the low: the order of reading.
    id = models.BigIntegerField(primary_key=True)
    project = models.ForeignKey(Project, models.CASCADE, related_name="+")
    # Without a constraint, so that indexing need not lock the document against removal.
    document = models.ForeignKey(Document, models.CASCADE, related_name="+", db_constraint=False)
    version = models.BigIntegerField()
    # Folded, with a space between them.
    words = models.TextField()
    # Each word's start and end in the reading text, as little-endian 32-bit numbers.
    bounds = models.BinaryField()


class SearchWord(models.Model):
    """A folded word that the project's texts have held. Near spellings are chosen among these."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="+")
    word = models.TextField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "word"], name="one_search_word")]
