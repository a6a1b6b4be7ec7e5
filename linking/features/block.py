"""How features are declared."""

import math
from collections.abc import Collection, Iterable
from enum import Enum
from typing import Self

from msgspec import Struct

from linking.candidates.catalogue import EntityProfile
from linking.candidates.generation import Span

UNKNOWN = math.nan
MARGIN = "margin"
"""Adds a column with the feature's lead over the best rival option."""
RAISES, LOWERS = "raises", "lowers"
"""A higher value may only raise, or only lower, a score, whatever a few examples suggest.

Counts of decisions need RAISES. They leave out the document that is learned from, so the right
answer's count is one short, and free trees would learn to spot that.
"""


class Evidence(Enum):
    """Features that mean one thing to a reader."""

    NAME = "Likeness of the name"
    TYPE = "Type"
    DATES = "Dates"
    FAME = "Fame"
    SAME_NAME = "Decisions on the same name"
    SIMILAR_NAMES = "Decisions on similar names"
    USE = "Use in the project"
    NEAR_DATE = "Decisions of a nearby date"
    NEAR_FILE = "Decisions in neighbouring files"
    PASSAGES = "Decisions in similar passages"
    TOGETHER = "Entities that go together"
    REJECTIONS = "Rejections"
    DOCUMENT = "The rest of the document"
    NEIGHBOURS = "An author or a related name nearby"
    MORE_NAME = "More of its name in the text"
    DESCRIPTION = "Its description against the passage"
    CORPUS = "Likeness to the project's other entities"
    ENCODER = "The encoder"
    REGISTER = "The register"
    CORRESPONDENTS = "The correspondents and the place of writing"
    RELATIONS = "The register's relations and notes"
    MENTION = "The form of the mention"


class Block(Struct, gc=False):
    """Features that are computed together. Each is `Annotated[float, Evidence, *marks]`."""

    @classmethod
    def of(cls, span: Span, profile: EntityProfile) -> Self:
        raise NotImplementedError

    @classmethod
    def closing(cls, span: Span) -> tuple[Self, Self]:
        """For the two options that are no candidate: "not in Wikidata" and "not found"."""
        return cls(), cls()

    @classmethod
    def rows(cls, span: Span) -> list[Self]:
        return [*[cls.of(span, profile) for profile in span.options], *cls.closing(span)]


def has_type(types: Collection[str], kind: str) -> float:
    return kind in types if any(types) else UNKNOWN


def share(words: set[str], among: Iterable[str]) -> float:
    return len(words.intersection(among)) / len(words) if words else UNKNOWN


def signed_log(years: float) -> float:
    return round(4 * math.copysign(math.log1p(abs(years)), years)) / 4
