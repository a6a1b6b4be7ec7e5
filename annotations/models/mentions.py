from django.db import models

from annotations.models.documents import Document
from annotations.models.projects import Project
from linking.text import fold

KEY_LENGTH = 200
TYPE_LENGTH = 40
_WAITING = ["project", "state", "vanished"]
# What the estimate for automatic acceptance reads.
_AUTOMATIC = ["probability", "suggested", "origin", "decision"]


class EntityType(models.TextChoices):
    PER = "PER", "Person"
    LOC = "LOC", "Place"
    ORG = "ORG", "Organisation"
    WORK = "WORK", "Work"


class Origin(models.TextChoices):
    MARKUP = "markup"
    DETECTOR = "detector"
    EDITOR = "editor"


class State(models.TextChoices):
    OPEN = "open", "To review"
    LINKED = "linked", "Linked"
    NIL = "nil", "Not in Wikidata"
    UNIDENTIFIABLE = "unidentifiable", "Unidentifiable"
    NOT_NAME = "not_name", "Not a name"
    UNSURE = "unsure", "Unsure"
    ASKED = "asked", "Asked the lead"


UNDECIDED = (State.OPEN, State.UNSURE, State.ASKED)


class Status(models.TextChoices):
    """Who stands behind an answer. Empty while the mention is undecided."""

    IMPORTED = "imported"
    VALIDATED = "validated"
    AUTOMATIC = "automatic"


def name_key(surface: str) -> str:
    """What identical names share."""
    return fold(surface)[:KEY_LENGTH]


class PresentMentions(models.Manager["Mention"]):
    def get_queryset(self) -> models.QuerySet["Mention"]:
        # A plain False becomes "NOT vanished", for which SQLite will not use an index.
        return super().get_queryset().filter(vanished=models.Value(False))


class Mention(models.Model):
    project = models.ForeignKey(Project, models.CASCADE, related_name="mentions")
    document = models.ForeignKey(Document, models.CASCADE, related_name="mentions")
    start = models.PositiveIntegerField()
    end = models.PositiveIntegerField()
    surface = models.TextField()
    key = models.CharField(max_length=KEY_LENGTH)
    # One of models.encoding.entity_types.
    type = models.CharField(max_length=TYPE_LENGTH, blank=True)
    origin = models.CharField(max_length=10, choices=Origin)
    # Its words are gone from the current version. The row stays for its history.
    vanished = models.BooleanField(default=False)
    # The span of its tag in the current version, which differs from its own once it is mended.
    tag_start = models.PositiveIntegerField(null=True)
    tag_end = models.PositiveIntegerField(null=True)
    # The pointers that the edition itself gave it, as [scheme, value, spelling, attribute], apart
    # from any that an export of ours wrote. Null when the edition never tagged it.
    markup = models.JSONField(null=True)
    # The start tag that the edition gave it in TEI.
    start_tag = models.TextField(blank=True)
    # For a detector's proposal: how likely these words are to be a name at all.
    name_probability = models.FloatField(null=True)

    # A copy of the decision in force. Only services.history writes these.
    decision = models.ForeignKey("Decision", models.SET_NULL, null=True, related_name="+")
    state = models.CharField(max_length=16, choices=State, default=State.OPEN)
    status = models.CharField(max_length=10, choices=Status, blank=True)
    entity = models.ForeignKey("Entity", models.RESTRICT, null=True, related_name="mentions")
    rejected = models.JSONField(default=list)
    # Grows with each decision. An answer names the revision that its author saw.
    revision = models.PositiveIntegerField(default=0)

    # A summary of the suggestion, for sorting and grouping: the best candidate's key (NIL when
    # there is no candidate, empty until scored), its probability, and the use of reviewing it.
    suggested = models.CharField(max_length=24, blank=True)
    probability = models.FloatField(default=0)
    priority = models.FloatField(default=0)
    # Above zero while the suggestion is missing or out of date. Scoring it takes one mark away.
    stale = models.PositiveIntegerField(default=1)

    objects = PresentMentions()
    with_vanished = models.Manager["Mention"]()

    class Meta:
        indexes = [
            models.Index(fields=["document", "start"]),
            models.Index(fields=["project", "key", "decision"]),
            # Groups are counted and filtered from these two alone, without reading a row.
            models.Index(fields=[*_WAITING, "suggested", "key", "document", "probability", "type"]),
            models.Index(fields=[*_WAITING, "probability", "key", "type", "document"]),
            models.Index(fields=[*_WAITING, "priority"]),
            models.Index(fields=[*_WAITING, "stale", "document", *_AUTOMATIC]),
            models.Index(fields=["entity", "vanished"]),
        ]

    def __str__(self) -> str:
        return self.surface

    def place(self, text: str, start: int, end: int) -> "Mention":
        """Set the span, and all that follows from it."""
        self.start, self.end = start, end
        self.surface = text[start:end]
        self.key = name_key(self.surface)
        return self
