"""Reads the entries of TEI's lists: people, places, organisations, works, events and the rest."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import NamedTuple

from annotations.formats.core.dates import DateError, DateRange
from annotations.formats.core.entity_types import type_code
from annotations.formats.core.markup import Element, Text
from annotations.formats.core.parsing import words
from annotations.formats.core.pointers import AUTHORITIES, Pointers
from annotations.formats.core.records import Entry, Name, Pointer
from annotations.formats.tei.header import date_of

WORKS = ("bibl", "biblStruct", "biblFull")
LISTS = words("listPerson listPlace listOrg listEvent listObject listRelation")
NAME_PARTS = ("forename", "surname", "nameLink", "roleName", "addName", "genName")
UNTYPED = "unknown-type"
MAX_NOTES = 1000
MAX_RELATIONS = 50

# Each element that can be an entry: its type, and the elements that hold its names.
_KINDS = {
    "person": ("PER", "persName name"),
    "personGrp": ("PER", "persName orgName name"),
    "place": ("LOC", "placeName geogName name"),
    "org": ("ORG", "orgName name"),
    **dict.fromkeys(WORKS, ("WORK", "title")),
    "event": ("event", "eventName label head name"),
    "object": ("object", "objectName name head"),
    "category": ("term", "term gloss catDesc"),
    "item": ("term", "label term name title head"),
    "entry": ("term", "orth"),
    "nym": ("term", "orth"),
    "term": ("term", ""),
    "msDesc": ("WORK", "msName head"),
    "role": ("PER", ""),
}
_NAME_HOLDERS = (
    "analytic",
    "monogr",
    "titleStmt",
    "objectIdentifier",
    "msIdentifier",
    "catDesc",
    "form",
)
_OTHER_NAMES = words("settlement region country district label head desc form")
# These have many other uses, so an id alone does not make one an entry.
_ONLY_IF_NAMED = words("category item entry nym term msDesc role")
_LAYOUTS = words("index gloss simple bulleted ordered unordered numbered list register terms")
_DESCRIPTIONS = ("note", "desc", "occupation", "p")
_NOTES = (*_DESCRIPTIONS, "author", "affiliation", "nationality", "country", "region", "settlement")
_SAME = ("sameAs", "ref", "key")


class Held(NamedTuple):
    """An identifier of an entry, and where it is written."""

    pointer: Pointer
    element: Element
    attribute: str
    """Empty for the text of an idno."""


@dataclass(slots=True)
class Listed:
    """An entry, with the elements that hold its values."""

    entry: Entry
    element: Element
    source: str
    names: dict[str, Element]
    held: list[Held]
    start: Element | None
    end: Element | None
    description: Element | None

    @property
    def only_if_named(self) -> bool:
        return self.element.name in _ONLY_IF_NAMED


def is_listed_work(element: Element) -> bool:
    """A work in a list is an entry if names can point at it, and otherwise part of the text."""
    if element.name not in WORKS or "xml:id" not in element.attrs:
        return False
    *inner, root, _ = element.lineage()
    return root.name in WORKS or any(e.name == "listBibl" for e in (*inner, root))


def _is_entry(element: Element) -> bool:
    name, parent = element.name, element.parent.name if element.parent else ""
    if element.foreign:
        return False
    if name in WORKS:
        return is_listed_work(element)
    if "xml:id" in element.attrs:
        return name != "event" or parent in ("listEvent", "event", "")
    outer = element.parent.lineage() if element.parent else ()
    return name in ("person", "personGrp", "place", "org") and not any(
        e.name in _KINDS for e in outer
    )


def read_entries(root: Element, source: str, pointers: Pointers) -> list[Listed]:
    """Everything in a file that may be an entry."""
    found = [root, *root.descendants(*_KINDS, "relation")]
    related = _relations((e for e in found if e.name == "relation"), pointers)
    listed = (
        _read(e, source, pointers, related) for e in found if e.name in _KINDS and _is_entry(e)
    )
    return [e for e in listed if e.entry.label]


def in_force(
    listed: list[Listed], names: Iterable[Name], root: Element, path: str, is_register: bool
) -> list[Listed]:
    """The entries proper. In a register file each of them has an identifier."""
    certain = {e.element for e in listed if not e.only_if_named}
    named = {pointer for name in names for pointer in name.pointers}

    def counts(e: Listed) -> bool:
        if e.element in certain or e.entry.identifiers[0] in named:
            return True
        outer = list(e.element.lineage())
        in_header = any(element.name == "teiHeader" for element in outer)
        return is_register and certain.isdisjoint(outer) and not (certain and in_header)

    kept = list(filter(counts, listed))
    for e in kept if is_register else ():
        own = e.entry.identifiers
        if len(kept) == 1 and "xml:id" not in e.element.attrs:
            id = root.get("xml:id") or posixpath.splitext(posixpath.basename(path))[0]
            e.entry = replace(e.entry, identifiers=(Pointer("local", id), *own))
        elif not own:
            e.entry = replace(e.entry, identifiers=(Pointer("key", e.entry.label),))
    return kept


def _relations(
    elements: Iterable[Element], pointers: Pointers
) -> dict[str, list[tuple[str, Pointer]]]:
    """What the relation elements say, by the id of each party."""
    found: dict[str, list[tuple[str, Pointer]]] = defaultdict(list)
    for element in elements:
        active, passive, mutual = (
            list(filter(None, map(pointers.parse, element.get(name).split()[:MAX_RELATIONS])))
            for name in ("active", "passive", "mutual")
        )
        for these, those in ((active, passive), (passive, active), (mutual, mutual)):
            for party in these:
                found[party.value] += [(element.get("name"), p) for p in those if p != party]
    return found


def _read(
    element: Element, source: str, pointers: Pointers, related: dict[str, list[tuple[str, Pointer]]]
) -> Listed:
    id, names = element.get("xml:id"), _names(element, source)
    held = list(_held(element, names.values(), source, pointers))
    own, same_as = _identity(element, held)
    label, *aliases = list(names) or [_bare_label(element, source)]
    (start, first), (end, last) = _dates(element, source)
    if element.name == "person" and (years := years_in_heading(label)):
        first, last = first or years[1].zfill(4), last or (years[2] and years[2].zfill(4))
    notes = {e: text for e in element.elements(*_NOTES) if (text := _prose(e, source))}
    describing = (e for e in notes if e.name in _DESCRIPTIONS and e not in names.values())
    description = next(describing, None)
    relations = dict.fromkeys([*related.get(id, ()), *_mentioned(element, pointers)])
    type, kind = _type_and_kind(element)
    entry = Entry(
        own,
        label,
        type,
        tuple(aliases),
        first,
        last,
        notes.pop(description) if description else "",
        same_as,
        "; ".join(dict.fromkeys(notes.values()))[:MAX_NOTES],
        tuple(relations)[:MAX_RELATIONS],
        _coordinates(element, source),
        kind,
    )
    return Listed(entry, element, source, names, held, start, end, description)


def years_in_heading(label: str) -> re.Match[str] | None:
    """The years of birth and death in a library heading, such as "Adams, John, 1735-1826"."""
    if re.search(r"(?i)\b(?:bce?|b\.c|a\.c|v\. ?chr|fl|active|reigned)\b", label):
        return None
    return re.search(r"[, (]([1-9][0-9]{2,3})\??[-–]([1-9][0-9]{2,3})?\??\)?$", label)


def _identity(entry: Element, held: list[Held]) -> tuple[tuple[Pointer, ...], Pointer | None]:
    """Its identifiers, its own id first, and the other entry of the edition that it is."""
    inward = [h.pointer for h in held if h.pointer.scheme in ("local", "file")]
    id, number = entry.get("xml:id"), entry.get("n")
    own = [Pointer("local", id)] if id else inward[:1] or [Pointer("key", number)] * bool(number)
    same_as = next((pointer for pointer in inward if pointer not in own), None)
    return tuple(dict.fromkeys(own + [h.pointer for h in held if h.pointer not in inward])), same_as


def _type_and_kind(entry: Element) -> tuple[str, str]:
    type = "" if entry.get("role") == UNTYPED else _KINDS[entry.name][0]
    word = entry.parent.get("type") if entry.parent and entry.parent.name not in _KINDS else ""
    if entry.name == "item" and word not in _LAYOUTS:
        type = type_code(word) or type
    return type, f"{entry.name} {word}".strip()


def _names(entry: Element, source: str) -> dict[str, Element]:
    """Each form of its name, the main one first."""
    wanted = _KINDS[entry.name][1].split()
    holders = [*entry.elements(*_NAME_HOLDERS), entry]
    found = [name for holder in holders for name in holder.elements(*wanted)] if wanted else []
    found = [name for name in found if name not in holders or not name.elements(*wanted)]
    found.sort(key=lambda name: name.get("type") not in ("main", "reg", "pref", "preferred"))
    names: dict[str, Element] = {}
    for name in found or entry.elements(*_OTHER_NAMES)[:1]:
        if (label := label_of(name, source)) and not label.startswith(("http://", "https://")):
            names.setdefault(label, name)
    return names


def _bare_label(entry: Element, source: str) -> str:
    unnamed = entry.name in ("person", "personGrp", "place", "org", "object")
    text = "" if unnamed else entry.text(source, skip=("note", "idno", entry.name))
    return text[:MAX_NOTES] or entry.get("xml:id")


def name_parts(name: Element, source: str) -> list[Element]:
    """The forename, surname and so on, if the name consists of nothing else."""
    parts = name.elements(*NAME_PARTS)
    between = (source[c.start : c.end] for c in name.children if isinstance(c, Text))
    whole = len(parts) == len(name.elements()) - len(name.elements("note", "idno"))
    return parts if parts and whole and not "".join(between).strip(" \t\r\n,") else []


def label_of(name: Element, source: str) -> str:
    """A name in parts that begins with the surname is read as "Rose, Wilhelm"."""
    parts = [(part.name, text) for part in name_parts(name, source) if (text := part.text(source))]
    if not parts:
        return name.text(source, skip=("note", "idno"))
    kinds, texts = [kind for kind, _ in parts], [text for _, text in parts]
    if "forename" in kinds and "surname" in kinds[: (first := kinds.index("forename"))]:
        texts[first - 1] = texts[first - 1].removesuffix(",") + ","
    return " ".join(texts)


def _held(
    entry: Element, names: Iterable[Element], source: str, pointers: Pointers
) -> Iterator[Held]:
    for holder in (entry, *entry.elements(*_NAME_HOLDERS)):
        for idno in holder.elements("idno"):
            if found := _idno(idno, source, pointers):
                yield Held(found, idno, "")
    for element in (entry, *names, *entry.elements("ptr", "ref")):
        for attribute in (*_SAME, "target", "corresp") if element.attrs else ():
            value = element.get(attribute)
            for token in [value] if attribute == "key" else value.split():
                found = pointers.in_attribute(attribute, token)
                if found and _identifies(found, attribute, element.name):
                    yield Held(found, element, attribute)


def _identifies(pointer: Pointer, attribute: str, holder: str) -> bool:
    """Looser links count only when they lead to an authority."""
    if pointer.scheme in ("local", "nil"):
        return pointer.scheme == "local" and attribute == "sameAs"
    loose = attribute not in _SAME or holder == "ref"
    return (
        not loose
        or pointer.scheme in AUTHORITIES
        or (attribute, pointer.scheme) == ("corresp", "uri")
    )


def _idno(idno: Element, source: str, pointers: Pointers) -> Pointer | None:
    value, kind = idno.text(source), f"{idno.get('type')} {idno.get('subtype')}".lower()
    scheme = next((s for s in AUTHORITIES if s in kind), None)
    found = pointers.parse(f"{scheme}:{value}") if scheme else None
    if not found or found.scheme != scheme:
        found = pointers.parse(value)
    if not found or found.scheme == "nil":
        return None
    if found.scheme in ("local", "file") and "#" not in value:
        return Pointer("key", value, value)
    return Pointer(found.scheme, found.value, value)


_Dated = tuple[Element | None, str | None]


def _dates(entry: Element, source: str) -> tuple[_Dated, _Dated]:
    """Its first and last date, each with the element that gives it."""
    if entry.name in ("person", "personGrp", "role"):
        start, born = _first_date(entry.elements("birth", "date"), source)
        end, died = _first_date(entry.elements("death"), source)
        return (start, born and born.start), (end, died and (died.end or died.start))
    dated = entry.elements("date") + entry.find("monogr", "imprint", "date")
    dated += [e for e in entry.elements("event") if e.get("type") == "existence"]
    if entry.name == "event" and any(
        a.startswith(("when", "from", "to", "not")) for a in entry.attrs
    ):
        dated = [entry]
    holder, dates = _first_date(dated, source)
    if holder and dates and not dates.end and _is_end_only(holder):
        return (holder, None), (holder, dates.start)
    return (holder, dates and dates.start), (holder, dates and dates.end)


def _is_end_only(holder: Element) -> bool:
    stems = {attribute.partition("-")[0] for attribute in holder.attrs}
    return "to" in stems and not stems & {"when", "from", "notBefore"}


def _first_date(elements: list[Element], source: str) -> tuple[Element | None, DateRange | None]:
    for element in elements:
        for candidate in (*element.elements("date"), element):
            with suppress(DateError):
                if date := date_of(candidate, source):
                    return candidate, date
    return None, None


def _prose(element: Element, source: str) -> str:
    text = element.text(source, skip=("idno", "bibl", "geo", "ptr"))
    return "" if text.isdigit() or text.startswith(("http://", "https://")) else text


def _mentioned(entry: Element, pointers: Pointers) -> Iterator[tuple[str, Pointer]]:
    """The entry that it lies in, and those that its notes, authors and places point at."""
    outer = (e for e in entry.lineage() if e is not entry and e.name == entry.name)
    if id := next((e.get("xml:id") for e in outer), ""):
        yield "part of", Pointer("local", id)
    own = _KINDS[entry.name][1].split()
    for child in entry.elements():
        if child.name in own or child.name in _KINDS or child.name.startswith("list"):
            continue
        for element in (child, *child.descendants()):
            value = element.get("ref").split()[:1] or [element.get("key")]
            if value[0] and (found := pointers.parse(value[0])):
                authored = "author" in (child.name, element.name)
                word = "author" if authored else "" if child.name in _DESCRIPTIONS else child.name
                yield word, Pointer(found.scheme, found.value)


def _coordinates(entry: Element, source: str) -> tuple[float, float] | None:
    """A location that names another place gives that place's coordinates."""
    own = [e for e in entry.elements("location") if not e.elements("placeName")]
    for geo in (geo for holder in (entry, *own) for geo in holder.elements("geo")):
        found = re.findall(r"-?[0-9]+(?:[.,][0-9]+)?", geo.text(source))
        numbers = [float(number.replace(",", ".")) for number in found]
        if len(numbers) in (2, 3) and abs(numbers[0]) <= 90 and abs(numbers[1]) <= 180:
            return numbers[0], numbers[1]
    return None
