"""The markup of a new entry, or of a new part of one, in the shape of its neighbours."""

import calendar
import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from html import escape
from statistics import fmean
from typing import NamedTuple, TypeVar

from annotations.formats.core.markup import Element, attributes, space_before
from annotations.formats.core.names import split_name
from annotations.formats.core.pointers import AUTHORITIES, address, parse_pointer
from annotations.formats.core.records import Entry, Pointer
from annotations.formats.tei.register import UNTYPED, Held, Listed, name_parts, years_in_heading
from linking.records import year_of

T = TypeVar("T", bound=Hashable)
Attrs = tuple[tuple[str, str], ...]

SAMPLE = 300
# For each type: its list, its entries and their names. Any other type has a list of items.
_PLAIN = {
    "PER": ("listPerson", "person", "persName"),
    "": ("listPerson", "person", "persName"),
    "LOC": ("listPlace", "place", "placeName"),
    "ORG": ("listOrg", "org", "orgName"),
    "WORK": ("listBibl", "bibl", "title"),
    "event": ("listEvent", "event", "label"),
}
_ORDER = {"name": 0, "alias": 0.5, "start": 20, "end": 21, "idno": 30, "note": 40}
_VARIANT = re.compile(r"(?i)^alt|varian|^other|^aka|^alias")
_STYLE_ATTRIBUTES = ("type", "subtype", "level", "scheme")
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def xml_text(text: str) -> str:
    """Text as markup may hold it. A control character becomes a space, so offsets hold."""
    return escape(_NOT_XML.sub(" ", text), quote=False).replace("\r", "&#13;")


def dated(attribute: str, date: str | None) -> dict[str, str]:
    """A date as an attribute. A leap day that only the Julian calendar has needs a custom one."""
    if date and date.endswith("-02-29") and not calendar.isleap(year_of(date) or 0):
        attribute = f"{attribute.partition('-')[0]}-custom"
    return {attribute: date} if date else {}


def commonest(values: Iterable[T], default: T) -> T:
    counted = Counter(values).most_common(1)
    return counted[0][0] if counted else default


def _style(element: Element) -> Attrs:
    return tuple(item for item in element.attrs.items() if item[0] in _STYLE_ATTRIBUTES)


class Written(NamedTuple):
    """An identifier as the neighbours would write it."""

    place: str
    """idno or ptr for an element of its own; entry or name for an attribute."""
    attribute: str
    value: str
    attrs: Attrs = ()


