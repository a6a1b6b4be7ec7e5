"""Reads TEI P5 and P4."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from typing import Self

from annotations.formats.core.entity_types import type_code, type_in
from annotations.formats.core.flow import Gap
from annotations.formats.core.markup import Element, Text, write_tag
from annotations.formats.core.markup_file import AttributeNames, MarkupFile
from annotations.formats.core.parsing import SourceText, parse_xml, words
from annotations.formats.core.pointers import AUTHORITIES, Pointers
from annotations.formats.core.records import Name, NotTei, ParsedDocument, Pointer, Span, StartTag
from annotations.formats.encoding import elements as tei
from annotations.formats.tei.header import Header
from annotations.formats.tei.register import (
    LISTS,
    WORKS,
    Listed,
    in_force,
    is_listed_work,
    read_entries,
)

VERBATIM = "verbatim"
"""The `rend` of a division whose white space is part of the text."""

REGISTER_PROSE = 400
"""How many characters of text a register file may have beside its lists."""

_JOINTS = ("xml:id", "next", "prev")
_ROOTS = words("tei teicorpus standoff") | {name.lower() for name in LISTS}
_EDITED = ("corr", "expan", "reg")
_P5 = AttributeNames("xml:id", "next", "prev", "resp", "cert")
# P4 gives names no resp or cert. Its free label, n, marks an automatic link.
_P4 = AttributeNames("id", "next", "prev", "n", "", mark="")


class TeiFile(MarkupFile):
    def __init__(self, source: SourceText) -> None:
        super().__init__(source, root := parse_xml(source))
        self.p4 = root.name.lower() in ("tei.2", "teicorpus.2")
        in_namespace = "tei-c.org/ns" in source.text[root.start : root.inner]
        if not (self.p4 or in_namespace or root.name.lower() in _ROOTS):
            raise NotTei(source.path, f"this is XML but not TEI: its root is <{root.name}>.")
        self.spelling = _P4 if self.p4 else _P5
        self._by_id: dict[str, Element] = {}
        self._deleted = range(0)
        self._found: set[str] = set()
        self._prefixes: list[tuple[str, str, str]] = []
        self._includes: list[str] = []
        self.pointers = Pointers(source.path, self._by_id)
        self._survey()
        self._read(root)
        self.finish_text()

    def interpret(self) -> Self:
        listed = [] if self.p4 else read_entries(self.root, self.source.text, self.pointers)
        self._types = {e.entry.identifiers[0]: e.entry.type for e in listed if e.entry.identifiers}
        # A word that also stands on a persName or the like is a subtype of names, not a type.
        self._subtypes = {e.get("type") for e in self.marked if e.name in tei.ALWAYS_NAMES}
        self.find_tags()
        names = tuple(tag.name for tag in self.tags.values())
        is_register = self._is_register(listed)
        self.listed = in_force(listed, names, self.root, self.source.path, is_register)
        entries = tuple(e.entry for e in self.listed)
        ids, warnings = frozenset(self._by_id), self.source.warnings
        if is_register:
            self.reading = ParsedDocument(
                "tei", "", entries=entries, ids=ids, warnings=tuple(warnings), is_register=True
            )
            return self
        header = Header(self.root, self.source, self.pointers)
        self.reading = ParsedDocument(
            "tei",
            self.flow.text,
            self.flow.blocks,
            names,
            entries,
            header.title(),
            *header.date(),
            header.correspondents(),
            header.language(),
            ids,
            tuple(warnings),
            parts=self.parts(),
            unsafe=self.unsafe(),
            prefixes=tuple(self._prefixes),
            includes=tuple(self._includes),
        )
        return self

    def _is_register(self, listed: list[Listed]) -> bool:
        """Whether it has lists, and no more text than a heading or a few words about them."""
        if "correspAction" in self._found or not (listed or self._found & LISTS):
            return False
        entries = {e.element for e in listed}
        outside = cache(lambda element: entries.isdisjoint(element.lineage()))
        flow = self.flow
        runs = zip(flow.nodes, flow.lengths, strict=True)
        prose = sum(length for node, length in runs if outside(node.parent))
        if not prose:
            return True
        in_body = [e for e in listed if any(up.name == "body" for up in e.element.lineage())]
        if len(in_body) < 10 and any(outside(tag.parts[0]) for tag in self.tags.values()):
            return False
        if in_body:
            return prose <= REGISTER_PROSE + 10 * len(in_body)
        return prose <= min(REGISTER_PROSE, 4 * sum(not e.only_if_named for e in listed))

    def _survey(self) -> None:
        for element in (self.root, *self.root.descendants()):
            self._found.add(element.name)
            if id := element.get("xml:id") or element.get("id"):
                self._by_id.setdefault(id, element)
            if element.name == "prefixDef":
                get = element.get
                defined = get("ident"), get("matchPattern"), get("replacementPattern")
                self._prefixes.append(defined)
                if not self.pointers.define(*defined):
                    self.source.warn(
                        f"The pattern of the prefix “{defined[0]}” is too complex to use."
                    )
            elif element.name == "include" and element.foreign:
                self._includes.append(element.get("href"))

    def read_content(self, element: Element) -> None:
        flow = self.flow
        element.first_run = len(flow.nodes)
        if element.name in ("choice", "app", "subst") and not element.foreign:
            for branch in self._branches(element):
                self._read(branch)
        else:
            for child in element.children:
                if not isinstance(child, Text):
                    self._read(child)
                elif child.start not in self._deleted:
                    flow.add(child)
        element.last_run = len(flow.nodes)

    def _read(self, element: Element) -> None:
        flow, name = self.flow, element.name
        if self._unread(element):
            return
        if name in tei.NOTES:
            if element.start not in self._deleted:
                self.notes.append((element, len(flow.nodes)))
        elif name in tei.BREAKS or name == "milestone":
            self._break(element)
        elif name == "delSpan":
            if end := self._by_id.get(element.get("spanTo").removeprefix("#")):
                self._deleted = range(element.start, end.end)
        elif name in tei.SPACED:
            flow.gap(Gap.SPACE)
            if name not in ("gap", "space"):
                self.read_content(element)
                flow.gap(Gap.SPACE)
        elif name in tei.BLOCKS or (element.parent and element.parent.name == "listBibl"):
            verbatim = flow.verbatim
            flow.verbatim |= (
                element.get("rend") == VERBATIM and element.get("xml:space") == "preserve"
            )
            if name in tei.NAMES_IF_LINKED:
                self.marked.append(element)
            self.read_block(element, tei.BLOCKS.get(name))
            flow.verbatim = verbatim
        else:
            self._read_phrase(element)

    def _read_phrase(self, element: Element) -> None:
        name, join = element.name, element.get("join")
        if name in tei.NAMES:
            self.marked.append(element)
        if name in ("forename", "surname") or (name == "w" and self._begins_word(element)):
            self.flow.start_word()
        if join in ("left", "both"):
            self.flow.gap(Gap.GLUE)
        self.read_content(element)
        if join in ("right", "both"):
            self.flow.gap(Gap.GLUE)

    def _begins_word(self, word: Element) -> bool:
        inside = word.parent and word.parent.name == "w"
        return not inside and word.get("part") not in ("M", "F") and not word.get("prev")

    def _unread(self, element: Element) -> bool:
        match element.name:
            case "del":
                return not (element.parent and element.parent.name == "restore")
            case "am":
                return any(outer.name == "expan" for outer in element.lineage())
            case "listBibl":
                works = element.descendants(*WORKS)
                return all(
                    is_listed_work(w) for w in works if w.parent and w.parent.name == "listBibl"
                )
            case "bibl" | "biblStruct" | "biblFull":
                return is_listed_work(element) or element is self.root
            case "person" | "personGrp" | "place" | "org" | "event" | "object":
                return element is self.root
            case "include":
                return element.foreign
        return element.name in tei.UNREAD

    def _break(self, element: Element) -> None:
        stated = element.get("break")
        if stated == "no" or element.get("type") in ("inWord", "worddiv", "nobreak"):
            self.flow.gap(Gap.JOIN)
        elif stated == "yes":
            self.flow.gap(Gap.SPACE)
        elif element.name != "milestone":
            in_word = any(outer.name == "w" for outer in element.lineage())
            spaced = Gap.SPACE if element.name == "lb" else Gap.NONE
            self.flow.end_line(Gap.JOIN if in_word else spaced)

    def _branches(self, element: Element) -> list[Element]:
        """The children to read of an element that offers alternatives."""
        children = element.elements()
        if element.name == "subst":
            return children
        if element.name == "choice":
            edited = [c for c in element.elements(*_EDITED) if c.children or c.name == "corr"]
            return (edited or [c for c in children if c.children])[:1]
        readings = [r for c in children for r in (c.elements() if c.name == "rdgGrp" else [c])]
        chosen = [r for name in ("lem", "rdg") for r in readings if r.name == name]
        # An entry that points at its passage stands beside the text, which has the words already.
        return chosen[: 0 if element.get("from") else 1] + element.elements("note")

    def pointer_attributes(self, element: Element) -> tuple[str, ...]:
        return ("target", "key") if element.name == "ref" else ("ref", "key", "sameAs", "corresp")

    def tokens(self, attribute: str, value: str) -> list[str]:
        return [value] if attribute == "key" and value else value.split()

    def identifier(self, element: Element, attribute: str, token: str) -> Pointer | None:
        found = self.pointers.in_attribute(attribute, token)
        if attribute != "corresp" or not found or found.scheme in AUTHORITIES:
            return found
        # Many uses of corresp align passages: those that lead to an id of this file, or stand
        # beside a pointer proper, identify nothing.
        proper = filter(
            None, map(self.pointers.parse, [*element.get("ref").split(), element.get("key")])
        )
        aligns = found.value in self._by_id or any(p.scheme not in AUTHORITIES for p in proper)
        return found if found in self._types or not aligns else None

    def _type_of(self, element: Element, found: list[Pointer]) -> str:
        name, word = element.name, element.get("type")
        if type := tei.ALWAYS_NAMES.get(name) or tei.NAMES_IF_LINKED.get(name):
            return type
        # Inside a persName, <name type="cognomen"> is a part of that name.
        part = not found and element.parent and element.parent.name in tei.ALWAYS_NAMES
        plain = part or name == "ref" or word in self._subtypes
        type = type_in(word) if plain else type_code(word)
        return type or (self._types.get(found[0], "") if found and not word else "")

    def name_at(self, element: Element, span: Span) -> Name | None:
        if element.foreign:
            return None
        found = [
            identifier
            for attribute in self.pointer_attributes(element)
            for token in self.tokens(attribute, element.get(attribute))
            if (identifier := self.identifier(element, attribute, token))
        ]
        if element.name in tei.NAMES_IF_LINKED and not found:
            return None
        known = element.get("type") == "name" or any(i.scheme in AUTHORITIES for i in found)
        if element.name == "ref" and not (known or type_in(element.get("type"))):
            return None
        name = self.make_name(element, span, self._type_of(element, found), found)
        attrs = tuple(item for item in element.attrs.items() if item[0] not in _JOINTS)
        return replace(name, start_tag=write_tag(StartTag(element.name, attrs)))

    def selectors(self, element: Element) -> Iterator[str]:
        if element.name in tei.PARTS and element.name not in ("div", "text"):
            yield element.name
        for attribute in (
            tei.PART_ATTRIBUTES if element.attrs and element.parent is not self.root.parent else ()
        ):
            if value := element.get(attribute):
                yield f'{element.name}[@{attribute}="{value[:100]}"]'

    def holds_names(self, element: Element) -> bool:
        if element.name in tei.HOLDS_NAMES or not self.takes_tag(element):
            return self.takes_tag(element)
        # Where an edition puts text though TEI allows none, as in an address, it puts names too.
        texts = (c for c in element.children if isinstance(c, Text))
        return element.name == "address" and any(
            self.source.text[c.start : c.end].strip() for c in texts
        )

    def takes_tag(self, element: Element) -> bool:
        return element.name not in tei.HOLDS_NO_NAMES and not element.foreign

    def fits_in_name(self, element: Element) -> bool:
        return element.name in tei.FITS_IN_NAMES and not element.foreign

    def wraps_whole(self, element: Element) -> bool:
        return element.name in ("choice", "subst")
