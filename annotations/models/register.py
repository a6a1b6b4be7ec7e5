import re
from collections.abc import Collection

from django.db import models

from annotations.models.history import HistoryRow, where_set
from annotations.models.mentions import TYPE_LENGTH
from annotations.models.projects import Project
from linking import records

# The kinds of identifier that mean the same in every edition. Wikidata's is `Entity.qid`.
OUTSIDE_SCHEMES = ("gnd", "viaf", "geonames", "uri")
_LOCAL_KEY = re.compile(r"E([0-9]{1,18})")


class Entities(models.QuerySet["Entity"]):
    def living(self) -> "Entities":
        return self.filter(merged_into=None)

    def unidentified(self) -> "Entities":
        """Those whose Wikidata item is still to be found."""
        return self.living().filter(qid="", not_in_wikidata=False)

    def by_key(self, keys: Collection[str]) -> dict[str, "Entity"]:
        """The entries for those keys that have one. Of entries that share a QID, the oldest."""
        found: dict[str, Entity] = {}
        if qids := [key for key in keys if records.is_qid(key)]:
            matches = sorted(self.filter(qid__in=qids), key=lambda entity: -entity.pk)
            found = {entity.qid: entity for entity in matches}
        if pks := [int(match[1]) for key in keys if (match := _LOCAL_KEY.fullmatch(key))]:
            entries = self.filter(pk__in=pks).select_related("merged_into")
            found |= {Entity.key_of(entity.pk, ""): entity.surviving() for entity in entries}
        return found


class PresentEntities(models.Manager["Entity"]):
    def get_queryset(self) -> models.QuerySet["Entity"]:
        return super().get_queryset().filter(withdrawn=False)


class Entity(models.Model):
    """An entry of the project's register. Several entries may share a QID or an identifier."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="entities")
    label = models.TextField()
    aliases = models.JSONField(default=list)
    description = models.TextField(blank=True)
    type = models.CharField(max_length=TYPE_LENGTH, blank=True)
    date = models.CharField(max_length=20, blank=True)
    end_date = models.CharField(max_length=20, blank=True)
    qid = models.CharField(max_length=16, blank=True)
    # Its id in the edition, such as "p0002". A new entry gets one when it is first exported.
    own_id = models.CharField(max_length=1000, blank=True)
    # The path of the file whose entry is the master. Empty if no file declares it.
    source = models.CharField(max_length=1000, blank=True)
    # What the files say of it. A field that differs from this is an edit, which an export writes.
    declared = models.JSONField(null=True)
    # The fields that both a file and a person have changed, until a person settles them.
    conflicts = models.JSONField(default=list)
    # From its files, and not edited here: further notes, [word, key] for each related entry,
    # and a place's coordinates.
    notes = models.TextField(blank=True)
    relations = models.JSONField(default=list)
    latitude = models.FloatField(null=True)
    longitude = models.FloatField(null=True)
    # It came from a stand-alone list or the register's form, and was not made for a mention.
    listed = models.BooleanField(default=False)
    qid_deleted = models.BooleanField(default=False)
    # A person has concluded that Wikidata lacks it.
    not_in_wikidata = models.BooleanField(default=False)
    # Wikidata items proposed for an entry that has no QID, in the form of Suggestion.candidates.
    candidates = models.JSONField(default=list)
    candidates_stale = models.BooleanField(default=True)
    merged_into = models.ForeignKey("self", models.RESTRICT, null=True, related_name="+")
    # Its making was undone. Only the history still refers to the row.
    withdrawn = models.BooleanField(default=False)

    objects = PresentEntities.from_queryset(Entities)()

    class Meta:
        indexes = [
            models.Index(fields=["project", "qid"]),
            models.Index(fields=["project", "own_id"]),
        ]

    def __str__(self) -> str:
        return self.label

    @staticmethod
    def key_of(pk: int, qid: str, source: str = "") -> str:
        """An entry that the edition declares keeps its key whatever its QID is."""
        return qid if qid and not source else f"E{pk}"

    @property
    def key(self) -> str:
        """What the linker and suggestions call this entity."""
        return self.key_of(self.pk, self.qid, self.source)

    @property
    def outside_ids(self) -> list[list[str]]:
        """The identifiers that a person sees and edits, each as [scheme, value], sorted."""
        rows = self.identifiers.all() if self.pk else ()
        shown = (*OUTSIDE_SCHEMES, "key")
        return sorted(map(list, {(row.scheme, row.value) for row in rows if row.scheme in shown}))

    def set_outside_ids(self, wanted: list[list[str]]) -> None:
        had = self.outside_ids
        for scheme, value in (pair for pair in had if pair not in wanted):
            self.identifiers.filter(scheme=scheme, value=value).delete()
        for scheme, value in (pair for pair in wanted if pair not in had):
            self.identifiers.create(project_id=self.project_id, scheme=scheme, value=value)

    def surviving(self) -> "Entity":
        """This entry, or the one that it has been merged into."""
        return self.merged_into.surviving() if self.merged_into else self

    def record(self) -> records.Entity:
        return records.Entity(
            id=self.key,
            label=self.label,
            aliases=tuple(self.aliases),
            description="; ".join(filter(None, (self.description, self.notes))),
            types=(self.type,) if self.type else (),
            date=self.date or None,
            end_date=self.end_date or None,
            qid=self.qid,
            not_in_wikidata=self.not_in_wikidata,
            listed=self.listed,
            relations=tuple((word, key) for word, key in self.relations),
        )


class Declaration(models.Model):
    """An entry as one file has it. It stays with its entity when that is merged away."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="+")
    entity = models.ForeignKey(Entity, models.CASCADE, related_name="declarations")
    path = models.CharField(max_length=1000)
    own_id = models.CharField(max_length=1000)
    # In a register file, rather than in a document's own list.
    in_register = models.BooleanField()
    values = models.JSONField()

    class Meta:
        indexes = [
            models.Index(fields=["project", "path", "own_id"]),
        ]


