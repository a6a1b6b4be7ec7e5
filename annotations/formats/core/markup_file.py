"""What TEI and HTML files have in common once parsed: a reading text and tagged names."""

import re
from abc import ABC, abstractmethod
from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from typing import Self
from urllib.parse import quote

from annotations.formats.core.flow import Gap, TextFlow, merged
from annotations.formats.core.markup import Element, Patch
from annotations.formats.core.parsing import SourceText
from annotations.formats.core.pointers import AUTOMATIC, OURS, Pointers, is_answer, qid_of
from annotations.formats.core.records import (
    BlockKind,
    Change,
    Edits,
    Name,
    ParsedDocument,
    Pointer,
    Span,
)

SHARED_ENTITY = "The tag comes out of an entity, which other passages may share."
_CHARACTER = re.compile(r"&(?:#|(?:amp|lt|gt|quot|apos|nbsp);)")


class Unwritable(Exception):
    """A change that the file cannot hold. The message says why."""


@dataclass(slots=True)
class Tag:
    """The elements that mark one name."""

    name: Name
    parts: list[Element]
    """More than one where the name crosses the border of another element."""
    twins: list[Element] = field(default_factory=list)
    """Other elements round the very same words, whose pointers count too."""

    @property
    def elements(self) -> list[Element]:
        return self.parts + self.twins


@dataclass(slots=True)
class Piece:
    """A stretch of one element's content that a single tag can wrap."""

    parent: Element
    start: int
    end: int
    starts_in_cdata: bool = False
    ends_in_cdata: bool = False


@dataclass(slots=True)
class NewTag:
    name: str
    attrs: dict[str, str]


@dataclass(frozen=True, slots=True)
class AttributeNames:
    """A format's names for the attributes that both formats need."""

    id: str
    next: str
    previous: str
    resp: str
    cert: str
    mark: str = "#"
    """What stands before an id in `next` and `previous`."""


