import uuid
from collections.abc import Iterator
from contextlib import contextmanager

from django.conf import settings
from django.core.validators import MaxValueValidator
from django.db import models, transaction


class Installation(models.Model):
    """The one row of choices that hold for every project."""

    wikidata_contact = models.CharField(max_length=200, blank=True)

    @classmethod
    def load(cls) -> "Installation":
        return cls.objects.filter(pk=1).first() or cls(pk=1)


class Role(models.TextChoices):
    """Each role may do all that those before it may."""

    VIEWER = "viewer"
    EDITOR = "editor"
    LEAD = "lead"

    def covers(self, other: "Role") -> bool:
        return Role.values.index(self) >= Role.values.index(other)


# No name gives a slug that begins so.
ARRIVING = "arriving."


class WholeProjects(models.Manager["Project"]):
    def get_queryset(self) -> models.QuerySet["Project"]:
        return super().get_queryset().exclude(slug__startswith=ARRIVING)


class Project(models.Model):
    class Pointers(models.TextChoices):
        FOLLOW = "follow", "Follow what the edition already does"
        WIKIDATA = "wikidata", "The Wikidata URI"
        REGISTER = "register", "A pointer into the exported register"

    slug = models.SlugField(max_length=100, unique=True, allow_unicode=True)
    name = models.CharField(max_length=200)
    language = models.CharField(
        max_length=12,
        default="it",
        blank=True,
        help_text="As Wikidata names it: it, de, la… Leave it empty to follow the texts.",
    )
    # Otherwise the language follows the texts.
    language_fixed = models.BooleanField(default=False, editable=False)
    pointers = models.CharField(max_length=10, choices=Pointers, default=Pointers.FOLLOW)
    write_resp = models.BooleanField(default=False)
    write_cert = models.BooleanField(default=False)
    detector = models.CharField(
        "name detector",
        max_length=300,
        blank=True,
        help_text="Empty for the built-in one. Otherwise transformers:NAME or gliner:NAME, "
        "where NAME is a model on the Hugging Face hub or a folder on the server.",
    )
    propose_in_tagged = models.BooleanField(
        "propose missed names in documents that are already tagged", default=True
    )
    retrain_after = models.PositiveIntegerField(
        "new decisions before retraining",
        default=50,
        validators=[MaxValueValidator(1_000_000)],
        help_text="With 0, the models are retrained only when a lead asks.",
    )
    open_reconciliation = models.BooleanField(
        "open the reconciliation service to everyone",
        default=False,
        help_text="Anyone who can reach this server could then search the register.",
    )
    created_at = models.DateTimeField(auto_now_add=True)
    # Who its members were in the installation that it was moved from, as [username, role].
    former_members = models.JSONField(default=list, editable=False)
    # Changes when history is rewound by a restore, which tells workers to forget what they hold.
    epoch = models.UUIDField(default=uuid.uuid4, editable=False)
    revision = models.BigIntegerField(default=0, editable=False)
    # The last batch whose effect on other mentions' suggestions has been scheduled.
    followed_batch = models.BigIntegerField(default=0, editable=False)
    # The knowledge base and model that suggestions rest on. When it changes, all are remade.
    basis = models.TextField(blank=True, editable=False)

    objects = WholeProjects()
    # With those whose archive is still being read, which nothing else may see.
    with_arriving = models.Manager["Project"]()

    class Meta:
        ordering = ["name", "pk"]

    def __str__(self) -> str:
        return self.name

    @contextmanager
    def locked(self) -> Iterator[None]:
        """A transaction during which this project's other writers wait.

        An update does that on both databases; select_for_update does nothing on SQLite.
        """
        with transaction.atomic():
            Project.objects.filter(pk=self.pk).update(revision=models.F("revision") + 1)
            yield


class Membership(models.Model):
    project = models.ForeignKey(Project, models.CASCADE, related_name="memberships")
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="memberships")
    role = models.CharField(max_length=10, choices=Role)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "user"], name="one_membership")]
