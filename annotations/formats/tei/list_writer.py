"""Writes entries into an edition's own lists. Whatever they do not touch keeps its characters."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise

from annotations.formats.core.markup import Element, Patch, attributes, space_before
from annotations.formats.core.names import split_name
from annotations.formats.core.pointers import AUTHORITIES, address
from annotations.formats.core.records import Entry, Pointer
from annotations.formats.tei.entry_shape import EntryShape, commonest, dated, slots_of, xml_text
from annotations.formats.tei.reader import TeiFile
from annotations.formats.tei.register import Held, Listed, name_parts, years_in_heading
from linking.text import fold

_DATING = re.compile(r"(when|from|to|notBefore|notAfter)(-iso|-custom)?")
# Elements that may hold a list of any kind.
_ANY_LIST = ("body", "div", "back", "front", "standOff", "sourceDesc")


@dataclass(frozen=True, slots=True)
class ListEdits:
    """Everything that an export changes in one file's lists."""

    updates: Mapping[Pointer, Entry] = field(default_factory=dict)
    """What an entry should say, by its first identifier."""
    additions: Sequence[Entry] = ()
    neighbours: Callable[[Entry], Sequence[Listed]] = lambda _: ()
    """Entries of other files to follow, where this one has few of the kind."""
    with_qids: Callable[[], Sequence[Listed]] = tuple


def same_kind(listed: Iterable[Listed], entry: Entry) -> list[Listed]:
    by_type = [e for e in listed if e.entry.type == entry.type or e.entry.kind == entry.kind]
    return [e for e in by_type if e.entry.kind == entry.kind] or by_type


