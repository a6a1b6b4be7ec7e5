"""Changing the register. Each change is in the history, which can take it back."""

from collections.abc import Mapping
from typing import Any

from django.contrib.auth.models import User

from annotations.formats.core.dates import date_key, parse_date
from annotations.models import (
    Batch,
    Entity,
    EntityChange,
    EntityType,
    Project,
    Role,
)
from annotations.models.limits import MAX_ALIASES, MAX_DESCRIPTION, MAX_LABEL
from annotations.services.accounts import access
from annotations.services.history import entry_changes, history
from annotations.services.history.history import Outcome
from annotations.services.knowledge import wikidata
from annotations.services.knowledge.base import knowledge_base
from annotations.services.register import entities
from linking import records
from linking.errors import DelicateError

Fields = Mapping[str, Any]
"""Any of FIELDS, with its value."""

FIELDS = ("label", "type", "description", "aliases", "date", "end_date", "qid", "not_in_wikidata")
# What an entry takes from its Wikidata item, unless a person has written something else.
INHERITED = ("label", "type", "description", "date", "end_date")

Kind = EntityChange.Kind


class Duplicate(DelicateError):
    """Another entry has the QID. The two should probably be merged."""

    def __init__(self, holder: Entity) -> None:
        super().__init__(f"The entry “{holder}” already has {holder.qid}. Merge the two instead.")
        self.holder = holder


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


def edit(user: User | None, project: Project, entity: Entity, fields: Fields) -> Entity:
    """Change the given fields. A new QID holds at once for all of the entry's mentions."""
    access.require(user, project, Role.EDITOR)
    with history.action(project, user, Batch.Kind.REGISTER) as batch:
        entity = _current(project, entity)
        edit_within(batch, entity, _checked(entity, fields))
    return entity


def identify(user: User | None, project: Project, entity: Entity, qid: str) -> Entity:
    """Give an entry its first QID, or with NIL say that Wikidata lacks it."""
    access.require(user, project, Role.EDITOR)
    if not qid.strip():
        raise DelicateError("Choose a Wikidata item, or say that there is none.")
    with history.action(project, user, Batch.Kind.REGISTER) as batch:
        entity = _current(project, entity)
        if entity.qid not in ("", qid):
            raise DelicateError(f"Someone has just linked “{entity}” to {entity.qid}.")
        fields: Fields = {"not_in_wikidata": True} if qid == records.NIL else {"qid": qid}
        edit_within(batch, entity, _checked(entity, fields))
    return entity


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
    """Wikidata has merged one item into another: so does the register."""
    note = f"Wikidata merged {old} into {new}."
    with history.action(project, None, Batch.Kind.REGISTER, note) as batch:
        for entity in project.entities.living().filter(qid=old):
            if other := holder(project, new):
                merge_within(batch, entity, other)
            else:
                edit_within(batch, entity, {"qid": new, "qid_deleted": False})


def holder(project: Project, qid: str) -> Entity | None:
    """The entry that has a QID."""
    return project.entities.living().filter(qid=qid).order_by("pk").first() if qid else None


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
    values = _checked(Entity(project=project), fields)
    written = {name: value for name, value in values.items() if value}
    return Entity.objects.create(project=project, listed=listed, **values), written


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
    if source.qid and not target.qid:
        gained |= {"qid": source.qid, "qid_deleted": source.qid_deleted, "not_in_wikidata": False}
    names = dict.fromkeys([*target.aliases, source.label, *source.aliases])
    gained["aliases"] = [name for name in names if name != target.label]

    qids = {"before": {"qid": source.qid}, "after": {"qid": target.qid}}
    change = _log(batch, Kind.MERGE, source, target=target, **qids)
    entry_changes.absorb(change, source, target)
    edit_within(batch, target, gained)
    # Left with its QID, the source would lead later links to that item to the target.
    entry_changes.write(source, {"qid": "", "merged_into": target})


def _checked(entity: Entity, fields: Fields) -> dict[str, Any]:
    """The values to write: those given, made regular, and those that follow from a new QID."""
    given = {name: _regular(name, value) for name, value in fields.items()}
    values = {name: value for name, value in given.items() if value != getattr(entity, name)}
    if "qid" in values:
        values = _from_wikidata(entity, values["qid"], values.get("type", entity.type)) | {
            name: value for name, value in values.items() if name != "qid"
        }
    now = {name: values.get(name, getattr(entity, name)) for name in FIELDS}
    if not now["label"]:
        raise DelicateError("An entry needs a name.")
    if now["qid"] and now["not_in_wikidata"]:
        raise DelicateError(f"An entry that is not in Wikidata cannot have {now['qid']}.")
    dated = now["date"] and now["end_date"] and given.keys() & {"date", "end_date"}
    if dated and date_key(now["date"]) > date_key(now["end_date"], end=True):
        raise DelicateError("The end date is before the start date.")
    return values


def _from_wikidata(entity: Entity, qid: str, type: str) -> dict[str, Any]:
    """Replace what came from the old item, and fill what is blank, from the new one."""
    items = knowledge_base().get([key for key in (entity.qid, qid) if key])
    qid = items[qid].id if qid in items and items[qid].id != entity.qid else qid
    if (other := holder(entity.project, qid)) and other != entity:
        raise Duplicate(other)
    if qid and qid not in {item.id for item in items.values()}:
        wikidata.request_identifiers(entity.project)
    by_id = items | {item.id: item for item in items.values()}
    old, new = (
        entities.from_record(entity.project, by_id[key], type) if key in by_id else Entity()
        for key in (entity.qid, qid)
    )
    values = {
        name: getattr(new, name)
        for name in INHERITED
        if getattr(entity, name) in ("", getattr(old, name))
        and (getattr(new, name) or name not in ("label", "type"))
    }
    values |= {"qid": qid, "qid_deleted": False}
    return values | {"not_in_wikidata": False} if qid else values


def _regular(name: str, value: Any) -> Any:
    if name not in FIELDS:
        raise DelicateError(f"An entry has no field “{name}”.")
    if name == "not_in_wikidata":
        return bool(value)
    if name == "aliases":
        if len(value) > MAX_ALIASES:
            raise DelicateError(f"An entry has at most {MAX_ALIASES} other names.")
        return list(dict.fromkeys(filter(None, (_regular("label", alias) for alias in value))))
    text = value.strip() if name == "description" else " ".join(value.split())
    if len(text) > (limit := MAX_DESCRIPTION if name == "description" else MAX_LABEL):
        raise DelicateError(f"“{text[:40]}…” is longer than {limit:,} characters.")
    if name == "type" and text not in ("", *EntityType.values):
        raise DelicateError(f"“{text}” is not a type: choose PER, LOC, ORG or WORK.")
    if name == "qid" and text:
        if qid := records.parse_qid(text):
            return qid
        raise DelicateError(f"“{text}” is neither a QID nor the address of a Wikidata item.")
    if name in ("date", "end_date"):
        if (dates := parse_date(text)) and dates.end:
            raise DelicateError(f"“{text}” is a range. Give one date in each field.")
        return dates.start if dates else ""
    return text