class MarkupFile(ABC):
    """A parsed file."""

    reading: ParsedDocument
    pointers: Pointers
    spelling: AttributeNames
    ignore_case = False

    def __init__(self, source: SourceText, root: Element) -> None:
        self.source, self.root = source, root
        self.flow = TextFlow(source.text)
        self.tags: dict[Span, Tag] = {}
        self.notes: deque[tuple[Element, int]] = deque()
        self.marked: list[Element] = []
        """The elements met in the text that may be names, outer before inner."""
        self._blocks: list[tuple[Element, bool]] = []

    @abstractmethod
    def interpret(self) -> Self:
        """Find the names and all else in `reading`. Until then only the text has been read."""

    @abstractmethod
    def read_content(self, element: Element) -> None:
        """Add an element's children to the flow."""

    @abstractmethod
    def name_at(self, element: Element, span: Span) -> Name | None: ...

    @abstractmethod
    def holds_names(self, element: Element) -> bool:
        """Whether a name is known to be allowed among its children."""

    @abstractmethod
    def takes_tag(self, element: Element) -> bool:
        """Whether its own text may be tagged."""

    @abstractmethod
    def fits_in_name(self, element: Element) -> bool: ...

    @abstractmethod
    def selectors(self, element: Element) -> Iterable[str]:
        """The kinds of part that a block is."""

    def wraps_whole(self, element: Element) -> bool:
        """Whether a name that fills the element goes round it rather than inside."""
        return False

    def release(self) -> None:
        """Free the tree at once. Its nodes refer to each other, so it would otherwise linger."""
        for element in (*self.root.lineage(), *self.root.descendants()):
            element.children.clear()
        self.flow.nodes.clear()

    @cached_property
    def references(self) -> Counter[str]:
        """How often the source points at each id."""
        return Counter(re.findall(r"#([\w.:-]+)", self.source.text))

    def read_block(self, element: Element, kind: BlockKind | None) -> None:
        flow, outer = self.flow, self.flow.kind
        self._blocks.append((element, kind == "note"))
        if kind and outer != "note":
            flow.kind = kind
        flow.gap(Gap.BLOCK)
        self.read_content(element)
        flow.gap(Gap.BLOCK)
        flow.kind = outer

    def finish_text(self) -> None:
        """Read the notes, after the text that they interrupt."""
        while self.notes:
            note, self.flow.anchor = self.notes.popleft()
            self.read_block(note, "note")
        self.flow.finish()

    def parts(self) -> dict[str, list[Span]]:
        """The ranges of each kind of part. A note belongs to the parts in which it is called."""
        found: dict[str, list[Span]] = defaultdict(list)
        for element, is_note in self._blocks:
            if span := self.flow.span(element):
                for outer in element.lineage() if is_note else (element,):
                    for selector in self.selectors(outer):
                        found[selector].append(span)
        return {selector: merged(spans) for selector, spans in found.items()}

    def unsafe(self) -> list[Span]:
        """The runs of text that may not take a tag, or not in every place."""
        flow, fit = self.flow, cache(lambda parent: self.takes_tag(parent) and not parent.virtual)
        return merged(
            (offset, offset + length)
            for node, offset, length in zip(flow.nodes, flow.offsets, flow.lengths, strict=True)
            if not fit(node.parent)
            or (node.value is not None and not _CHARACTER.match(flow.source, node.start))
        )

    def find_tags(self) -> None:
        for tag in self._joined_tags():
            span = tag.name.start, tag.name.end
            self.tags[span] = _merge(self.tags[span], tag) if span in self.tags else tag
        self.tags = dict(sorted(self.tags.items(), key=lambda item: (item[0][0], -item[0][1])))

    def _joined_tags(self) -> Iterator[Tag]:
        """Names, each with its parts joined where nothing but white space divides them."""
        awaited: dict[str, Tag] = {}
        tags = []
        for element in self.marked:
            span = self.flow.span(element)
            if not span or not (name := self.name_at(element, span)):
                continue
            tag = awaited.pop(element.get(self.spelling.id), None)
            if tag and tag.name.end <= name.start and self._blank(tag.name.end, name.start):
                pointers = tuple(dict.fromkeys(tag.name.pointers + name.pointers))
                tag.name = replace(tag.name, end=name.end, pointers=pointers)
                tag.parts.append(element)
            else:
                tags.append(tag := Tag(name, [element]))
            if following := element.get(self.spelling.next).removeprefix("#"):
                awaited[following] = tag
        return iter(tags)

    def _blank(self, start: int, end: int) -> bool:
        return end - start < 100 and not self.flow.text[start:end].strip()

    def make_name(self, element: Element, span: Span, type: str, found: Iterable[Pointer]) -> Name:
        resp = element.get(self.spelling.resp).split()
        others = " ".join(token for token in resp if token != AUTOMATIC)
        cert = element.get(self.spelling.cert)
        return Name(*span, type, tuple(dict.fromkeys(found)), AUTOMATIC in resp, others, cert)


def _merge(outer: Tag, inner: Tag) -> Tag:
    """Join two tags with the same span. The outermost that has a pointer comes first."""
    lead, other = (
        (inner, outer) if inner.name.pointers and not outer.name.pointers else (outer, inner)
    )
    if lead.name.type and other.name.type and lead.name.type != other.name.type:
        return lead
    name = replace(
        lead.name,
        type=lead.name.type or other.name.type,
        pointers=tuple(dict.fromkeys(lead.name.pointers + other.name.pointers)),
        automatic=lead.name.automatic or other.name.automatic,
    )
    return Tag(name, lead.parts, lead.twins + other.elements)