class ListWriter:
    def __init__(self, file: TeiFile, edits: ListEdits) -> None:
        self.file, self.edits, self.source = file, edits, file.source.text
        self.patch = Patch(self.source, ignore_case=False)
        self.newline = "\r\n" if "\r\n" in self.source else "\n"
        self._shapes: dict[tuple[str, str], EntryShape] = {}

    def shape(self, entry: Entry) -> EntryShape:
        if (key := (entry.type, entry.kind)) not in self._shapes:
            own = same_kind(self.file.listed, entry)
            others = self.edits.neighbours(entry) if len(own) < 20 else ()
            self._shapes[key] = EntryShape(
                entry.type, [*own, *others], self.file.root.prefix, self.edits.with_qids
            )
        return self._shapes[key]

    def write(self) -> str:
        for listed in self.file.listed:
            wanted = self.edits.updates.get(next(iter(listed.entry.identifiers), Pointer("", "")))
            if wanted and not listed.element.virtual:
                _EntryEditor(self, listed).apply(wanted)
        by_kind: dict[tuple[str, str], list[Entry]] = defaultdict(list)
        for entry in self.edits.additions:
            by_kind[entry.type, entry.kind].append(entry)
        homeless = [entries for entries in by_kind.values() if not self._add(entries)]
        self._add_lists(homeless)
        return self.patch.apply()

    def insert(self, at: int, markup: str, order: int = 0) -> None:
        self.patch.insert(at, re.sub(r"\r?\n", self.newline, markup), (order,))

    def _markup(self, entry: Entry, indent: str) -> str:
        return self.shape(entry).markup(entry, entry.identifiers[0].value, indent)

    def _add(self, entries: list[Entry]) -> bool:
        """Put entries of one kind into the list that has most of that kind, if there is one."""
        kin = [
            e for e in same_kind(self.file.listed, entries[0]) if e.element is not self.file.root
        ]
        parents = (e.element.parent for e in kin)
        home = commonest((p for p in parents if p and p.name != kin[0].element.name), None)
        siblings = [e for e in kin if e.element.parent is home and not e.element.virtual]
        if not siblings:
            return False
        labels = [fold(e.entry.label) for e in siblings]
        in_order = len(labels) > 9 and sum(a <= b for a, b in pairwise(labels)) > 0.85 * len(labels)
        space = space_before(self.source, siblings[-1].element.start)
        for entry in entries:
            markup, before = self._markup(entry, space), len(siblings)
            if in_order:
                heading = (
                    ", ".join(split_name(entry.label))
                    if "," in siblings[0].entry.label
                    else entry.label
                )
                before = bisect_right(labels, fold(heading))
            if before:
                self.insert(siblings[before - 1].element.end, space + markup, 1)
            else:
                self.insert(siblings[0].element.start, markup + space, 1)
        return True

    def _add_lists(self, groups: list[list[Entry]]) -> None:
        """Give each kind a list: an empty one, or a new one where the edition keeps its lists."""
        root, placed = self.file.root, defaultdict[str, str](str)
        for entries in groups:
            shape = self.shape(entries[0])
            empty = next((e for e in root.descendants(shape.list) if not e.elements()), None)
            parent = empty.parent if empty else self._parent_for(shape)
            last = empty or (parent.elements()[-1] if parent and parent.elements() else None)
            space = space_before(self.source, last.start) if last else "\n"
            markup = self._list_markup(entries, empty.attrs if empty else shape.list_attrs, space)
            if empty:
                self.patch.replace(empty.start, empty.end, "")
                self.insert(empty.start, markup)
            elif last:
                self.insert(last.end, space + markup, 2)
            else:
                in_back = any(e.name == "back" for n in shape.sample for e in n.element.lineage())
                placed["back" if in_back and root.find("text", "body") else "standOff"] += markup
        for name, lists in placed.items():
            after = root.find("text", "body") if name == "back" else root.elements("teiHeader")
            if after:
                markup = f"<{root.prefix}{name}>{lists}</{root.prefix}{name}>"
                self.insert(after[-1].end, space_before(self.source, after[-1].start) + markup)

    def _list_markup(self, entries: list[Entry], attrs: Mapping[str, str], space: str) -> str:
        name = self.file.root.prefix + self.shape(entries[0]).list
        inner = f"{space}  " if "\n" in space else ""
        content = "".join(inner + self._markup(entry, inner) for entry in entries)
        return f"<{name}{attributes(attrs)}>{content}{space}</{name}>"

    def _parent_for(self, shape: EntryShape) -> Element | None:
        """Where this file has its other lists, or else where the neighbours have theirs."""
        root = self.file.root
        outer = (e for listed in self.file.listed[-1:] for e in listed.element.lineage())
        found = [e for e in outer if e.name in _ANY_LIST][:1]
        for neighbour in shape.sample[-1:]:
            path = [e.name for e in neighbour.element.lineage()][-3:1:-1]
            found += root.find(*path) if path and "body" not in path else []
        found += root.elements("standOff")
        # A list of items would be part of a document's text, and the header allows prose or lists.
        return next((e for e in found if self._may_hold(e, shape)), None)

    def _may_hold(self, parent: Element, shape: EntryShape) -> bool:
        outer = {element.name for element in parent.lineage()}
        if "teiHeader" in outer and parent.elements("p", "ab"):
            return False
        read = shape.list == "list" and "text" in outer and not self.file.reading.is_register
        return not read and bool(parent.elements())


