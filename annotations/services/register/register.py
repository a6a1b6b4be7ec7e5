"""Changing the register. Each change is in the history, which can take it back."""

from typing import Any

from django.contrib.auth.models import User

from annotations.models import (
    Batch,
    Entity,
    EntityChange,
    Project,
    Role,
)
from annotations.services.accounts import access
from annotations.services.history import entry_changes, history
from annotations.services.history.history import Outcome
from annotations.services.register import entities
from annotations.services.register.fields import INHERITED, Duplicate, Fields, checked, holder
from linking import records
from linking.errors import DelicateError

Kind = EntityChange.Kind
DROPPED = "entry"
"""The conflict in which a file has dropped an entry that names still use."""


def create(user: User | None, project: Project, fields: Fields) -> Entity:
    """A new entry. One with a QID that the knowledge base has needs no other field."""
    access.require(user, project, Role.EDITOR)
    with history.action(project, user, Batch.Kind.REGISTER) as batch:
        return create_within(batch, fields, listed=True)


def create_within(batch: Batch, fields: Fields, listed: bool = False) -> Entity:
    """Check the fields that a person gave, make the entry and log it, within an open action."""
    entity, written = _new(batch.project, fields, listed)
    _log(batch, Kind.CREATE, entity, after=written)
    return entity


def entry_for(batch: Batch, key: str, label: str = "", type: str = "") -> Entity:
    """The entry for a candidate's key, made within an open action if a QID has none."""
    entity = entities.prospective(batch.project, key, label, type)
    fields = {"qid": entity.qid, "label": entity.label, "type": entity.type}
    return entity if entity.pk else create_within(batch, fields)


def edit(user: User | None, project: Project, entity: Entity, fields: Fields) -> Entity:
    """Change the given fields. A new QID holds at once for all of the entry's mentions."""
    access.require(user, project, Role.EDITOR)
    with history.action(project, user, Batch.Kind.REGISTER) as batch:
        entity = _current(project, entity)
        edit_within(batch, entity, checked(entity, fields))
    return entity


def identify(user: User | None, project: Project, entity: Entity, qid: str) -> Entity:
    access.require(user, project, Role.EDITOR)
    with history.action(project, user, Batch.Kind.REGISTER) as batch:
        return identify_within(batch, entity, qid)


def identify_within(batch: Batch, entity: Entity, qid: str) -> Entity:
    """Give an entry its first QID, or with NIL say that Wikidata lacks it."""
    if not qid.strip():
        raise DelicateError("Choose a Wikidata item, or say that there is none.")
    entity = _current(batch.project, entity)
    if entity.qid not in ("", qid):
        raise DelicateError(f"Someone has just linked “{entity}” to {entity.qid}.")
    fields: Fields = {"not_in_wikidata": True} if qid == records.NIL else {"qid": qid}
    edit_within(batch, entity, checked(entity, fields))
    return entity


def settle(
    user: User | None, project: Project, entity: Entity, field: str, by_file: bool
) -> Entity:
    """End a conflict between a person's edit and a corrected file, in favour of one of them."""
    access.require(user, project, Role.EDITOR)
    with history.action(project, user, Batch.Kind.REGISTER) as batch:
        entity = _current(project, entity)
        if field not in entity.conflicts:
            raise DelicateError("Someone has just settled this conflict.")
        values: dict[str, Any] = {"conflicts": [name for name in entity.conflicts if name != field]}
        if by_file and field != DROPPED:
            name, value = in_file(entity, field)
            values[name] = value
        edit_within(batch, entity, values)
    return entity


def in_file(entity: Entity, field: str) -> tuple[str, Any]:
    """The attribute that a conflict is about, and the value that the file gives it."""
    value = (entity.declared or {}).get(field)
    if field == "identifiers":
        return "outside_ids", sorted(value or [])
    return field, value or getattr(Entity(), field)


def merge(user: User | None, project: Project, source: Entity, target: Entity) -> Entity:
    """Make two entries one. No decision is touched, so each link keeps who validated it."""
    access.require(user, project, Role.EDITOR)
    with history.action(project, user, Batch.Kind.REGISTER) as batch:
        source, target = _current(project, source), _current(project, target)
        if source == target:
            raise DelicateError("An entry cannot be merged with itself.")
        merge_within(batch, source, target)
    return target


