"""The values that pass in and out of the readers and writers.

Offsets are code points of the reading text. Dates and types are those of `linking.records`.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from linking.errors import DelicateError

Format = Literal["tei", "html", "text"]
BlockKind = Literal["paragraph", "heading", "line", "note"]
Span = tuple[int, int]


class FormatError(DelicateError):
    """A file that cannot be read."""

    def __init__(self, path: str, cause: str, line: int | None = None) -> None:
        super().__init__(path, cause, line)
        self.path, self.cause, self.line = path, cause, line

    def __str__(self) -> str:
        return f"{self.path}{f', line {self.line}' if self.line else ''}: {self.cause}"


class NotTei(FormatError):
    """Sound XML of another kind, such as a build file."""


@dataclass(frozen=True, slots=True, order=True)
class Pointer:
    """A pointer in its normal form, however the file spells it.

    | scheme | value |
    |---|---|
    | wikidata, viaf, gnd, geonames | the bare number: "Q90", "118540238" |
    | local | an id in the same file, without "#" |
    | file | "lists/people.xml#p1", from the root of the edition |
    | uri | any other address or prefixed name |
    | key | a bare key |
    | nil | empty: a person found that the name is not in Wikidata |
    """

    scheme: str
    value: str
    spelling: str = field(default="", compare=False)
    """As a file has it, or should have it. Empty stands for the usual spelling."""
    attribute: str = field(default="", compare=False)
    """The attribute of a TEI name that holds it."""


NOT_IN_WIKIDATA = Pointer("nil", "")


class StartTag(NamedTuple):
    name: str
    attrs: tuple[tuple[str, str], ...] = ()


@dataclass(frozen=True, slots=True)
class Block:
    start: int
    end: int
    kind: BlockKind = "paragraph"
    anchor: int | None = None
    """For a note, the offset at which it is called."""


@dataclass(frozen=True, slots=True)
class Name:
    """A tagged name. Names may nest, but no two of one file have the same span."""

    start: int
    end: int
    type: str = ""
    pointers: tuple[Pointer, ...] = ()
    automatic: bool = False
    """We wrote the link, and no person had checked it."""
    resp: str = ""
    cert: str = ""
    start_tag: str = field(default="", compare=False)
    """In TEI, its element and attributes."""


@dataclass(frozen=True, slots=True)
class Entry:
    """An entry of a register. The first identifier is the one that names point at."""

    identifiers: tuple[Pointer, ...]
    label: str
    type: str = ""
    aliases: tuple[str, ...] = ()
    date: str | None = None
    end_date: str | None = None
    description: str = ""
    same_as: Pointer | None = None
    """Another entry of the edition that this one has been merged into, or repeats."""
    notes: str = ""
    relations: tuple[tuple[str, Pointer], ...] = ()
    coordinates: tuple[float, float] | None = None
    kind: str = field(default="", compare=False)
    """Its TEI element and the type of its list, such as "object ships"."""


@dataclass(frozen=True, slots=True)
class Correspondent:
    role: Literal["sender", "addressee", "place"]
    name: str
    pointers: tuple[Pointer, ...] = ()


@dataclass(frozen=True, slots=True)
class ParsedDocument:
    """The contents of a file."""

    format: Format
    text: str
    blocks: tuple[Block, ...] = ()
    names: tuple[Name, ...] = ()
    """By start, the longer first."""
    entries: tuple[Entry, ...] = ()
    title: str = ""
    date: str | None = None
    date_end: str | None = None
    date_source: str = ""
    """Where the date was found, in words for the lead."""
    correspondents: tuple[Correspondent, ...] = ()
    language: str = ""
    ids: frozenset[str] = frozenset()
    """Every id that the file declares, to tell a dangling pointer from a sound one."""
    warnings: tuple[str, ...] = ()
    is_register: bool = False
    """It is there for its entries, and has no text to review."""
    parts: Mapping[str, Sequence[Span]] = field(default_factory=dict)
    """The ranges of each kind of part, such as `note` or `div[@type="translation"]`."""
    unsafe: Sequence[Span] = ()
    """The ranges in which the markup may have no room for a tag."""
    prefixes: tuple[tuple[str, str, str], ...] = ()
    """Each prefixDef: the prefix, its pattern and its replacement."""
    includes: tuple[str, ...] = ()
    """The files that XInclude would add."""

    def links(self) -> dict[Span, tuple[Pointer, ...]]:
        """Each name's pointers, followed by the identifiers of the entries that they point at."""
        declared = {e.identifiers[0]: e.identifiers for e in self.entries if e.identifiers}
        for entry in self.entries:
            for identifier in entry.identifiers:
                if identifier.scheme == "wikidata":
                    declared.setdefault(identifier, entry.identifiers)
        return {
            (name.start, name.end): tuple(
                dict.fromkeys(i for p in name.pointers for i in declared.get(p, (p,)))
            )
            for name in self.names
        }


@dataclass(frozen=True, slots=True)
class Change:
    """What one name should say. It edits the tag with this span, or adds one.

    A change that asks for what the file already says writes nothing.
    """

    start: int
    end: int
    type: str = ""
    """Empty keeps the type of an existing tag."""
    add: tuple[Pointer, ...] = ()
    """A QID or NOT_IN_WIKIDATA takes the place of the tag's QID. Other pointers stay."""
    drop: tuple[Pointer, ...] = ()
    automatic: bool = False
    resp: str = ""
    """Who decided: a user name or a pointer. Written only beside a link that changes."""
    cert: str = ""
    """high, medium, low, or a probability."""
    was: Span | None = None
    """The span of the tag that this one mends; its attributes move with it."""
    remove: bool = False
    """Take the tag away and keep its text."""
    tag: StartTag | None = None
    """How TEI writes a name of this type. Attributes that take a pointer are empty."""


@dataclass(frozen=True, slots=True)
class Edits:
    """Everything that an export adds to one file."""

    changes: Sequence[Change] = ()
    entry_qids: Mapping[Pointer, str | None] = field(default_factory=dict)
    """The QID that an entry declared in an RDFa page should have; None takes it away."""
    entries: Sequence[Entry] = ()
    """What the added pointers stand for. RDFa and converted files declare those they use."""
    title: str = ""
    date: str | None = None
    date_end: str | None = None
    """Title and dates go into converted files only: an edition's own header is left alone."""


@dataclass(frozen=True, slots=True)
class Written:
    data: bytes
    refused: tuple[tuple[Change, str], ...] = ()
    """The changes that the file cannot hold, each with the reason."""


@dataclass(frozen=True, slots=True)
class Anchor:
    """Where a span of the old text stands in the new one."""

    status: Literal["same", "moved", "doubtful", "vanished"]
    span: Span | None = None
