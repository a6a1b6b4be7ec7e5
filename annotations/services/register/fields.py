"""Checking what a person types into an entry, and what follows from it."""

import re
from collections.abc import Mapping
from typing import Any

from annotations.formats.core.dates import date_key, parse_date
from annotations.formats.core.pointers import address, parse_pointer
from annotations.formats.core.records import Pointer
from annotations.models import Entity, EntityType, Project
from annotations.models.encoding import entity_types, type_label
from annotations.models.limits import MAX_ALIASES, MAX_DESCRIPTION, MAX_LABEL
from annotations.models.register import OUTSIDE_SCHEMES
from annotations.services.knowledge import wikidata
from annotations.services.knowledge.base import knowledge_base
from annotations.services.register import entities
from linking import records
from linking.errors import DelicateError

Fields = Mapping[str, Any]
"""Any of FIELDS, with its value. `outside_ids` is given as text, such as "gnd:118625063"."""

FIELDS = (
    *("label", "type", "description", "aliases", "date", "end_date"),
    *("qid", "not_in_wikidata", "own_id", "outside_ids"),
)
# What an entry takes from its Wikidata item, unless a person or a file has said something else.
INHERITED = ("label", "type", "description", "date", "end_date")
SCHEME_NAMES = {
    "gnd": "GND number",
    "viaf": "VIAF number",
    "geonames": "GeoNames number",
    "uri": "identifier",
    "key": "key",
}
_XML_ID = re.compile(r"[^\W\d][\w.-]*")


class Duplicate(DelicateError):
    """Another entry has the QID. The two should probably be merged."""

    def __init__(self, holder: Entity) -> None:
        super().__init__(f"The entry “{holder}” already has {holder.qid}. Merge the two instead.")
        self.holder = holder


def holder(project: Project, qid: str) -> Entity | None:
    """The oldest entry that has a QID."""
    return project.entities.by_key([qid]).get(qid)


def typed_ids(entity: Entity) -> list[str]:
    """An entry's outside identifiers, as a person would type them."""
    pointers = (Pointer(*pair) for pair in entity.outside_ids)
    return [f"key:{p.value}" if p.scheme == "key" else address(p) for p in pointers]


def checked(entity: Entity, fields: Fields) -> dict[str, Any]:
    """The values to write: those given, made regular, and those that follow from a new QID."""
    given = {name: _regular(name, value) for name, value in fields.items()}
    values = {name: value for name, value in given.items() if value != getattr(entity, name)}
    _check_type_and_id(entity, values)
    if "qid" in values:
        qid = values.pop("qid")
        values = _from_wikidata(entity, qid, values.get("type", entity.type)) | values
    now = {name: values[name] if name in values else getattr(entity, name) for name in FIELDS}
    if not now["label"]:
        raise DelicateError("An entry needs a name.")
    if now["qid"] and now["not_in_wikidata"]:
        raise DelicateError(f"An entry that is not in Wikidata cannot have {now['qid']}.")
    dated = now["date"] and now["end_date"] and given.keys() & {"date", "end_date"}
    if dated and date_key(now["date"]) > date_key(now["end_date"], end=True):
        raise DelicateError("The end date is before the start date.")
    return values


def doubt(typed_qid: str, type: str) -> str:
    """Why a QID may be wrong for an entry of this type, for a person to check. Or nothing."""
    if not (qid := records.parse_qid(typed_qid)):
        return ""
    if knowledge_base().deletions([qid]):
        return f"{qid} has been deleted from Wikidata."
    if not (item := knowledge_base().get([qid]).get(qid)):
        return f"{qid} is not in the knowledge base, and may not exist. Check it on Wikidata."
    if type in EntityType.values and item.types and type not in item.types:
        theirs, ours = (type_label(code).lower() for code in (item.types[0], type))
        return f"{qid} is the {theirs} “{item.label}”, but this entry is of the type {ours}."
    return ""


