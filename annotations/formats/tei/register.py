"""TEI's lists of people, places, organisations and works, in and out."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from html import escape

from anyascii import anyascii

from annotations.formats.core.dates import DateError, DateRange
from annotations.formats.core.markup import Element, attributes
from annotations.formats.core.pointers import AUTHORITIES, Pointers, address
from annotations.formats.core.records import Entry, Pointer
from annotations.formats.tei.header import date_of

_TYPES = {"person": "PER", "personGrp": "PER", "place": "LOC", "org": "ORG"}
WORKS = ("bibl", "biblStruct", "biblFull")
_NAMES = ("persName", "placeName", "orgName", "geogName", "name", "title")
_PLACE_NAMES = ("settlement", "region", "country", "district")
# For each type: its list, entries and names. An entry of unknown type is listed as a person.
_LISTS = {
    "PER": ("listPerson", "person", "persName"),
    "LOC": ("listPlace", "place", "placeName"),
    "ORG": ("listOrg", "org", "orgName"),
    "WORK": ("listBibl", "bibl", "title"),
}
_SAME = ("sameAs", "ref", "key")
_UNTYPED = "unknown-type"
_LETTERS = "A-Za-z_\u00c0-\u00d6\u00d8-\u00f6\u00f8-\u0131\u0391-\u03a1\u03a3-\u03ce\u0410-\u044f"
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def is_listed_work(element: Element) -> bool:
    """A work in a list is an entry if names can point at it, and otherwise part of the text."""
    listed = element.parent is not None and element.parent.name == "listBibl"
    return listed and element.name in WORKS and "xml:id" in element.attrs


def read_entries(root: Element, source: str, pointers: Pointers) -> dict[Element, Entry]:
    entries = {}
    for element in (root, *root.descendants(*_TYPES, *WORKS)):
        type = "WORK" if is_listed_work(element) else _TYPES.get(element.name)
        if type and not element.foreign:
            entry = _entry(element, type, source, pointers)
            if entry.label:
                entries[element] = entry
    return entries


def _names(entry: Element) -> list[Element]:
    parts = [entry, *entry.elements("analytic", "monogr", "titleStmt")]
    names = [name for part in parts for name in part.elements(*_NAMES)]
    if entry.name in WORKS:
        return [name for name in names if name.name == "title"]
    own = [n for n in names if n.name == "name" or n.name[:3] in (entry.name[:3], "geo")]
    own.sort(key=lambda name: name.get("type") not in ("main", "reg", "pref", "preferred"))
    return own or entry.elements(*_PLACE_NAMES, "label", "head")[:1]


def _label(name: Element, source: str) -> str:
    """Parts of a name are often written with nothing between them."""
    parts = name.elements("forename", "surname", "nameLink", "roleName", "addName", "genName")
    texts, whole = [part.text(source) for part in parts], name.text(source, skip=("note", "idno"))
    return " ".join(filter(None, texts)) if whole == "".join(texts) else whole


def identifier_places(
    entry: Element, source: str, pointers: Pointers
) -> Iterator[tuple[Pointer, Element, str]]:
    """Each identifier of an entry, with its element and attribute (empty for an idno's text)."""
    for idno in entry.elements("idno"):
        value, kind = idno.text(source), f"{idno.get('type')} {idno.get('subtype')}".lower()
        scheme = next((s for s in AUTHORITIES if s in kind), None)
        found = pointers.parse(f"{scheme}:{value}") if scheme else None
        if not found or found.scheme != scheme:
            found = pointers.parse(value)
        if found:
            yield found, idno, ""
    for element in (entry, *_names(entry), *entry.elements("ptr", "ref")):
        for attribute, value in element.attrs.items():
            if attribute not in (*_SAME, "target", "corresp"):
                continue
            for found in filter(
                None, map(pointers.parse, [value] if attribute == "key" else value.split())
            ):
                # Looser links count only when they lead to an authority.
                strict = attribute in _SAME and found.scheme not in ("local", "nil")
                if strict or found.scheme in AUTHORITIES:
                    yield found, element, attribute


def _entry(element: Element, type: str, source: str, pointers: Pointers) -> Entry:
    id = element.get("xml:id")
    own = [Pointer("local", id)] if id else []
    others = [found for found, _, _ in identifier_places(element, source, pointers)]
    labels = list(dict.fromkeys(filter(None, (_label(name, source) for name in _names(element)))))
    if not labels and type == "WORK":
        labels = [element.text(source, skip=("note", "idno"))]
    dated = element.elements("birth", "date") + element.find("monogr", "imprint", "date")
    born = _first_date(dated, source) or _first_date(
        element.elements("event") if id and type != "PER" else [], source, "existence"
    )
    died = _first_date(element.elements("death"), source)
    notes = element.elements("note", "desc", "occupation", "p")
    return Entry(
        tuple(dict.fromkeys(own + others)),
        next(filter(None, labels), id),
        "" if element.get("role") == _UNTYPED else type,
        tuple(labels[1:]),
        born.start if born else None,
        (died.end or died.start) if died else born.end if born and type != "PER" else None,
        next(filter(None, (note.text(source) for note in notes)), ""),
    )


def _first_date(elements: list[Element], source: str, type: str = "") -> DateRange | None:
    for element in elements:
        for candidate in (*element.elements("date"), element):
            with suppress(DateError):
                if (not type or element.get("type") == type) and (
                    date := date_of(candidate, source)
                ):
                    return date
    return None


def legal_id(text: str) -> str:
    """An xml:id: the text itself if it is one already."""
    if re.fullmatch(f"[{_LETTERS}][{_LETTERS}0-9.-]*", text):
        return text
    id = re.sub(r"[^A-Za-z0-9_.-]+", "-", anyascii(text)).strip("-")
    return id if re.match("[A-Za-z_]", id) else f"id-{id}"


def xml_text(text: str) -> str:
    """Text as markup may hold it. A control character becomes a space, so offsets hold."""
    return escape(_NOT_XML.sub(" ", text), quote=False).replace("\r", "&#13;")


def tei_document(title: str, content: str, profile: str = "") -> str:
    return (
        '<?xml version="1.0" encoding="UTF-8"?>\n<TEI xmlns="http://www.tei-c.org/ns/1.0">\n'
        f"<teiHeader>\n<fileDesc>\n<titleStmt><title>{xml_text(title)}</title></titleStmt>\n"
        "<publicationStmt><p>Exported from DELICATE.</p></publicationStmt>\n"
        "<sourceDesc><p>A DELICATE project.</p></sourceDesc>\n"
        f"</fileDesc>\n{profile}</teiHeader>\n{content}</TEI>\n"
    )


def write_register(entries: Iterable[Entry], title: str) -> bytes:
    """A stand-alone register. An entry's xml:id is its first identifier, if that is local."""
    lists = write_lists(entries) or "<p/>\n"
    return tei_document(title, f"<text>\n<body>\n{lists}</body>\n</text>\n").encode()


def write_lists(entries: Iterable[Entry], need_ids: bool = True) -> str:
    entries = list(entries)
    reserved = {i.value for entry in entries for i in entry.identifiers[:1] if i.scheme == "local"}
    used: set[str] = set()
    written: dict[str, list[str]] = {type: [] for type in _LISTS}
    for entry in entries:
        own = next((i.value for i in entry.identifiers[:1] if i.scheme == "local"), "")
        id = stem = legal_id(own or entry.label) if own or need_ids else ""
        number = 1
        while id and (id in used or (id in reserved and id != own)):
            number += 1
            id = f"{stem}-{number}"
        used.add(id)
        written[entry.type or "PER"].append(_write_entry(entry, id))
    return "".join(
        f"<{_LISTS[type][0]}>\n{''.join(items)}</{_LISTS[type][0]}>\n"
        for type, items in written.items()
        if items
    )


def idno(identifier: Pointer, prefix: str = "") -> str:
    type = identifier.scheme if identifier.scheme in (*AUTHORITIES, "key") else "URI"
    return f'<{prefix}idno type="{type}">{xml_text(address(identifier))}</{prefix}idno>'


def _write_entry(entry: Entry, id: str) -> str:
    _, tag, name = _LISTS[entry.type or "PER"]
    lines = [f"<{name}>{xml_text(entry.label)}</{name}>"]
    lines += [f'<{name} type="variant">{xml_text(alias)}</{name}>' for alias in entry.aliases]
    period = attributes({"from": entry.date or "", "to": entry.end_date or ""})
    if tag == "person":
        life = {"birth": entry.date, "death": entry.end_date}
        lines += [f'<{event} when="{escape(when)}"/>' for event, when in life.items() if when]
    elif period and tag == "bibl":
        lines.append(f"<date{period}/>")
    elif period:
        lines.append(f'<event type="existence"{period}><label>Existence</label></event>')
    lines += [idno(i) for i in entry.identifiers if i.scheme not in ("local", "nil")]
    if entry.description:
        lines.append(f"<note>{xml_text(entry.description)}</note>")
    attrs = attributes({"xml:id": id, "role": "" if entry.type else _UNTYPED})
    return f"  <{tag}{attrs}>\n" + "".join(f"    {line}\n" for line in lines) + f"  </{tag}>\n"
