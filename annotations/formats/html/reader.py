"""Reads HTML whose names are marked with RDFa, with classes, or as plain links."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Self

from annotations.formats.core.dates import DateError, date_key, parse_date
from annotations.formats.core.entity_types import local_name, type_in
from annotations.formats.core.flow import Gap
from annotations.formats.core.markup import Element, Text
from annotations.formats.core.markup_file import AttributeNames, MarkupFile, Tag
from annotations.formats.core.parsing import HTML_BLOCKS, SourceText, parse_html, words
from annotations.formats.core.pointers import AUTHORITIES, Pointers, qid_of
from annotations.formats.core.records import (
    BlockKind,
    Correspondent,
    Entry,
    Name,
    ParsedDocument,
    Pointer,
    Span,
)
from annotations.formats.html.rdfa import Graph, Statement, in_rdfa, properties_of
from annotations.formats.tei.header import DIGITAL_ERA
from annotations.formats.tei.reader import VERBATIM

SAME_AS = ("sameas", "exactmatch")
_DATA_LINKS = ("data-sameas", "data-ref", "data-wikidata", "data-key")
LINK_ATTRIBUTES = ("href", *_DATA_LINKS, "its-ta-ident-ref")

_UNREAD = words(
    "title script style template noscript nav del svg math select textarea button rt rp"
)
_NAVIGATION = words("nextprev navbar breadcrumb breadcrumbs pagination pagenum")
_NOTE_WORDS = re.compile(
    r"^(?:doc-)?(?:foot|end|side|curator)?[-_]?notes?(?:[-_]?\d+)?$", re.IGNORECASE
)
_DATE_FIELD = re.compile(r"(?i)(?:^|[.:/])(?:date|created|issued|datecreated|datepublished)$")
_MENTIONS = words("references mentions refersto denotes p67_refers_to")
_LABELS = ("label", "name", "preflabel", "title", "altlabel", "alternatename")
# The address of an entity's page on an edition's own site: /node/Q90, /node/person151.
_NODE = re.compile(r"(?:^|/node/)(?:(Q[1-9]\d*)|Q\d+[a-z]|(person|place|work)\d+)/?$")

Located = tuple[Pointer, Statement]
"""A pointer, and where it is written."""


class HtmlFile(MarkupFile):
    spelling = AttributeNames("id", "data-next", "data-prev", "data-resp", "data-cert")
    ignore_case = True

    def __init__(self, source: SourceText) -> None:
        super().__init__(source, parse_html(source))
        self._calls: dict[str, int] = {}
        self.read_content(self.root)
        self.finish_text()

    def interpret(self) -> Self:
        source = self.source
        self.graph = Graph(self.root, source.text)
        self.pointers = Pointers(source.path, self.graph.ids)
        self.places: dict[Element, list[Located]] = {}
        """Where each name's pointers are written."""
        self.subjects: dict[Pointer, str] = {}
        for subject in self.graph.statements:
            if not subject.startswith("_:") and (identifier := self.pointers.parse(subject)):
                self.subjects.setdefault(identifier, subject)
        self._by_rdfa = self._by_link = 0
        self.find_tags()
        self.is_rdfa = self._by_rdfa > self._by_link or not self._by_link
        self.entries = self._entries()
        html = self.root.elements("html")
        self.reading = ParsedDocument(
            "html",
            self.flow.text,
            self.flow.blocks,
            tuple(tag.name for tag in self.tags.values()),
            tuple(self.entries.values()),
            self._title(),
            *self._date(),
            self._correspondents(),
            html[0].get("lang") or html[0].get("xml:lang") if html else "",
            frozenset(self.graph.ids | {i.value for i in self.subjects if i.scheme == "local"}),
            tuple(source.warnings),
            parts=self.parts(),
            unsafe=self.unsafe(),
        )
        return self

    def read_content(self, element: Element) -> None:
        element.first_run = len(self.flow.nodes)
        for child in element.children:
            if isinstance(child, Text):
                self.flow.add(child)
            else:
                self._read(child)
        element.last_run = len(self.flow.nodes)

    def _read(self, element: Element) -> None:
        flow, name, classes = self.flow, element.name, element.get("class").split()
        if name in _UNREAD or "hidden" in element.attrs or _NAVIGATION.intersection(classes):
            return
        if name == "br":
            flow.end_line(Gap.SPACE)
        elif name in HTML_BLOCKS:
            anchor, verbatim = flow.anchor, flow.verbatim
            flow.anchor = self._calls.get(element.get("id"), anchor)
            flow.verbatim |= VERBATIM in classes and "pre-wrap" in element.get("style")
            self.read_block(element, self._kind(element, classes))
            flow.anchor, flow.verbatim = anchor, verbatim
        elif called := self._called_note(element):
            self._calls.setdefault(called, len(flow.nodes))
        elif element.get("role") == "note" or (
            {"footnote", "sidenote"} & set(classes) and name == "span"
        ):
            self.notes.append((element, len(flow.nodes)))
        elif element.children:
            if element.attrs:
                self.marked.append(element)
            self.read_content(element)

    def _kind(self, element: Element, classes: list[str]) -> BlockKind | None:
        marks = [*classes, element.get("id"), element.get("role"), element.get("epub:type")]
        if element.get("id") in self._calls or any(map(_NOTE_WORDS.match, marks)):
            return "note"
        if re.fullmatch("h[1-6]", element.name):
            return "heading"
        return "line" if {"line", "l", "verse"} & set(classes) else None

    def _called_note(self, element: Element) -> str:
        """The id of the note that a raised number or sign links to."""
        if element.name not in ("sup", "a"):
            return ""
        link = element if element.name == "a" else next(iter(element.elements("a")), None)
        if not link or not link.get("href").startswith("#"):
            return ""
        sign = re.fullmatch(
            r"[\[(]?(?:\d{1,4}|[a-z]|[*†‡↩︎↑]+)[\])]?", element.text(self.source.text)
        )
        raised = (
            link is not element or link.elements("sup") or "note" in "".join(link.attrs.values())
        )
        return link.get("href")[1:] if sign and raised else ""

    def name_at(self, element: Element, span: Span) -> Name | None:
        attrs, thing = element.attrs, self.graph.about.get(element, "")
        typeof, classes = element.get("typeof") or element.get("itemtype"), element.get("class")
        properties = set(properties_of(element))
        mentions = bool(thing and properties & _MENTIONS)
        if "bibliographicreference" in typeof.lower():
            return None
        if properties & {*SAME_AS, "url"} and self._describes_another(element, span):
            return None
        # An href alone makes no statement about a name.
        states = thing and ("href" not in attrs or "resource" in attrs or typeof or mentions)
        stated = self._rdfa_pointers(element, thing) if states else []
        linked = self._link_pointers(element, stated)
        node = _NODE.search(element.get("href"))
        type = element.get("data-type")[:40] if "mention" in classes.split() else ""
        type = type or type_in(classes) or type_in(typeof) or self.graph.type(thing)
        known = any(identifier.scheme in AUTHORITIES for identifier, _ in stated + linked)
        if not any((type, known, node, mentions, "mention" in classes.split())):
            return None
        type = type or type_in(node[2] or "" if node else "")
        return self.make_name(element, span, type, self._record(element, linked, stated))

    def _record(
        self, element: Element, linked: list[Located], stated: list[Located]
    ) -> list[Pointer]:
        self.places[element] = places = linked + stated
        if any(place.attribute != "data-key" for _, place in linked):
            self._by_link += 1
        else:
            self._by_rdfa += bool(stated)
        return [identifier for identifier, _ in places]

    def _link_pointers(self, element: Element, stated: list[Located]) -> list[Located]:
        places = [
            (identifier, Statement(element, attribute))
            for attribute in LINK_ATTRIBUTES
            if attribute in element.attrs
            for token in self.tokens(attribute, element.get(attribute))
            if (identifier := self.identifier(attribute, token))
        ]
        # Beside a resource, a link to a page is for the reader to follow.
        for_readers = ("file", "uri", "local") if stated and element.name == "a" else ()
        return [
            place
            for place in places
            if place not in stated
            and (place[1].attribute != "href" or place[0].scheme not in for_readers)
        ]

    def _describes_another(self, element: Element, span: Span) -> bool:
        """Whether a sameAs link belongs to an enclosing name or thing, not to its own text."""
        around = [outer for outer in element.lineage() if outer is not element]
        subject = next(filter(None, map(self.graph.about.get, around)), "")
        labels = self.graph.values(subject, *_LABELS) if self.graph.type(subject) else []
        words = self.flow.text[span[0] : span[1]]
        return any(outer in self.places for outer in around) or bool(labels and words not in labels)

    def unstated_links(self) -> Iterator[tuple[Tag, Pointer]]:
        """The links to authorities that an RDFa parser cannot see: plain links and microdata."""
        for tag in self.tags.values():
            places = [place for element in tag.elements for place in self.places[element]]
            stated = {identifier for identifier, place in places if in_rdfa(place)}
            links = [p for p in tag.name.pointers if p.scheme in AUTHORITIES and p not in stated]
            for link in sorted(links, key=lambda link: link.scheme != "wikidata"):
                yield tag, link

    def _rdfa_pointers(self, element: Element, thing: str) -> list[Located]:
        if thing.startswith("_:"):
            places = self.graph.find(thing, *SAME_AS)
            return [(i, p) for p in places if (i := self.pointers.parse(self.graph.value(p)))]
        # Here `about` is the address of the mention itself, not a link.
        if (
            "resource" not in element.attrs
            and "about" in element.attrs
            and "mention" in element.get("class")
            and not type_in(element.get("typeof"))
        ):
            return []
        attribute = next(
            a
            for a in ("resource", "itemid", "href", "src", "about")
            if a in element.attrs and self.graph.expand(element.get(a)) == thing
        )
        identifier = self.pointers.parse(thing)
        return [(identifier, Statement(element, attribute))] if identifier else []

    def tokens(self, attribute: str, value: str) -> list[str]:
        return [value] if attribute in ("href", "data-key") else value.split()

    def identifier(self, attribute: str, token: str) -> Pointer | None:
        if attribute == "href" and (node := _NODE.search(token)):
            key = token.rstrip("/").rpartition("/")[2]
            return Pointer("wikidata" if node[1] else "key", key)
        return self.pointers.parse(token)

    def _entries(self) -> dict[str, Entry]:
        """What the page declares of the things that its names point at, by subject."""
        pointed = {pointer for tag in self.tags.values() for pointer in tag.name.pointers}
        entries = {}
        for own, subject in self.subjects.items():
            same = filter(None, map(self.pointers.parse, self.graph.values(subject, *SAME_AS)))
            identifiers = tuple(dict.fromkeys((own, *same)))
            if own not in pointed and qid_of(identifiers) not in pointed:
                continue
            for element, _ in self.graph.find(subject, *SAME_AS):
                if (
                    other := self.pointers.parse(element.get("content"))
                ) and other not in identifiers:
                    self.source.warn(
                        f"{subject} has {other.value} in content; its resource was used."
                    )
            labels = self.graph.values(subject, *_LABELS)
            if labels or len(identifiers) > 1:
                entries[subject] = Entry(
                    identifiers,
                    labels[0] if labels else local_name(subject),
                    self.graph.type(subject),
                    tuple(labels[1:]),
                    _iso(self.graph.values(subject, "birthdate", "foundingdate")),
                    _iso(self.graph.values(subject, "deathdate", "dissolutiondate")),
                    next(iter(self.graph.values(subject, "description", "comment")), ""),
                )
        return entries

    def _title(self) -> str:
        for name in ("title", "h1"):
            for element in self.root.descendants(name):
                if title := element.text(self.source.text, skip=("sup",)):
                    return title
        return ""

    def _date(self) -> tuple[str | None, str | None, str]:
        """A date of creation, or another date of the page that is too early to be the edition's."""
        found, text = list[tuple[bool, str, str]](), self.source.text
        for element in self.root.descendants():
            if not element.attrs or element.get("about"):
                continue
            field = element.get("name") or element.get("property") or element.get("itemprop")
            if element.get("class").lower() == "when":
                field, value = "When", element.text(text).rpartition(":")[2]
            elif _DATE_FIELD.search(field):
                value = element.get("content") or element.get("datetime") or element.text(text)
            else:
                continue
            found.append((not re.search("(?i)created|when", field), field, value))
        for vague, field, value in sorted(found, key=lambda item: item[0]):
            try:
                date = parse_date(value)
            except DateError as error:
                self.source.warn(f"In “{field}”: {error}")
                continue
            if date and not (vague and date_key(date.start)[0] >= DIGITAL_ERA):
                return *date, f"the page's field “{field}”"
        return None, None, ""

    def _correspondents(self) -> tuple[Correspondent, ...]:
        return tuple(
            Correspondent(
                "sender" if role == "sender" else "addressee",
                self.flow.text[start:end],
                tag.name.pointers,
            )
            for (start, end), tag in self.tags.items()
            if (parent := tag.parts[0].parent)
            and (role := parent.get("class").lower()) in ("sender", "addressee", "recipient")
        )

    def selectors(self, element: Element) -> Iterator[str]:
        if element.name in ("aside", "blockquote", "figure", "header", "footer"):
            yield element.name
        for attribute in ("class", "lang", "role") if element.name not in ("html", "body") else ():
            if value := element.get(attribute):
                yield f'{element.name}[@{attribute}="{value[:100]}"]'

    def holds_names(self, element: Element) -> bool:
        return element.name not in ("table", "tbody", "thead", "tfoot", "tr", "ul", "ol", "dl")

    def takes_tag(self, element: Element) -> bool:
        return element.name not in ("option", "xmp", "plaintext", "iframe", "noframes", "noembed")

    def fits_in_name(self, element: Element) -> bool:
        """Not a block, nor an element left open, nor one whose statement would change subject."""
        unclosed = element.children and element.close == element.end
        inherits = "about" not in element.attrs and {"property", "rel"} & element.attrs.keys()
        return not (element.name in HTML_BLOCKS or unclosed or inherits)


def _iso(values: list[str]) -> str | None:
    for value in values:
        with suppress(DateError):
            if date := parse_date(value):
                return date.start
    return None
