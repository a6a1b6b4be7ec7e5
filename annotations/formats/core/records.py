"""The values that pass in and out of the readers and writers.

Offsets are code points of the reading text. Dates and types are those of `linking.records`.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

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


NOT_IN_WIKIDATA = Pointer("nil", "")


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


@dataclass(frozen=True, slots=True)
class Correspondent:
    role: Literal["sender", "addressee"]
    name: str
    pointers: tuple[Pointer, ...] = ()


@dataclass(frozen=True, slots=True)
class Convention:
    """How an edition writes its links. The default is for one that has none."""

    wikidata: str = "http://www.wikidata.org/entity/"
    """What stands before a QID: an address, a prefix such as "wd:", or nothing."""
    attribute: str = "ref"
    """The attribute that holds a QID: ref, key or target in TEI; resource or href in HTML."""
    register: str | None = None
    """Where most names point: "" for this file's own lists, a path, or None for no register."""


@dataclass(frozen=True, slots=True)
class ParsedDocument:
    """The contents of a file. A stand-alone register has entries and no text."""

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
    convention: Convention | None = None
    """None when no name of the file has a pointer."""
    ids: frozenset[str] = frozenset()
    """Every id that the file declares, to tell a dangling pointer from a sound one."""
    warnings: tuple[str, ...] = ()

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


@dataclass(frozen=True, slots=True)
class Edits:
    """Everything that an export adds to one file."""

    changes: Sequence[Change] = ()
    entry_qids: Mapping[Pointer, str | None] = field(default_factory=dict)
    """The QID that an entry declared in this file should have; None takes it away."""
    entries: Sequence[Entry] = ()
    """What the added pointers stand for. RDFa and converted files declare those they use."""
    convention: Convention | None = None
    """For a file with no convention of its own."""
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
