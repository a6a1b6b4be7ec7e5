from django.conf import settings
from django.db import models

from annotations.models.decisions import Batch, Decision
from annotations.models.documents import Document
from annotations.models.mentions import State
from annotations.models.projects import Project
from annotations.models.register import Entity


class Sample(models.Model):
    """A random draw: of decisions for a second opinion, or of documents for an audit."""

    class Kind(models.TextChoices):
        DOUBLE = "double"
        AUDIT = "audit"

    project = models.ForeignKey(Project, models.CASCADE, related_name="samples")
    kind = models.CharField(max_length=10, choices=Kind)
    population = models.PositiveIntegerField()
    # For an audit: the edition's annotations, counted by status and by validator.
    census = models.JSONField(default=dict)
    # For second opinions: those who have left them to others.
    declined = models.ManyToManyField(settings.AUTH_USER_MODEL, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-pk"]


class Opinion(models.Model):
    """A second editor's answer, which changes nothing unless a lead rules for it."""

    class Ruling(models.TextChoices):
        FIRST = "first", "The first answer stands"
        SECOND = "second", "The second answer was taken"
        NEITHER = "neither", "Sent back to review"

    sample = models.ForeignKey(Sample, models.CASCADE, related_name="opinions")
    first = models.ForeignKey(Decision, models.CASCADE, related_name="+")
    # The rest is empty until the opinion is given. A QID need not be in the register.
    username = models.CharField(max_length=150, blank=True)
    state = models.CharField(max_length=16, choices=State, blank=True)
    entity = models.ForeignKey(Entity, models.SET_NULL, null=True, related_name="+")
    label = models.TextField(blank=True)
    # The two answers as compared at the time, so that later corrections change no figure.
    first_answer = models.CharField(max_length=24, blank=True)
    second_answer = models.CharField(max_length=24, blank=True)
    ruling = models.CharField(max_length=10, choices=Ruling, blank=True)
    judge = models.CharField(max_length=150, blank=True)
    # The decision that carried the ruling out. Undoing it opens the disagreement again.
    verdict = models.ForeignKey(Decision, models.SET_NULL, null=True, related_name="+")

    @property
    def ruling_in_force(self) -> str:
        return "" if self.verdict and self.verdict.undone else self.ruling


class AuditPassage(models.Model):
    """A document of an audit, or an equal part of a long one, and what its reader found."""

    sample = models.ForeignKey(Sample, models.CASCADE, related_name="passages")
    document = models.ForeignKey(Document, models.SET_NULL, null=True, related_name="+")
    part = models.PositiveIntegerField()
    parts = models.PositiveIntegerField()
    # Its text and answers when the audit was drawn. Null in audits by the first release.
    content = models.JSONField(null=True)
    # The rest is empty until it has been read.
    username = models.CharField(max_length=150, blank=True)
    read_at = models.DateTimeField(null=True)
    annotations = models.PositiveIntegerField(default=0)
    wrong = models.PositiveIntegerField(default=0)
    missing = models.PositiveIntegerField(default=0)
    automatic = models.PositiveIntegerField(default=0)
    wrong_automatic = models.PositiveIntegerField(default=0)
    # Annotations that the reader had validated, and so did not check independently.
    own = models.PositiveIntegerField(default=0)
    # The sum of squared counts of each (name, answer) pair, for the design effect.
    repeats = models.PositiveIntegerField(default=0)
    # Each fault as [kind, name, answer].
    findings = models.JSONField(default=list)


class Tally(models.Model):
    """One person's review counts for one day, cached from the history."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="tallies")
    username = models.CharField(max_length=150)
    day = models.DateField()
    actions = models.PositiveIntegerField(default=0)
    answers = models.PositiveIntegerField(default=0)
    # The answers given with a suggestion on offer, and those that took it.
    offered = models.PositiveIntegerField(default=0)
    agreed = models.PositiveIntegerField(default=0)
    last_batch = models.ForeignKey(Batch, models.CASCADE, related_name="+")

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["project", "username", "day"], name="one_tally")
        ]
