"""The values that pass in and out of the linker.

Dates are ISO 8601 at any precision ("1821", "1821-05", "-0044-03-15"), counted without a year
zero, so that 44 BCE is "-0044". Offsets are Unicode code points.
"""

import re
from dataclasses import dataclass, field

TYPES = ("PER", "LOC", "ORG", "WORK")
NIL = "NIL"

_QID = re.compile(r"Q[1-9][0-9]{0,11}")
_PASTED_QID = re.compile(
    r"(?:(?:https?://)?(?:www\.|m\.)?wikidata\.org/(?:wiki|entity)/(?:Special:\w+/)?|wd:)?"
    rf"({_QID.pattern})/?(?:[?#].*)?",
    re.IGNORECASE,
)


def is_qid(identifier: str) -> bool:
    return _QID.fullmatch(identifier) is not None


def parse_qid(text: str) -> str | None:
    """The QID in "q90", "wd:Q90" or a Wikidata address; None for anything else."""
    match = _PASTED_QID.fullmatch(text.strip())
    return match[1].upper() if match else None


def year_of(date: str | None) -> int | None:
    return int(date[0] + date[1:].partition("-")[0]) if date else None


@dataclass(frozen=True, slots=True)
class Office:
    """A position that a person held (Wikidata's P39)."""

    id: str
    start: str | None = None
    end: str | None = None


@dataclass(frozen=True, slots=True)
class Entity:
    """A Wikidata item, or an entry of a project's register."""

    id: str
    label: str
    aliases: tuple[str, ...] = ()
    description: str = ""
    types: tuple[str, ...] = ()
    date: str | None = None
    end_date: str | None = None
    sitelinks: int | None = None
    authors: tuple[str, ...] = ()
    offices: tuple[Office, ...] = ()
    link_texts: tuple[tuple[str, int], ...] = ()
    """How often Wikipedia links to the entity under each wording."""
    lead: str = ""
    """The opening of its Wikipedia article."""
    qid: str = ""
    """For an entry, the item that it is. The two are one candidate, under the entry's id."""
    not_in_wikidata: bool = False
    listed: bool = True
    """False for an entry that was made for a mention, and was not in a list before."""
    relations: tuple[tuple[str, str], ...] = ()
    """For an entry: a word for the relation, which may be empty, and the other entry's id."""

    @property
    def item(self) -> str:
        """Its QID, or nothing."""
        return self.id if is_qid(self.id) else self.qid


@dataclass(frozen=True, slots=True)
class Mention:
    """A name in a text, with what people have said about it."""

    start: int
    end: int
    type: str = ""
    """One of TYPES or of the project's own types; empty when unknown."""
    answer: str | None = None
    """An entity's id or NIL; None while undecided."""
    rejected: tuple[str, ...] = ()
    action: int | None = None
    """Mentions that one bulk action settled share a number, and weigh less for it."""
    confidence: float = field(default=1.0, compare=False)
    """For a detected name, the probability that it is a name at all."""


@dataclass(frozen=True, slots=True)
class Document:
    id: str
    text: str
    mentions: tuple[Mention, ...] = ()
    date: str | None = None
    date_end: str | None = None
    """Set when the date is a range."""
    title: str = ""
    correspondents: tuple[str, ...] = ()
    """Senders and addressees: an entity's id where known, otherwise a name."""
    senders: tuple[str, ...] = ()
    """Those of the correspondents who wrote it."""
    places: tuple[str, ...] = ()
    """Where it was written and where it went, as ids or names."""
    language: str = ""
    skipped: tuple[tuple[int, int], ...] = ()
    """The parts of the text that the edition does not annotate."""

    def surface(self, mention: Mention) -> str:
        return self.text[mention.start : mention.end]


@dataclass(frozen=True, slots=True)
class Candidate:
    entity: Entity
    probability: float
    reasons: tuple[str, ...] = ()
    """What moved the model, in plain words."""
    features: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Suggestion:
    """Candidates, best first. Their probabilities and `none` sum to 1."""

    candidates: tuple[Candidate, ...]
    none: float
    """That no candidate is right: the name is not in Wikidata, or retrieval missed it."""
    nil: float
    """The part of `none` in which the name is not in Wikidata."""

    def answer(self) -> tuple[Entity | None, float]:
        """The likeliest entry or item, or None for NIL, and the probability that it is right.

        An entry that was made for a mention and has no QID is NIL to the outside world.
        """
        named = [c for c in self.candidates if c.entity.item or c.entity.listed]
        nil = self.nil + sum(c.probability for c in self.candidates if c not in named)
        if not named or named[0].probability < nil:
            return None, min(nil, 1.0)
        return named[0].entity, named[0].probability