class TagWriter(ABC):
    """Writes changes to names as one format's markup."""

    def __init__(self, file: MarkupFile, patch: Patch, edits: Edits) -> None:
        self.patch, self.edits = patch, edits
        self.spelling, self.pointers = file.spelling, file.pointers

    @abstractmethod
    def new_tags(self, change: Change, pieces: list[Piece]) -> list[NewTag]:
        """The tags for an untagged name, outermost first: one, unless it cannot hold all links."""

    @abstractmethod
    def retype(self, element: Element, change: Change) -> None: ...

    @abstractmethod
    def keep_as_name(self, element: Element, type: str) -> None:
        """Give a type to an element that would not be read as a name without its link."""

    @abstractmethod
    def drop(self, element: Element, identifiers: set[Pointer]) -> None: ...

    @abstractmethod
    def add(self, element: Element, identifier: Pointer, change: Change) -> bool:
        """False if the element has no room for it."""

    def arrange(self, element: Element, change: Change) -> None:  # noqa: B027
        """Put the element's pointers in the order of the change, if that names them all."""

    def finish(self) -> None:  # noqa: B027
        """Bring the file's own declarations up to date."""

    def holders(self, tag: Tag, identifier: Pointer) -> set[Pointer]:
        """The tag's pointers that already lead to an identifier."""
        return {identifier} & set(tag.name.pointers)

    def superseded(self, tag: Tag, answer: Pointer) -> set[Pointer]:
        return {p for p in tag.name.pointers if is_answer(p) and p != answer}

    def edit(self, tag: Tag, change: Change) -> list[Pointer]:
        """Change a tagged name. Returns the links that need a tag of their own inside it."""
        name = tag.name
        dropped = set(change.drop) & set(name.pointers) - set(change.add)
        for answer in filter(is_answer, change.add):
            dropped |= self.superseded(tag, answer)
        added = [i for i in dict.fromkeys(change.add) if not self.holders(tag, i) - dropped]
        restated = all((change.add, name.automatic != change.automatic))
        retyped = change.type not in ("", name.type)
        if any((dropped, added, restated, retyped)) and any(e.virtual for e in tag.elements):
            raise Unwritable(SHARED_ENTITY)
        self._strip(tag, dropped, change if retyped else None)
        change = replace(change, type=change.type or name.type)
        left = [i for i in added if {self.add(part, i, change) for part in tag.parts} != {True}]
        for part in tag.parts:
            self.arrange(part, change)
        if dropped and not qid_of(added):
            self.keep_as_name(tag.parts[0], change.type)
        signed = len(left) < len(added) or (restated and not left)
        unlinked = any(map(is_answer, dropped)) or dropped == set(name.pointers) != set()
        if any((signed, unlinked, restated)):
            self._sign(tag, change if signed else None)
        return left

    def _strip(self, tag: Tag, dropped: set[Pointer], retyping: Change | None) -> None:
        for element in tag.elements:
            self.drop(element, dropped)
            if retyping:
                self.retype(element, retyping)

    def _sign(self, tag: Tag, change: Change | None) -> None:
        for element in tag.elements:
            now = [element.get(self.spelling.resp), element.get(self.spelling.cert)]
            signer = change if element in tag.parts else None
            for attribute, value in self.signature(signer, *now).items():
                self.patch.set(element, attribute, value)

    def signature(self, change: Change | None, resp: str = "", cert: str = "") -> dict[str, str]:
        """The resp and cert attributes for a change. The edition's own values are kept."""
        theirs = [token for token in resp.split() if not token.startswith(OURS)]
        if len(theirs) < len(resp.split()):
            resp, cert = " ".join(theirs), cert if theirs else ""
        if change and change.add:
            ours = [AUTOMATIC] if change.automatic else _responsible(change.resp)
            resp = " ".join(filter(None, [resp, *(token for token in ours if token not in theirs)]))
            cert = cert or change.cert
        return {self.spelling.resp: resp, self.spelling.cert: cert}


def _responsible(who: str) -> Sequence[str]:
    """A user name becomes a URN: a "#name" would dangle, since the header is left alone."""
    if not who or who.startswith(("#", "http://", "https://", "urn:")):
        return who.split()
    return [f"{OURS}user:{quote(who, safe='@')}"]