def _check_type_and_id(entity: Entity, values: Fields) -> None:
    if entity.source and (fixed := values.keys() & {"type", "own_id"}):
        what = "type" if "type" in fixed else "id"
        raise DelicateError(f"This entry's {what} is set by {entity.source}. Change it there.")
    if (type := values.get("type")) and type not in (types := entity_types(entity.project)):
        raise DelicateError(f"“{type}” is not a type: choose one of {', '.join(types)}.")
    if own_id := values.get("own_id"):
        if not _XML_ID.fullmatch(own_id):
            raise DelicateError(
                f"“{own_id}” cannot be an id: it must begin with a letter, and hold only letters, "
                "digits, dots, hyphens and underscores."
            )
        if other := entity.project.entities.filter(own_id=own_id).first():
            raise DelicateError(f"The entry “{other}” already has the id {own_id}.")


def _from_wikidata(entity: Entity, qid: str, type: str) -> dict[str, Any]:
    """Set the QID. Replace what came from the old item, and fill what is blank, from the new."""
    items = knowledge_base().get([key for key in (entity.qid, qid) if key])
    qid = items[qid].id if qid in items and items[qid].id != entity.qid else qid
    other = holder(entity.project, qid)
    # Two entries that the edition declares stay apart, whatever they share.
    if other and other != entity and not (entity.source and other.source):
        raise Duplicate(other)
    if qid and qid not in {item.id for item in items.values()}:
        wikidata.request_identifiers(entity.project)
    values = {"qid": qid, "qid_deleted": False} | ({"not_in_wikidata": False} if qid else {})
    return values if entity.source else _inherited(entity, items, qid, type) | values


def _inherited(
    entity: Entity, items: dict[str, records.Entity], qid: str, type: str
) -> dict[str, Any]:
    by_id = items | {item.id: item for item in items.values()}
    old, new = (
        entities.from_record(entity.project, by_id[key], type) if key in by_id else Entity()
        for key in (entity.qid, qid)
    )
    return {
        name: getattr(new, name)
        for name in INHERITED
        if getattr(entity, name) in ("", getattr(old, name))
        and (getattr(new, name) or name not in ("label", "type"))
    }


def _regular(name: str, value: Any) -> Any:
    if name not in FIELDS:
        raise DelicateError(f"An entry has no field “{name}”.")
    if name == "not_in_wikidata":
        return bool(value)
    if name in ("aliases", "outside_ids"):
        if len(value) > MAX_ALIASES:
            raise DelicateError(f"An entry has at most {MAX_ALIASES} other names or identifiers.")
        lines = list(dict.fromkeys(filter(None, (_regular("label", line) for line in value))))
        return lines if name == "aliases" else sorted(map(list, set(map(_identifier, lines))))
    text = value.strip() if name == "description" else " ".join(value.split())
    if len(text) > (limit := MAX_DESCRIPTION if name == "description" else MAX_LABEL):
        raise DelicateError(f"“{text[:40]}…” is longer than {limit:,} characters.")
    return _PARSERS[name](text) if name in _PARSERS else text


def _qid(text: str) -> str:
    if text and not records.parse_qid(text):
        raise DelicateError(f"“{text}” is neither a QID nor the address of a Wikidata item.")
    return records.parse_qid(text) or ""


def _date(text: str) -> str:
    if (dates := parse_date(text)) and dates.end:
        raise DelicateError(f"“{text}” is a range. Give one date in each field.")
    return dates.start if dates else ""


def _identifier(text: str) -> tuple[str, str]:
    if text.startswith("key:"):
        return "key", text.removeprefix("key:")
    pointer = parse_pointer(re.sub(r"^(\w+):? ", r"\1:", text))
    if pointer and pointer.scheme == "wikidata":
        raise DelicateError(f"{pointer.value} belongs in the field for the Wikidata item.")
    if not pointer or pointer.scheme not in OUTSIDE_SCHEMES or " " in pointer.value:
        raise DelicateError(
            f"“{text}” does not say whose identifier it is. Give its address, or put the "
            "authority first, as in gnd:118625063."
        )
    return pointer.scheme, pointer.value


_PARSERS = {"qid": _qid, "date": _date, "end_date": _date}