class _EntryEditor:
    def __init__(self, writer: ListWriter, listed: Listed) -> None:
        self.writer, self.listed, self.element = writer, listed, listed.element
        self.patch, self.source, self.shape = (
            writer.patch,
            writer.source,
            writer.shape(listed.entry),
        )
        self.content = ""
        """For an entry that has no child elements: those that it gains."""

    def apply(self, wanted: Entry) -> None:
        had, wanted = self._dated_in_heading(self.listed.entry, wanted)
        self._names(had, wanted)
        if self.element.name in ("person", "personGrp"):
            self._life("birth", "start", self.listed.start, had.date, wanted.date)
            self._life("death", "end", self.listed.end, had.end_date, wanted.end_date)
        elif (had.date, had.end_date) != (wanted.date, wanted.end_date):
            self._period(wanted.date, wanted.end_date)
        self._identifiers(had, wanted)
        if had.description != wanted.description:
            self._describe(wanted.description)
        element = self.element
        if self.content and element.inner == element.end:
            closing = f"</{element.prefix}{element.name}>"
            self.patch.replace(element.end - 2, element.end, f">{self.content}{closing}")
        elif self.content:
            self.patch.insert(element.close, self.content)

    def _dated_in_heading(self, had: Entry, wanted: Entry) -> tuple[Entry, Entry]:
        """Where an entry has its years only in its name, that is where they are corrected."""
        years, dates = years_in_heading(wanted.label), (wanted.date or "", wanted.end_date or "")
        if (
            not years
            or self.listed.start
            or self.listed.end
            or (had.date or "", had.end_date or "") == dates
        ):
            return had, wanted
        if not (dates[0] and all(date.isdigit() for date in dates if date)):
            return had, wanted
        span = "-".join(date.lstrip("0") for date in dates)
        label = wanted.label[: years.start(1)] + span + ")" * wanted.label.endswith(")")
        return had, replace(wanted, label=label, date=had.date, end_date=had.end_date)

    def _remove(self, element: Element) -> None:
        space = space_before(self.source, element.start)
        self.patch.replace(element.start - len(space) * ("\n" in space), element.end, "")

    def _insert(self, slot: str, markup: str) -> None:
        """Add a child where the neighbours have theirs."""
        rank, slots = self.shape.rank, slots_of(self.listed)
        names = list(self.listed.names.values())
        earlier = [child for child, held in slots.items() if rank(held) <= rank(slot)]
        children = [
            c for c in self.element.elements() if c.name not in (self.element.name, "listPlace")
        ]
        if names and names[-1].parent is not self.element and slot in ("alias", "idno"):
            earlier = [max(names, key=lambda name: name.end)]
        elif slot in ("idno", "note") and self.element.name in ("place", "bibl", "biblStruct"):
            earlier = earlier if slot in slots.values() or rank(slot) < 0 else children
        order = round(100 * rank(slot))
        if earlier:
            space = space_before(self.source, earlier[-1].start)
            self.writer.insert(earlier[-1].end, space + markup, order)
        elif children:
            space = space_before(self.source, children[0].start)
            self.writer.insert(children[0].start, markup + space, order)
        else:
            self.content += markup

    def _names(self, had: Entry, wanted: Entry) -> None:
        names = self.listed.names
        if wanted.label != had.label:
            if had.label in names:
                self._rename(names[had.label], wanted.label)
            elif self.element.children and not self.element.elements():
                self._set_text(self.element, wanted.label)
            else:
                self._insert("name", self.shape.name(wanted.label, main=True))
        for alias in had.aliases:
            if alias not in wanted.aliases:
                self._remove(names[alias])
        for alias in wanted.aliases:
            if alias not in had.aliases:
                self._insert("alias", self.shape.name(alias, main=False))

    def _rename(self, name: Element, label: str) -> None:
        """Parts, notes and identifiers inside the name stay where the new label allows it."""
        parts, others = name_parts(name, self.source), name.elements("note", "idno")
        kept = "".join(self.source[e.start : e.end] for e in others)
        surname, forename = split_name(label)
        if not parts:
            self.patch.replace(name.inner, name.close, xml_text(label) + kept)
        elif sorted(part.name for part in parts) == ["forename", "surname"] and forename:
            for part in parts:
                self._set_text(part, surname if part.name == "surname" else forename)
        else:
            content = self.shape.in_parts(name, self.source, surname, forename)
            self.patch.replace(name.inner, name.close, content + kept)

    def _set_text(self, element: Element, text: str) -> None:
        if element.inner == element.end:
            closing = f"</{element.prefix}{element.name}>"
            self.patch.replace(element.end - 2, element.end, f">{xml_text(text)}{closing}")
        elif element.text(self.source) != text:
            self.patch.replace(element.inner, element.close, xml_text(text))

    def _redate(self, holder: Element, attrs: dict[str, str], text: str) -> None:
        old = {name: "" for name in holder.attrs if _DATING.fullmatch(name)}
        in_words = (
            bool(holder.text(self.source)) and not holder.elements() and holder is not self.element
        )
        for name, value in (old | attrs).items() if old or not in_words else ():
            self.patch.set(holder, name, value)
        if in_words:
            self._set_text(holder, text)

    def _life(
        self, event: str, slot: str, holder: Element | None, had: str | None, date: str | None
    ) -> None:
        if had == date:
            return
        holder = holder or next(iter(self.element.elements(event)), None)
        if not holder:
            if date:
                self._insert(slot, self.shape.life_date(event, date))
        elif date or holder.elements():
            iso = any(name.endswith("-iso") for name in holder.attrs)
            self._redate(holder, dated("when" + "-iso" * iso, date), date or "")
        else:
            outer = holder.parent
            alone = outer and outer.name == event and len(outer.elements()) == 1
            self._remove(outer if outer and alone else holder)

    def _period(self, start: str | None, end: str | None) -> None:
        holder = self.element if self.element.name == "event" else self.listed.start
        imprints = self.element.find("monogr", "imprint")
        if holder and (start or end or holder is self.element or imprints):
            text = "–".join(filter(None, (start, end)))
            self._redate(holder, self.shape.period_attributes(start, end), text)
        elif holder:
            self._remove(holder)
        elif imprints:
            self.patch.insert(imprints[0].close, self.shape.period(start, end))
        else:
            self._insert("start", self.shape.period(start, end))

    def _identifiers(self, had: Entry, wanted: Entry) -> None:
        before, after = {*had.identifiers, had.same_as}, {*wanted.identifiers, wanted.same_as}
        added = [pointer for pointer in wanted.identifiers if pointer not in before]
        for held in self.listed.held:
            if held.pointer not in after:
                scheme = held.pointer.scheme
                new = next(
                    (p for p in added if p.scheme == scheme and scheme in (*AUTHORITIES, "uri")),
                    None,
                )
                self._correct(held, new)
                added = [pointer for pointer in added if pointer != new]
        for pointer in added:
            self._identify(pointer)
        if wanted.same_as and wanted.same_as not in before:
            self._append(self.element, "sameAs", wanted.same_as.spelling)

    def _correct(self, held: Held, new: Pointer | None) -> None:
        old, element, attribute = held
        spelling = ""
        if new:
            before, found, after = old.spelling.rpartition(old.value)
            spelling = before + new.value + "/" * (after == "/") if found else address(new)
        if attribute:
            tokens = self.patch.get(element, attribute).split()
            value = " ".join(filter(None, (spelling if t == old.spelling else t for t in tokens)))
            if not value and element.name == "ptr":
                self._remove(element)
            else:
                self.patch.set(element, attribute, value)
        elif new:
            self._set_text(element, spelling)
        else:
            self._remove(element)

    def _identify(self, pointer: Pointer) -> None:
        written, names = self.shape.identifier(pointer), list(self.listed.names.values())
        prose = self.element.name != "place" and self.element.elements("p", "ab")
        if written.place == "name" and names:
            self._append(names[0], written.attribute, written.value)
        elif written.place == "entry":
            self._append(self.element, written.attribute, written.value)
        elif prose or written.place == "name":
            # An entry that is written as prose has no room for another element.
            self._append(self.element, "sameAs", address(pointer))
        else:
            self._insert("idno", self.shape.identifier_element(written))

    def _append(self, element: Element, attribute: str, token: str) -> None:
        if attribute == "sameAs" and self.patch.get(element, attribute) and "#" not in token:
            attribute = "corresp"
        self.patch.set(element, attribute, f"{self.patch.get(element, attribute)} {token}".strip())

    def _describe(self, text: str) -> None:
        if not self.listed.description:
            self._insert("note", self.shape.note(text))
        elif text:
            self._set_text(self.listed.description, text)
        else:
            self._remove(self.listed.description)