def split(
    user: User | None, project: Project, entity: Entity, seen: history.Seen, into: Entity | Fields
) -> Outcome:
    """Move some of an entry's mentions to another entry, or to a new one with these fields."""
    access.require(user, project, Role.EDITOR)
    if not 0 < len(seen) <= history.MAX_MENTIONS:
        raise DelicateError(f"Choose from 1 to {history.MAX_MENTIONS:,} mentions to move.")
    with history.action(project, user, Batch.Kind.REGISTER) as batch:
        entity = _current(project, entity)
        outcome = history.as_seen(project, seen, lambda mention: mention.entity_id == entity.pk)
        if outcome.changed:
            target, written = _destination(entity, into)
            _log(batch, Kind.SPLIT, entity, target=target, after=written)
            history.record(
                batch,
                [history.carried(m, target) for m in outcome.changed],
            )
            outcome.batch = batch
    return outcome


def follow_redirect(project: Project, old: str, new: str) -> None:
    """Wikidata has merged one item into another: so does the register.

    Entries that the edition declares stay, and may then be possible duplicates.
    """
    note = f"Wikidata merged {old} into {new}."
    with history.action(project, None, Batch.Kind.REGISTER, note) as batch:
        for entity in project.entities.living().filter(qid=old):
            other = holder(project, new)
            if other and not (entity.source and other.source):
                merge_within(batch, *((other, entity) if entity.source else (entity, other)))
                if entity.source:
                    edit_within(batch, entity, {"qid": new, "qid_deleted": False})
            else:
                edit_within(batch, entity, {"qid": new, "qid_deleted": False})


def _current(project: Project, entity: Entity) -> Entity:
    """The entry as it is now that the project is locked."""
    found = project.entities.filter(pk=entity.pk).first()
    if found is None:
        raise DelicateError("That entry is not in this project's register.")
    if found.merged_into:
        raise DelicateError(f"“{found}” has been merged into “{found.surviving()}”.")
    return found


def _log(batch: Batch, kind: str, entity: Entity, **more: Any) -> EntityChange:
    return batch.entity_changes.create(kind=kind, entity=entity, label=entity.label, **more)


def _new(project: Project, fields: Fields, listed: bool = False) -> tuple[Entity, dict[str, Any]]:
    entity = Entity(project=project, listed=listed)
    values = checked(entity, fields)
    entry_changes.write(entity, values)
    return entity, {name: value for name, value in values.items() if value}


def _destination(entity: Entity, into: Entity | Fields) -> tuple[Entity, dict[str, Any]]:
    try:
        if not isinstance(into, Entity):
            return _new(entity.project, {"type": entity.type, **into})
        target = _current(entity.project, into)
    except Duplicate as duplicate:
        target = duplicate.holder
    if target == entity:
        raise DelicateError("These mentions are linked to that entry already.")
    return target, {}


def edit_within(batch: Batch, entity: Entity, values: Fields) -> None:
    """Write and log values that need no checking, within an open action."""
    after = {name: value for name, value in values.items() if getattr(entity, name) != value}
    if after:
        before = {name: getattr(entity, name) for name in after}
        entry_changes.write(entity, after)
        _log(batch, Kind.EDIT, entity, before=before, after=after)


def merge_within(batch: Batch, source: Entity, target: Entity) -> None:
    """Merge within an open action."""
    gained = {name: getattr(source, name) for name in INHERITED if not getattr(target, name)}
    names = dict.fromkeys([*target.aliases, source.label, *source.aliases])
    gained["aliases"] = [name for name in names if name != target.label]
    if target.source and source.qid and not source.source:
        gained = {}  # Wikidata's wording must not be written into the edition's register.
    if source.qid and not target.qid:
        gained |= {"qid": source.qid, "qid_deleted": source.qid_deleted, "not_in_wikidata": False}

    qids = {"before": {"qid": source.qid}, "after": {"qid": target.qid}}
    change = _log(batch, Kind.MERGE, source, target=target, **qids)
    entry_changes.absorb(change, source, target)
    edit_within(batch, target, gained)
    # Left with its QID, the source would lead later links to that item to the target.
    entry_changes.write(source, {"qid": "", "merged_into": target})