class Identifier(models.Model):
    """Another name for an entity: VIAF, GND, GeoNames, or the edition's own."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="+")
    entity = models.ForeignKey(Entity, models.CASCADE, related_name="identifiers")
    scheme = models.CharField(max_length=16)
    value = models.CharField(max_length=1000)
    # As the edition's file spells it; empty for one that a person gave.
    spelling = models.CharField(max_length=1000, blank=True)
    # For the scheme "local": the file, not in the project, that a pointer says declares the id.
    scope = models.CharField(max_length=1000, blank=True)
    # It stood beside a QID on some name, and leads no other name to that item.
    beside_qid = models.BooleanField(default=False)

    class Meta:
        indexes = [
            models.Index(fields=["project", "value"]),
        ]


class EntityChange(HistoryRow):
    """An edit, merge or split in the register."""

    class Kind(models.TextChoices):
        CREATE = "create"
        EDIT = "edit"
        MERGE = "merge"
        SPLIT = "split"

    batch = models.ForeignKey("Batch", models.CASCADE, related_name="entity_changes")
    kind = models.CharField(max_length=10, choices=Kind)
    # Null once the entry has been deleted. The label is the one that it had.
    entity = models.ForeignKey(Entity, models.SET_NULL, null=True, related_name="changes")
    label = models.TextField()
    # The fields that changed. A merge holds the two QIDs; a split, any entry made for it.
    before = models.JSONField(default=dict)
    after = models.JSONField(default=dict)
    # The other party to a merge or split, and the identifiers that moved to it.
    target = models.ForeignKey(Entity, models.SET_NULL, null=True, related_name="+")
    identifiers = models.ManyToManyField(Identifier, related_name="+")

    class Meta:
        indexes = [where_set("undoes", "change_reversals")]

    def differences(self) -> list[tuple[str, str, str]]:
        """Each field that changed, with its old and new value in words."""

        def words(value: object) -> str:
            if isinstance(value, bool):
                return "yes" if value else "no"
            if isinstance(value, list):
                value = "; ".join(" ".join(v) if isinstance(v, list) else v for v in value)
            return str(value or "none")

        return [
            (name.replace("_", " "), words(self.before.get(name, "")), words(value))
            for name, value in self.after.items()
        ]
