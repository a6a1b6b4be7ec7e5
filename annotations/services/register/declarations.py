"""Entries that a file no longer declares."""

from collections.abc import Collection, Iterable

from django.db.models import Exists, OuterRef, Q

from annotations.models import Batch, Decision, EntityChange, Identifier, Mention, Project
from annotations.models.history import STANDING
from annotations.models.register import Declaration
from annotations.services.history import entry_changes
from annotations.services.register.register import DROPPED
from linking.sequences import chunks


def forget_others(project: Project, path: str, kept: Collection[str] = ()) -> int:
    """Forget a file's entries but for these ids, and count them."""
    rows = Declaration.objects.filter(project=project, path=path).values_list("pk", "own_id")
    gone = [pk for pk, id in rows if id not in kept]
    for pks in chunks(gone, 500):
        forget(list(Declaration.objects.filter(pk__in=pks).select_related("entity")))
    return len(gone)


def forget(rows: Iterable[Declaration]) -> None:
    """Another declaration of the entry becomes its master. Without one, it counts as dropped."""
    for row in rows:
        entity = row.entity
        row.delete()
        if entity.source != row.path:
            continue
        if heir := entity.declarations.order_by("-in_register", "pk").first():
            entity.source, entity.listed = heir.path, heir.in_register
            entity.own_id = heir.own_id if ":" not in heir.own_id else entity.own_id
        else:
            entity.source, entity.conflicts = "", [DROPPED] * (not entity.merged_into_id)
        entity.save(update_fields=["source", "listed", "own_id", "conflicts"])


def withdraw_unused(project: Project) -> None:
    """Dropped entries, and those made for a pointer, that no name and no person's work needs."""
    undeclared = project.entities.living().filter(source="")
    unnamed = undeclared.filter(~Exists(Mention.objects.filter(entity=OuterRef("pk"))))
    dropped = unnamed.filter(declared__isnull=False)
    pointers = Identifier.objects.filter(entity=OuterRef("pk"), beside_qid=False)
    by_hand = Q(entity=OuterRef("pk")) & ~Q(batch__kind=Batch.Kind.IMPORT)
    placeholders = unnamed.filter(
        Exists(pointers.exclude(scheme="register")),
        ~Exists(EntityChange.objects.filter(by_hand, STANDING)),
        ~Exists(Decision.objects.filter(by_hand)),
        # An undo of a later answer would bring its link back.
        ~Exists(
            Decision.objects.filter(
                ~Q(batch__kind=Batch.Kind.IMPORT), previous__entity=OuterRef("pk")
            )
        ),
        declared__isnull=True,
        qid="",
        listed=False,
    )
    for entity in (*placeholders, *(e for e in dropped if DROPPED in e.conflicts)):
        entry_changes.write(entity, {"withdrawn": True, "conflicts": []})
