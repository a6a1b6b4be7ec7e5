"""Writing to an entry, and taking a change back or restoring it unless later work rests on it."""

from collections.abc import Callable, Mapping
from typing import Any

from django.db.models import Q

from annotations.models import Batch, Decision, Entity, EntityChange, Mention, Opinion
from annotations.models.history import STANDING
from annotations.models.mentions import UNDECIDED
from annotations.services.suggestions import freshness
from linking import records

Kind = EntityChange.Kind
Step = Callable[[EntityChange, Entity], bool]


def write(entity: Entity, values: Mapping[str, Any]) -> None:
    """Save new values, and keep the suggestions for the entry pointing at it."""
    was = entity.key
    columns = {name: value for name, value in values.items() if name != "outside_ids"}
    for name, value in columns.items():
        setattr(entity, name, value)
    entity.save(update_fields=list(columns) if entity.pk else None)
    if "outside_ids" in values:
        entity.set_outside_ids(values["outside_ids"])
    redirect_suggestions(entity.project_id, was, "" if entity.withdrawn else entity.surviving().key)


def redirect_suggestions(project: int, old: str, new: str) -> None:
    """A suggestion of a QID stays one of that QID; that of a local entry follows the entry."""
    waiting = Mention.objects.filter(project=project, state__in=UNDECIDED, suggested=old)
    if old != new:
        freshness.mark_stale(waiting)
        waiting.update(suggested=old if records.is_qid(old) else new)


def absorb(change: EntityChange, source: Entity, target: Entity) -> None:
    """Hand an entry's mentions and identifiers to the one that it is merged into."""
    change.identifiers.set(source.identifiers.all())
    source.identifiers.update(entity=target)
    Mention.with_vanished.filter(entity=source).update(entity=target)


def reinstate(entity: Entity) -> Entity:
    """Bring back a withdrawn entry. If another has taken its QID meanwhile, the two are one."""
    if entity.withdrawn:
        holder = _holder(entity, entity.qid)
        write(entity, {"withdrawn": False} | ({"qid": "", "merged_into": holder} if holder else {}))
    return entity.surviving()


def reverse(batch: Batch, row: EntityChange) -> bool:
    """Undo a change, or an undo of one, within an open action. False when it has to stay."""
    change = EntityChange.objects.select_related("entity").get(pk=row.undoes_id or row.pk)
    restores = change.undone
    if change.entity is None or not _STEPS[change.kind][restores](change, change.entity):
        return False
    change.undone_by.update(undone=True)
    EntityChange.objects.filter(pk=change.pk).update(undone=not restores)
    batch.entity_changes.create(
        kind=change.kind,
        entity=change.entity,
        label=change.label,
        target_id=change.target_id,
        before=change.before if restores else change.after,
        after=change.after if restores else change.before,
        undoes=change,
        restores=restores,
    )
    return True


def _holder(entity: Entity, qid: str) -> Entity | None:
    """The entry that this one would double by having the QID. An edition's own may share one."""
    others = entity.project.entities.exclude(pk=entity.pk)
    return None if entity.source else others.by_key([qid]).get(qid)


def _withdraw(change: EntityChange, entity: Entity) -> bool:
    """Take an entry out of the register, unless a file declares it or standing work uses it."""
    later = EntityChange.objects.filter(STANDING, pk__gt=change.pk)
    uses = [
        Decision.objects.filter(STANDING, entity=entity),
        Mention.with_vanished.filter(entity=entity),
        later.filter(Q(entity=entity) | Q(target=entity)),
        Entity.objects.filter(merged_into=entity),
        Opinion.objects.filter(entity=entity),
    ]
    if entity.source or entity.merged_into_id or any(rows.exists() for rows in uses):
        return False
    write(entity, {"withdrawn": True})
    return True


def _recreate(_: EntityChange, entity: Entity) -> bool:
    reinstate(entity)
    return True


def _rewrite(entity: Entity, now: dict[str, Any], wanted: dict[str, Any]) -> bool:
    """Change the fields that are still as in `now`. If the QID must stay, all do."""
    intact = {name for name, value in now.items() if getattr(entity, name) == value}
    values = {name: wanted[name] for name in intact}
    if "aliases" in now.keys() - intact:
        dropped = set(now["aliases"]) - set(wanted["aliases"])
        gained = [name for name in wanted["aliases"] if name not in now["aliases"]]
        values["aliases"] = [n for n in dict.fromkeys(entity.aliases + gained) if n not in dropped]
    qid = values.get("qid", entity.qid)
    if entity.merged_into_id or entity.withdrawn or not values or "qid" in now.keys() - intact:
        return False
    if qid and values.get("not_in_wikidata", entity.not_in_wikidata):
        return False
    if qid != entity.qid and _holder(entity, qid):
        return False
    write(entity, values)
    return True


def _unmerge(change: EntityChange, entity: Entity) -> bool:
    """Take back the mentions whose decision names the entry. Links made since then stay."""
    survivor = entity.surviving()
    qid = change.before["qid"]
    if qid != change.after["qid"] and _holder(entity, qid):
        return False
    write(entity, {"merged_into": None, "qid": qid})
    family = layer = [entity.pk]
    while layer := list(Entity.objects.filter(merged_into__in=layer).values_list("pk", flat=True)):
        family = family + layer
    Mention.with_vanished.filter(entity=survivor, decision__entity__in=family).update(entity=entity)
    change.identifiers.filter(entity=survivor).update(entity=entity)
    return True


def _remerge(change: EntityChange, entity: Entity) -> bool:
    """Merge again, unless either entry has since been merged, withdrawn or given another QID."""
    target = change.target
    if not target or any(side.merged_into_id or side.withdrawn for side in (entity, target)):
        return False
    if (entity.qid, target.qid) != (change.before["qid"], change.after["qid"]):
        return False
    absorb(change, entity, target)
    write(entity, {"qid": "", "merged_into": target})
    return True


def _unsplit(change: EntityChange, _: Entity) -> bool:
    """The mentions go back with their decisions. An entry made for them goes too, if unused."""
    if change.after and change.target:
        _withdraw(change, change.target)
    return True


def _resplit(change: EntityChange, _: Entity) -> bool:
    if change.target:
        reinstate(change.target)
    return True


# For each kind of change: how to take it back, and how to restore it.
_STEPS: dict[str, tuple[Step, Step]] = {
    Kind.CREATE: (_withdraw, _recreate),
    Kind.EDIT: (
        lambda change, entity: _rewrite(entity, change.after, change.before),
        lambda change, entity: _rewrite(entity, change.before, change.after),
    ),
    Kind.MERGE: (_unmerge, _remerge),
    Kind.SPLIT: (_unsplit, _resplit),
}
