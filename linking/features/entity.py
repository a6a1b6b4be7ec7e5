"""Features of a candidate itself, and of how its type and dates suit the mention."""

import math
from functools import lru_cache
from typing import Annotated, Self

from linking.candidates.catalogue import EntityProfile
from linking.candidates.generation import Span
from linking.candidates.history import recency
from linking.features.block import (
    LOWERS,
    MARGIN,
    RAISES,
    UNKNOWN,
    Block,
    Evidence,
    has_type,
    signed_log,
)

CANDIDATE, NOT_IN_WIKIDATA, NOT_FOUND = range(3)
"""The kinds of option. Each mention's last two options are the last two kinds."""


class EntityFeatures(Block, kw_only=True):
    """The values are coarse: exact ones would let the trees learn single entities by heart."""

    is_person: Annotated[float, Evidence.TYPE] = UNKNOWN
    is_place: Annotated[float, Evidence.TYPE] = UNKNOWN
    is_organisation: Annotated[float, Evidence.TYPE] = UNKNOWN
    is_work: Annotated[float, Evidence.TYPE] = UNKNOWN
    item_number: Annotated[float, Evidence.FAME] = UNKNOWN
    """The logarithm of the QID's number: well-known things came to Wikidata first."""
    sitelinks: Annotated[float, Evidence.FAME] = UNKNOWN
    aliases: Annotated[float, Evidence.FAME] = UNKNOWN
    described: Annotated[float, Evidence.FAME] = UNKNOWN
    common_noun: Annotated[float, Evidence.FAME] = UNKNOWN

    @classmethod
    def of(cls, span: Span, profile: EntityProfile) -> Self:
        return cls._of(profile)

    @classmethod
    @lru_cache(maxsize=20_000)
    def _of(cls, profile: EntityProfile) -> Self:
        entity, id = profile.entity, profile.entity.item
        return cls(
            is_person=has_type(entity.types, "PER"),
            is_place=has_type(entity.types, "LOC"),
            is_organisation=has_type(entity.types, "ORG"),
            is_work=has_type(entity.types, "WORK"),
            item_number=round(3 * math.log10(int(id[1:]))) / 3 if id else UNKNOWN,
            sitelinks=UNKNOWN if entity.sitelinks is None else entity.sitelinks.bit_length(),
            aliases=min(len(entity.aliases), 7).bit_length() if profile.names else UNKNOWN,
            described=bool(entity.description),
            common_noun=entity.label.islower() if profile.names else UNKNOWN,
        )


class CompatibilityFeatures(Block, kw_only=True):
    option: Annotated[float, None]
    type_match: Annotated[float, Evidence.TYPE] = UNKNOWN
    time_delta: Annotated[float, Evidence.DATES] = UNKNOWN
    """Years from the entity's beginning to the document, on a signed logarithmic scale."""
    since_end: Annotated[float, Evidence.DATES] = UNKNOWN
    alive: Annotated[float, Evidence.DATES, RAISES, MARGIN] = UNKNOWN
    contradicted: Annotated[float, Evidence.DATES, LOWERS] = 0
    """It was chosen in a time to which it belonged, and this document is of another."""
    newness: Annotated[float, Evidence.DATES, MARGIN] = UNKNOWN
    """How lately it began, if it existed at the time: which of many cabinets is in office."""

    @classmethod
    def of(cls, span: Span, profile: EntityProfile) -> Self:
        period, begin, end = span.context.period, profile.begin, profile.end
        newness = UNKNOWN
        if period and begin and begin <= period[1]:
            newness = 0 if end and end < period[0] else round(recency(period[1] - begin), 1)
        return cls(
            option=CANDIDATE,
            type_match=has_type(profile.entity.types, span.kind) if span.kind else UNKNOWN,
            time_delta=signed_log(period[1] - begin) if period and begin else UNKNOWN,
            since_end=signed_log(period[0] - end) if period and end else UNKNOWN,
            alive=profile.is_alive(period[0]) if period else UNKNOWN,
            contradicted=profile.id in span.contradicted,
            newness=newness,
        )

    @classmethod
    def closing(cls, span: Span) -> tuple[Self, Self]:
        return cls(option=NOT_IN_WIKIDATA), cls(option=NOT_FOUND)
