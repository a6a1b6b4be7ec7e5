"""Reads TEI P5 and P4."""

from typing import Self

from annotations.formats.core.entity_types import type_in
from annotations.formats.core.flow import Gap
from annotations.formats.core.markup import Element, Text
from annotations.formats.core.markup_file import AttributeNames, MarkupFile
from annotations.formats.core.parsing import SourceText, parse_xml, words
from annotations.formats.core.pointers import AUTHORITIES, Pointers
from annotations.formats.core.records import Name, NotTei, ParsedDocument, Pointer, Span
from annotations.formats.tei import elements as tei
from annotations.formats.tei.header import Header
from annotations.formats.tei.register import WORKS, is_listed_work, read_entries

VERBATIM = "verbatim"
"""The `rend` of a division whose white space is part of the text."""

_ROOTS = words("tei teicorpus listperson listplace listorg listbibl standoff")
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
        self.pointers = Pointers(source.path, self._by_id)
        self._survey()
        self._read(root)
        self.finish_text()

    def interpret(self) -> Self:
        self.entries = {} if self.p4 else read_entries(self.root, self.source.text, self.pointers)
        self._types = {e.identifiers[0]: e.type for e in self.entries.values() if e.identifiers}
        self.find_tags()
        header = Header(self.root, self.source, self.pointers)
        self.reading = ParsedDocument(
            "tei",
            self.flow.text,
            self.flow.blocks,
            tuple(tag.name for tag in self.tags.values()),
            tuple(self.entries.values()),
            header.title(),
            *header.date(),
            header.correspondents(),
            header.language(),
            self.pointers.convention(),
            frozenset(self._by_id),
            tuple(self.source.warnings),
        )
        return self

    def _survey(self) -> None:
        for element in (self.root, *self.root.descendants()):
            if id := element.get("xml:id") or element.get("id"):
                self._by_id.setdefault(id, element)
            if element.name == "prefixDef":
                prefix, *patterns = map(
                    element.get, ("ident", "matchPattern", "replacementPattern")
                )
                if not self.pointers.define(prefix, *patterns):
                    self.source.warn(f"The pattern of the prefix “{prefix}” is too complex to use.")
            elif element.name == "include" and element.foreign:
                self.source.warn(f"The included file “{element.get('href')}” was not read.")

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
        if name in tei.ALWAYS_NAMES or name in tei.GENERIC_NAMES or name in tei.NAMES_IF_LINKED:
            self.marked.append(element)
        if name in ("forename", "surname"):
            self.flow.start_word()
        if join in ("left", "both"):
            self.flow.gap(Gap.GLUE)
        self.read_content(element)
        if join in ("right", "both"):
            self.flow.gap(Gap.GLUE)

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
                return is_listed_work(element)
            case "person" | "place" | "org":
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

    def identifier(self, attribute: str, token: str) -> Pointer | None:
        found = self.pointers.parse(token)
        # Most uses of corresp align passages. Those that lead to an entity identify a name.
        if attribute == "corresp" and found and found.scheme not in AUTHORITIES:
            return found if found in self._types else None
        # A key is a label: its slashes and colons do not make it an address.
        if attribute == "key" and found and found.scheme in ("file", "uri") and "://" not in token:
            return Pointer("key", token.strip())
        return found

    def name_at(self, element: Element, span: Span) -> Name | None:
        if element.foreign:
            return None
        found = [
            (token, identifier, attribute)
            for attribute in self.pointer_attributes(element)
            for token in self.tokens(attribute, element.get(attribute))
            if (identifier := self.identifier(attribute, token))
        ]
        name = element.name
        type = tei.ALWAYS_NAMES.get(name) or tei.NAMES_IF_LINKED.get(name)
        type = type or type_in(element.get("type"))
        if name in tei.NAMES_IF_LINKED and not found:
            return None
        known = element.get("type") == "name" or any(i.scheme in AUTHORITIES for _, i, _ in found)
        if name == "ref" and not type and not known:
            return None
        if not type and found and not element.get("type"):
            type = self._types.get(found[0][1], "")
        for pointer in found:
            self.pointers.learn(*pointer)
        return self.make_name(element, span, type, (identifier for _, identifier, _ in found))

    def holds_names(self, element: Element) -> bool:
        return element.name in tei.HOLDS_NAMES and not element.foreign

    def takes_tag(self, element: Element) -> bool:
        return element.name not in tei.HOLDS_NO_NAMES and not element.foreign

    def fits_in_name(self, element: Element) -> bool:
        return element.name in tei.FITS_IN_NAMES and not element.foreign

    def wraps_whole(self, element: Element) -> bool:
        return element.name in ("choice", "subst")