class EntryShape:
    def __init__(
        self,
        type: str,
        neighbours: Sequence[Listed],
        prefix: str = "",
        with_qids: Callable[[], Sequence[Listed]] = tuple,
    ) -> None:
        """`with_qids` gives entries of any type that show how the edition writes a QID."""
        self.type, self.prefix, self.with_qids = type, prefix, with_qids
        self.sample = sample = neighbours[:: len(neighbours) // SAMPLE + 1]
        listing, element, self._plain_name = _PLAIN.get(type, ("list", "item", "label"))
        self.element = commonest((e.element.name for e in sample), element)
        self.list = commonest((p.name for e in sample if (p := e.element.parent)), listing)
        self.list_attrs = {"type": type} if self.list == "list" else {}
        self._named = [(e, next(iter(e.names.values()))) for e in sample if e.names]
        # In a place, an event must stand among the names and before any identifier.
        early = {"start": 0.6} if self.element in ("place", "org") else {}
        self._order = _ORDER | early | self._positions()

    def _tag(self, name: str, attrs: Iterable[tuple[str, str]], content: str = "") -> str:
        opening = f"<{self.prefix}{name}{attributes(dict(attrs))}"
        return f"{opening}>{content}</{self.prefix}{name}>" if content else f"{opening}/>"

    def _usual(self, having: Iterable[object]) -> bool:
        """Whether a fifth of the neighbours have something. True if there are none."""
        return 5 * sum(map(bool, having)) >= len(self.sample)

    def _positions(self) -> dict[str, float]:
        """How far after the main name each kind of child stands, on average."""
        found: dict[str, list[int]] = {}
        for e, _ in self._named:
            children, slots = e.element.elements(), slots_of(e)
            at = {slot: children.index(child) for child, slot in reversed(slots.items())}
            for slot in at.keys() - {"alias"} if "name" in at else ():
                found.setdefault(slot, []).append(at[slot] - at["name"])
        return {slot: fmean(offsets) for slot, offsets in found.items()}

    def rank(self, slot: str) -> float:
        if slot == "end":
            return self._order["start"] + 0.01
        return self._order[slot]

    def name(self, label: str, main: bool) -> str:
        others = [name for e in self.sample for name in list(e.names.values())[1:]]
        names = [name for _, name in self._named]
        element = commonest((name.name for name in names), self._plain_name)
        variant: Attrs = () if element in ("label", "catDesc", "orth") else (("type", "variant"),)
        # A type such as "birthname" says more than is known of a new name.
        neutral = (s for s in map(_style, others) if all(_VARIANT.search(value) for _, value in s))
        attrs = commonest(map(_style, names), ()) if main else commonest(neutral, variant)
        return self._tag(element, attrs, self._content(label) if main else xml_text(label))

    def _content(self, label: str) -> str:
        """A person's name in the neighbours' parts, or in their order."""
        surname, forename = split_name(label)
        if self.element != "person" or not forename:
            return xml_text(label)
        shapes = [(e, name, _part_order(name, e.source)) for e, name in self._named]
        order = commonest((order for _, _, order in shapes), ())
        if order:
            e, name = next((e, name) for e, name, found in shapes if found == order)
            return self.in_parts(name, e.source, surname, forename)
        inverted = 2 * sum("," in e.entry.label for e, _ in self._named) > len(self._named)
        return xml_text(f"{surname}, {forename}" if inverted and "," not in label else label)

    def in_parts(self, model: Element, source: str, surname: str, forename: str) -> str:
        """The content of a name, with the order and spacing of the model's parts."""
        parts, texts = name_parts(model, source), {"surname": surname, "forename": forename}
        order = _part_order(model, source) or ("forename", "surname")
        between = source[parts[0].end : parts[1].start] if len(parts) > 1 else " "
        content = between.join(self._tag(n, (), xml_text(texts[n])) for n in order if texts[n])
        return source[model.inner : parts[0].start] + content + space_before(source, model.close)

    def _date_style(self) -> tuple[bool, str, bool]:
        """Whether a date has a date element, its attribute if any, and whether it has text."""

        def style(e: Listed, holder: Element) -> tuple[bool, str, bool]:
            attribute = next(
                (a for a in holder.attrs if a.startswith(("when", "from", "notB"))), ""
            )
            attribute = attribute and "when" + "-iso" * attribute.endswith("-iso")
            return holder.name == "date", attribute, bool(holder.children and not holder.elements())

        return commonest(
            (style(e, e.start) for e in self.sample if e.start), (False, "when", False)
        )

    def life_date(self, event: str, date: str) -> str:
        """A birth or a death."""
        inner, attribute, has_text = self._date_style()
        attrs, text = (
            dated(attribute, date).items() if attribute else (),
            date * (has_text or not attribute),
        )
        if inner:
            return self._tag(event, (), self._tag("date", attrs, text))
        return self._tag(event, attrs, text)

    def period_attributes(self, start: str | None, end: str | None) -> dict[str, str]:
        suffix = "-iso" * self._date_style()[1].endswith("-iso")
        single = not end and self.element not in ("place", "org")
        return dated(("when" if single else "from") + suffix, start) | dated(f"to{suffix}", end)

    def period(self, start: str | None, end: str | None) -> str:
        """The dates of anything but a person or an event."""
        attrs = self.period_attributes(start, end)
        if self.element in ("place", "org"):
            label = self._tag("label", (), "Existence")
            return self._tag("event", {"type": "existence", **attrs}.items(), label)
        text = "–".join(filter(None, (start, end))) * self._date_style()[2]
        return self._tag("date", attrs.items(), text)

    def _models(self, scheme: str) -> list[tuple[Listed, Held]]:
        """The neighbours' identifiers of this authority, or else those of any."""
        held = [(e, h) for e in self.sample for h in e.held if h.pointer.scheme in AUTHORITIES]
        same = [(e, h) for e, h in held if h.pointer.scheme == scheme]
        if not same and scheme == "wikidata":
            others = ((e, h) for e in self.with_qids() for h in e.held if h.element.name == "idno")
            same = [(e, h) for e, h in others if h.pointer.scheme == scheme]
        return same or held

    def identifier(self, pointer: Pointer) -> Written:
        plain = Written("idno", "", "", (("type", _idno_type(pointer)),))
        found = commonest((_like(e, h, pointer) for e, h in self._models(pointer.scheme)), plain)
        if pointer.scheme not in AUTHORITIES and found.attrs != plain.attrs:
            found = found if pointer.scheme == "uri" and "{}" not in found.value else plain
        if (
            self.element in ("biblFull", "category", "entry", "term", "role")
            and not found.attribute
        ):
            found = Written("entry", "sameAs", "")
        literal = pointer.scheme == "key" and parse_pointer(pointer.value) == pointer
        usual = pointer.value if literal else address(pointer)
        return found._replace(value=found.value.replace("{}", pointer.value) or usual)

    def identifier_element(self, written: Written) -> str:
        if written.place == "ptr":
            return self._tag("ptr", (*written.attrs, ("target", written.value)))
        return self._tag("idno", written.attrs, xml_text(written.value))

    def note(self, text: str) -> str:
        notes = [e.description for e in self.sample if e.description and not e.description.attrs]
        plain = "desc" if self.element == "category" else "note"
        return self._tag(commonest((n.name for n in notes), plain), (), xml_text(text))

    def markup(self, entry: Entry, id: str, indent: str = "") -> str:
        """A whole entry. Its `notes` are written only if the neighbours have such.

        `indent` is the white space before it, where it has no neighbours.
        """
        attrs = {"xml:id": id, "role": "" if entry.type else UNTYPED}
        children, on_name = self._children(entry, attrs)
        model = next((e for e, _ in self._named if e.element.name == self.element), None)
        inner, closing = (f"{indent}  ", indent) if "\n" in indent else ("", "")
        if model:
            inner = space_before(model.source, model.element.elements()[0].start)
            closing = space_before(model.source, model.element.close)
        if on_name:
            children[0] = "name", children[0][1].replace(">", f"{attributes(on_name)}>", 1)
        ordered = sorted(children, key=lambda child: self.rank(child[0]))
        deeper = inner + inner[len(closing) :]
        content = "".join(inner + markup for markup in self._wrapped(ordered, inner, deeper))
        return self._tag(self.element, attrs.items(), content + closing)

    def _children(
        self, entry: Entry, attrs: dict[str, str]
    ) -> tuple[list[tuple[str, str]], dict[str, str]]:
        """Each child with its slot, and the attributes of the main name. Adds to `attrs`."""
        label, dates = self._dated(entry, attrs)
        children = [("name", self.name(label, main=True)), *dates]
        children += [("alias", self.name(alias, main=False)) for alias in entry.aliases]
        on_name: dict[str, str] = {}
        for pointer in entry.identifiers:
            if pointer.scheme in ("local", "file", "nil"):
                continue
            written = self.identifier(pointer)
            if written.place in ("idno", "ptr"):
                children.append(("idno", self.identifier_element(written)))
            else:
                holder = attrs if written.place == "entry" else on_name
                holder[written.attribute] = (
                    f"{holder.get(written.attribute, '')} {written.value}".strip()
                )
        if entry.same_as:
            attrs["sameAs"] = f"{attrs.get('sameAs', '')} {entry.same_as.spelling}".strip()
        plain_notes = (e.description and not e.description.attrs for e in self.sample)
        if note := entry.description or entry.notes * bool(
            self.sample and self._usual(plain_notes)
        ):
            children.append(("note", self.note(note)))
        return children, on_name

    def _dated(self, entry: Entry, attrs: dict[str, str]) -> tuple[str, list[tuple[str, str]]]:
        """The label, with years if the neighbours' labels have them, and the dates' elements."""
        start, end = entry.date, entry.end_date
        usual = self._usual(e.start for e in self.sample)
        if not (start or end):
            return entry.label, []
        if self.element == "event":
            attrs |= self.period_attributes(start, end)
            return entry.label, []
        if self.element != "person":
            return entry.label, [("start", self.period(start, end))] if usual else []
        if (
            start
            and not usual
            and self._usual(years_in_heading(e.entry.label) for e in self.sample)
        ):
            years = "-".join(str(year_of(date) or "") for date in (start, end))
            heading = ", ".join(filter(None, split_name(entry.label)))
            return entry.label if years_in_heading(entry.label) else f"{heading}, {years}", []
        life = (("start", "birth", start), ("end", "death", end))
        return entry.label, [
            (slot, self.life_date(event, date)) for slot, event, date in life if date
        ]

    def _wrapped(self, children: list[tuple[str, str]], space: str, deeper: str) -> list[str]:
        """Some entries keep their names, identifiers and dates in an inner element."""

        def of(*slots: str) -> str:
            return "".join(deeper + markup for s in slots for slot, markup in children if slot == s)

        holder = commonest((p.name for _, name in self._named if (p := name.parent)), self.element)
        notes = [markup for slot, markup in children if slot == "note"]
        if self.element == "biblStruct":
            imprint = self._tag("imprint", (), of("start").strip() or self._tag("date", ()))
            return [
                self._tag("monogr", (), of("name", "alias", "idno") + deeper + imprint + space),
                *notes,
            ]
        if holder == self.element:
            return [markup for _, markup in children]
        return [self._tag(holder, (), of("name", "alias", "idno") + space), *notes]


def slots_of(listed: Listed) -> dict[Element, str]:
    """The children of an entry that hold its values, in order, each with what it holds."""
    holders = {held.element: "idno" for held in listed.held if held.element.name in ("idno", "ptr")}
    holders |= {name: "alias" if n else "name" for n, name in enumerate(listed.names.values())}
    for slot, holder in (
        ("end", listed.end),
        ("start", listed.start),
        ("note", listed.description),
    ):
        if holder and holder.parent:
            holders[holder if holder.parent is listed.element else holder.parent] = slot
    return {child: holders[child] for child in listed.element.elements() if child in holders}


def _part_order(name: Element, source: str) -> tuple[str, ...]:
    found = dict.fromkeys(
        p.name for p in name_parts(name, source) if p.name in ("surname", "forename")
    )
    return tuple(found) if len(found) == 2 else ()


def _idno_type(pointer: Pointer) -> str:
    return pointer.scheme if pointer.scheme in (*AUTHORITIES, "key") else "URI"


def _like(listed: Listed, held: Held, pointer: Pointer) -> Written:
    """How one neighbour's identifier is written, applied to another. "{}" is its number."""
    model, element = held.pointer, held.element
    place = element.name if element.name in ("idno", "ptr") else "name"
    place = "entry" if element is listed.element else "ptr" if element.name == "ref" else place
    before, _, after = model.spelling.rpartition(model.value)
    attrs = _style(element) if place in ("idno", "ptr") else ()
    if model.scheme == pointer.scheme:
        return Written(place, held.attribute, f"{before}{{}}{'/' * (after == '/')}", attrs)
    # An attribute that names the neighbour's authority must name this one.
    renamed = tuple((n, _idno_type(pointer) if model.scheme in v.lower() else v) for n, v in attrs)
    if pointer.scheme == "uri":
        renamed = tuple(pair for pair in renamed if pair in attrs) or renamed
    return Written(place, held.attribute, "{}" if not before and renamed != attrs else "", renamed)
