"""A header's correspDesc, reduced to what CMIF can say."""

import datetime
import re
from contextlib import suppress
from dataclasses import dataclass, field

from annotations.formats.core.dates import DateError, parse_date
from annotations.formats.core.entity_types import type_in
from annotations.formats.core.markup import Element
from annotations.formats.core.records import Pointer
from annotations.formats.tei.header import date_of
from annotations.formats.tei.reader import TeiFile

_TYPES = {"persName": "PER", "orgName": "ORG", "placeName": "LOC", "settlement": "LOC"}
_SIDES = {"when": 0, "from": 0, "notBefore": 0, "to": -1, "notAfter": -1}


@dataclass(frozen=True)
class Party:
    """A person, an organisation or a place. Its type is empty if the header does not say."""

    type: str
    name: str
    pointers: tuple[Pointer, ...]


@dataclass(frozen=True)
class Action:
    type: str
    parties: tuple[Party, ...] = ()
    date: dict[str, str] = field(default_factory=dict)
    """The attributes of its date element."""


def read_letters(file: TeiFile) -> list[list[Action]]:
    """For each correspDesc, its sending and its receiving. One that is missing is there, empty."""
    letters = []
    for description in file.root.descendants("correspDesc"):
        stated = description.elements("correspAction")
        by_type = {
            type: [_action(file, e) for e in stated if e.get("type") == type]
            for type in ("sent", "received")
        }
        if any(by_type.values()):
            letters.append([a for type, some in by_type.items() for a in some or [Action(type)]])
    return letters


def _action(file: TeiFile, element: Element) -> Action:
    parties = []
    for name in element.elements(*_TYPES, "name", "rs"):
        raw = [*name.get("ref").split(), name.get("key")]
        type = _TYPES.get(name.name) or type_in(name.get("type"))
        if type in ("", *_TYPES.values()):
            pointers = tuple(filter(None, map(file.pointers.parse, raw)))
            parties.append(Party(type, name.text(file.source.text, skip=("note",)), pointers))
    dates = (_date(file, date) for date in element.elements("date"))
    return Action(element.get("type"), tuple(parties), next(filter(None, dates), {}))


def _date(file: TeiFile, element: Element) -> dict[str, str]:
    found = {}
    with suppress(DateError):
        for name, side in _SIDES.items():
            if dates := parse_date(element.get(name) or element.get(f"{name}-iso")):
                if name == "when":
                    found = range_attributes(*dates)
                    break
                found |= _valid({name: [date for date in dates if date][side]})
        if not found and (dates := date_of(element, file.source.text)):
            found = range_attributes(*dates)
    if found and element.get("evidence") == "conjecture":
        found["evidence"] = "conjecture"
    if found and element.get("cert") == "low":
        found["cert"] = "low"
    return found


def range_attributes(start: str | None, end: str | None) -> dict[str, str]:
    return _valid({"notBefore": start or "", "notAfter": end} if end else {"when": start or ""})


def _valid(attributes: dict[str, str]) -> dict[str, str]:
    """CMIF has years of four digits only, and no Julian leap days: those keep their month."""
    found = {}
    for name, value in attributes.items():
        if re.fullmatch(r"(?!0000)\d{4}(-\d\d){0,2}", value):
            try:
                datetime.date.fromisoformat(f"{value}-01-01"[:10])
                found[name] = value
            except ValueError:
                found[name] = value[:7]
    return found
