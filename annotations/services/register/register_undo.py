"""Taking back changes to the register, unless later work rests on them."""

from django.db.models import Q

from annotations.models import Batch, Decision, Entity, EntityChange, Mention
from annotations.services.register import register
from annotations.services.register.register import Kind


def revert(batch: Batch, change: EntityChange) -> bool:
    """Undo a change within an open action. False when it has to stay."""
    entity = Entity.objects.filter(pk=change.entity_id or 0).first()
    if entity is None or not _REVERSALS[change.kind](change, entity):
        return False
    batch.entity_changes.create(
        kind=change.kind,
        entity=entity if entity.pk else None,
        label=change.label,
        target_id=change.target_id,
        before=change.after,
        after=change.before,
        undoes=change,
    )
    return True


def _built_on(entity: Entity, change: EntityChange) -> bool:
    later = EntityChange.objects.filter(pk__gt=change.pk, undoes=None, undone_by=None)
    return (
        later.filter(Q(entity=entity) | Q(target=entity)).exists()
        or Mention.with_vanished.filter(entity=entity).exists()
        or entity.identifiers.exists()
    )


def _uncreate(change: EntityChange, entity: Entity) -> bool:
    """An entry that any decision has named stays, since the history refers to it."""
    named = Decision.objects.filter(entity=entity).exists()
    if named or Entity.objects.filter(merged_into=entity).exists() or _built_on(entity, change):
        return False
    register.redirect_suggestions(entity.project_id, entity.key, "")
    entity.delete()
    return True


def _unedit(change: EntityChange, entity: Entity) -> bool:
    """Restore the fields that are still as the edit left them. If its QID must stay, all do."""
    intact = {name for name, value in change.after.items() if getattr(entity, name) == value}
    values = {name: change.before[name] for name in intact}
    if "aliases" in change.after.keys() - intact:
        added = set(change.after["aliases"]) - set(change.before["aliases"])
        values["aliases"] = [name for name in entity.aliases if name not in added]
    qid = values.get("qid", entity.qid)
    if entity.merged_into_id or not values or "qid" in change.after.keys() - intact:
        return False
    if qid and values.get("not_in_wikidata", entity.not_in_wikidata):
        return False
    if qid != entity.qid and register.holder(entity.project, qid):
        return False
    register.write(entity, values)
    return True


def _unmerge(change: EntityChange, entity: Entity) -> bool:
    """Take back the mentions whose decision names the entry. Links made since then stay."""
    survivor = entity.surviving()
    qid = change.before["qid"]
    if qid != change.after["qid"] and register.holder(entity.project, qid):
        return False
    register.write(entity, {"merged_into": None, "qid": qid})
    family = layer = [entity.pk]
    while layer := list(Entity.objects.filter(merged_into__in=layer).values_list("pk", flat=True)):
        family = family + layer
    Mention.with_vanished.filter(entity=survivor, decision__entity__in=family).update(entity=entity)
    change.identifiers.filter(entity=survivor).update(entity=entity)
    return True


def _unsplit(change: EntityChange, entity: Entity) -> bool:
    """The mentions go back with their decisions. An entry made for them goes too, if empty."""
    target = Entity.objects.filter(pk=change.target_id or 0, merged_into=None).first()
    home = entity.surviving()
    if change.after and target and target != home and not _built_on(target, change):
        register.write(target, {"qid": "", "merged_into": home})
    return True


_REVERSALS = {
    Kind.CREATE.value: _uncreate,
    Kind.EDIT.value: _unedit,
    Kind.MERGE.value: _unmerge,
    Kind.SPLIT.value: _unsplit,
}
